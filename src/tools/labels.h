// The names of classes, from a list, a table or JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taper {

inline constexpr size_t kMaxLabelBytes = size_t{1} << 26;

// One for each class; that of a class which a numbered file leaves out is empty. The extension of `name`
// tells whether commas part columns, or belong to the names.
std::vector<std::string> parse_labels(std::string_view contents, const std::string& name, int64_t classes);

}  // namespace taper

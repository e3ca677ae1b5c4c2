// Text files as editors and spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace taper {

// From UTF-16 with its mark, from UTF-8, or else from Windows-1252, in which Excel saves CSV.
std::string as_utf8(std::string_view bytes);

using TableRow = std::vector<std::string>;

// Each row has at least one cell, and no cell has spaces around it. Unless the text `is_table`, its lines are
// parted only by tabs, or after a number.
std::vector<TableRow> parse_table(std::string_view text, bool is_table);

}  // namespace taper

// What the operating system knows of a path.
#pragma once

#include <string>

namespace taper {

bool path_exists(const std::string& path);

// Equal for two paths to one file. A file that does not exist yet is known by its folder and its name.
std::string file_identity(const std::string& path);

// An Error if write_file() could not write there.
void require_writable(const std::string& path);

}  // namespace taper

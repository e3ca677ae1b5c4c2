#include "core/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/fail.h"

namespace taper {

using PathStatus = struct stat;

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string file_identity(const std::string& path) {
  PathStatus status{};
  const size_t name = stat(path.c_str(), &status) == 0 ? path.size() : path.rfind('/') + 1;
  if (name < path.size() && stat(name == 0 ? "." : path.substr(0, name).c_str(), &status) != 0) return path;
  return text("{} {} {}", status.st_dev, status.st_ino, path.substr(name));
}

void require_writable(const std::string& path) {
  PathStatus status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) fail("cannot write {}: it is a folder", path);
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  const bool is_replaced = !exists || S_ISREG(status.st_mode);
  if ((exists && access(path.c_str(), W_OK) != 0) || (is_replaced && access(folder.c_str(), W_OK) != 0))
    fail("cannot write {}: {}", path, std::strerror(errno));
}

}  // namespace taper

#include "tailor/folders.h"

#include <cstdlib>
#include <cstring>
#include <vector>

#include "core/fail.h"
#include "core/platform.h"

namespace taper::tailor {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string pattern = fs::absolute(parent) / ".taper-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    fail("cannot write to the folder {}: {}", parent.string(), std::strerror(errno));
  path = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void write_folder(const fs::path& folder, const std::function<void(const fs::path& staging)>& fill) {
  std::error_code ignored;  // ScratchFolder reports it
  const bool is_new = fs::create_directories(folder, ignored);
  try {
    const ScratchFolder staging(folder);
    fill(staging.path);
    const std::vector<fs::path> items(fs::recursive_directory_iterator(staging.path), {});
    for (const fs::path& item : items) {
      const fs::path place = folder / item.lexically_relative(staging.path);
      if (fs::is_directory(item)) fs::create_directories(place);
      if (!fs::is_directory(item)) fs::rename(item, place);
    }
  } catch (...) {
    if (is_new) fs::remove(folder, ignored);
    throw;
  }
}

void write_text(const fs::path& path, std::string_view contents) { write_file(path, {{bytes_of(contents)}}); }

}  // namespace taper::tailor

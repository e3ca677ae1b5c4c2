// Folders that are written whole, or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace taper::tailor {

// A new folder within `parent`, which goes with all its contents.
struct ScratchFolder {
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::filesystem::path path;
};

// What fill(staging) writes moves into `folder` once it has returned. Other files there stay.
void write_folder(const std::filesystem::path& folder,
                  const std::function<void(const std::filesystem::path& staging)>& fill);

void write_text(const std::filesystem::path& path, std::string_view contents);

}  // namespace taper::tailor

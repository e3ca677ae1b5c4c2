#include "media/class_folders.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "core/fail.h"
#include "core/sizes/dims.h"
#include "tailor/folders.h"

namespace taper::cli {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::vector<std::string>> files_by_class(const std::string& folder) {
  std::map<std::string, std::vector<std::string>> found;
  for (const std::string& file : files_within(folder)) {
    if (!has_media_extension(file)) continue;
    const fs::path within = fs::path(file).lexically_relative(folder);
    if (!within.has_parent_path())
      fail("{} is of no class: put it into a folder that is named after one", file);
    found[*within.begin()].push_back(file);
  }
  if (found.empty()) fail("{} has no images or sounds: it needs a folder of them for each class", folder);
  return found;
}

}  // namespace

std::vector<std::string> files_within(const fs::path& folder) try {
  constexpr int kDeepest = 16;  // links may form a circle
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator at(folder, fs::directory_options::follow_directory_symlink), end;
       at != end; ++at) {
    const std::string name = at->path().filename();
    const bool is_hidden = name.starts_with('.') || name == "__MACOSX";
    if (at.depth() > kDeepest)
      fail("{} has folders over {} deep, which is the limit", folder.string(), kDeepest);
    if (is_hidden) at.disable_recursion_pending();
    if (!is_hidden && !at->is_directory()) files.push_back(at->path());
  }
  std::ranges::sort(files);
  return files;
} catch (const fs::filesystem_error& error) {
  fail("cannot read the folder {}: {}", folder.string(), error.code().message());
}

std::vector<NamedTensor> ClassFolders::read(const Model& model, const std::string& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return {};
  if (model.inputs().empty()) fail("the model has no input for the files of {}", path);
  const Port& port = model.inputs()[0];
  const auto found = files_by_class(path);
  for (const auto& [name, files] : classes_.empty() ? found : decltype(found)()) classes_.push_back(name);

  const tailor::ScratchFolder scratch(fs::temp_directory_path());
  std::ofstream out(scratch.path / "examples", std::ios::binary);
  std::vector<int64_t> targets;
  Ints shape;
  for (const auto& [name, files] : found) {
    const int64_t number = std::ranges::find(classes_, name) - classes_.begin();
    if (number == std::ssize(classes_))
      fail("{} has the class '{}', which the data for training lacks", path, name);
    for (const std::string& file : files) {
      const MappedFile mapped(file);
      if (!options_.knows(mapped.bytes())) fail("{} is no image or sound that taper knows", file);
      const Tensor batch = options_.decode(port, file, mapped.bytes());
      if (targets.empty()) shape = Ints(batch.shape());
      if (!std::ranges::equal(shape, batch.shape()))
        fail(
            "{} makes {}, and the files before it {}\n  make them alike with --resize and --crop, or "
            "--length",
            file, batch.shape(), shape.slice(0));
      out.write(static_cast<const char*>(batch.data()),
                static_cast<int64_t>(batch.numel() / shape[0] * element_size(port.dtype)));
      targets.push_back(number);
    }
  }
  if (!out.flush())
    fail("cannot write the decoded examples into {}: set TMPDIR to a folder with more room",
         scratch.path.string());
  const auto examples = std::make_shared<const MappedFile>(scratch.path / "examples");
  return {{port.name, Tensor::wrap(const_cast<std::byte*>(examples->bytes().data()), port.dtype,
                                   shape.with(0, std::ssize(targets)), {},
                                   std::const_pointer_cast<MappedFile>(examples))},
          {port.name == "target" ? "class" : "target", Tensor::of(targets, {std::ssize(targets)})}};
}

std::string ClassFolders::labels(const Port& scores) const {
  if (classes_.empty()) return {};
  std::string lines;
  for (std::string name : classes_) {
    std::ranges::replace_if(
        name, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
    lines += name + '\n';
  }
  for (int64_t spare = std::ssize(classes_); !scores.shape.empty() && spare < scores.shape.back().min;
       ++spare)
    lines += "(unused)\n";
  return lines;
}

}  // namespace taper::cli

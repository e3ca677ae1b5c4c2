// What torch.save writes: a zip of one pickle and its tensors' storages.
#pragma once

#include <string_view>

#include "formats/pt2/pickle.h"
#include "formats/stored_tensor.h"
#include "formats/zip.h"

namespace taper {

class TorchSave {
 public:
  explicit TorchSave(const ZipEntry& entry);
  ~TorchSave();

  const Pickle& pickle() const { return pickle_; }

  // Fills in `tensor` and returns its storage. Anything but a plain tensor or Parameter is an Error about
  // `name`. With `any_class`, a subclass that holds its own elements, such as torchvision's Image, is read
  // too.
  const ZipEntry& locate(const Pickled& value, std::string_view name, StoredTensor& tensor,
                         bool any_class = false) const;

  // Keeps the storages' packed bytes alive.
  const std::shared_ptr<const void>& owner() const { return file_.owner; }

 private:
  Blob file_;
  Zip zip_;
  Blob pickled_;
  Pickle pickle_;
};

}  // namespace taper

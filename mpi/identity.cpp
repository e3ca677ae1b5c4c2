#include "identity.h"

#include <functional>

#include "formats/zip.h"

namespace taper::mpi {
namespace {

size_t hash_of(Bytes bytes) { return std::hash<std::string_view>()(chars_of(bytes)); }

}  // namespace

std::string identity_of(const Model::Impl& model) {
  std::string identity = text("{} {} {}", model.archive.program_name(), model.modes.int8, model.modes.exact);
  const Zip zip(model.file->bytes());
  // PyTorch can be told to leave the checksums at zero.
  for (const ZipEntry& entry : zip.entries())
    append(identity, " {} {}", entry.size, entry.crc != 0 ? entry.crc : hash_of(entry.packed));
  return identity;
}

std::string identity_of(std::span<const NamedTensor> tensors) {
  std::string identity;
  for (const NamedTensor& named : tensors) {
    const Tensor dense = named.tensor.contiguous();
    append(
        identity, "{} {} {} {}\n", named.name, dense.dtype(), dense.shape(),
        hash_of({static_cast<const std::byte*>(dense.data()), dense.numel() * element_size(dense.dtype())}));
  }
  return identity;
}

}  // namespace taper::mpi

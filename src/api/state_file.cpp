// A session's state as a safetensors file: its buffers by their names, and the fields below.
#include <zlib.h>

#include <algorithm>
#include <array>
#include <map>

#include "api/session_state.h"
#include "core/element.h"
#include "core/fail.h"
#include "formats/safetensors.h"
#include "formats/zip.h"

namespace taper {
namespace {

constexpr int64_t kStateVersion = 1;

constexpr const char* kVersionField = "taper/state_version";
constexpr const char* kModelNameField = "taper/model_name";
constexpr const char* kFingerprintField = "taper/model_fingerprint";
constexpr const char* kRandomField = "taper/random";
constexpr const char* kIdsField = "taper/ids";
constexpr const char* kCachedField = "taper/cached_ids";
constexpr const char* kChecksumField = "taper/checksum";
constexpr std::array<std::string_view, 7> kFields = {
    kVersionField, kModelNameField, kFingerprintField, kRandomField, kIdsField, kCachedField, kChecksumField};

uint32_t extend_crc(uint32_t crc, Bytes bytes) {
  if (bytes.empty()) return crc;  // zlib starts anew at a null pointer
  return crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uint32_t extend_crc(uint32_t crc, uint64_t word) {
  return extend_crc(crc, std::as_bytes(std::span(&word, 1)));
}

Bytes bytes_in(const Tensor& dense) {
  return {static_cast<const std::byte*>(dense.data()),
          static_cast<size_t>(dense.numel()) * element_size(dense.dtype())};
}

// Blocks of zeros are left out, since a cache is mostly those. A file's checksum is the sum of its tensors'.
uint32_t sparse_checksum(const NamedTensor& named) {
  constexpr size_t kBlockBytes = 4096;
  const Bytes bytes = bytes_in(named.tensor);
  uint32_t crc = extend_crc(0, bytes_of(named.name));
  for (size_t at = 0; at < bytes.size(); at += kBlockBytes) {
    const Bytes block = bytes.subspan(at, std::min(kBlockBytes, bytes.size() - at));
    if (!are_zeros(block)) crc = extend_crc(extend_crc(crc, at), block);
  }
  return crc;
}

// Of the programs' graphs and weights, by the checksums that the archive records for them.
int64_t fingerprint_of(const Session::Impl& session) {
  uint64_t sum = 0;
  for (const Model::Impl* program : session.state->programs) {
    uint32_t weights = 0;
    for (int64_t input = 0; input < std::ssize(program->archive.program().inputs); ++input) {
      if (!program->is_weight(input)) continue;
      const ZipEntry& storage = program->archive.storage(input);
      // PyTorch can be told to leave them out.
      weights = extend_crc(weights, storage.crc != 0 ? storage.crc : extend_crc(0, storage.read().bytes));
    }
    sum += program->archive.graph_checksum() + (uint64_t{weights} << 32);
  }
  return static_cast<int64_t>(sum);
}

// "whisper.pt2 (encoder, decoder)". It leaves out the folder, since the file may be passed on.
std::string model_name_of(const Session::Impl& session) {
  std::vector<std::string_view> programs;
  for (const Model::Impl* program : session.state->programs)
    programs.push_back(program->archive.program_name());
  const std::string_view label = session.model->archive.label();
  std::string name = text("{} (", label.substr(label.rfind('/') + 1));
  append_list(name, programs);
  return name + ")";
}

class StateFile {
 public:
  explicit StateFile(const std::string& path)
      : file_(path), tensors_(read_safetensors(file_.bytes(), path, /*in_place=*/true)) {
    for (const NamedTensor& named : tensors_) by_name_[named.name] = named.tensor;
  }

  // A negative `count` is any.
  template <class T>
  std::span<const T> field(const char* name, int64_t count = 1) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end() || found->second.dtype() != dtype_of<T>() ||
        (count >= 0 && found->second.numel() != count)) {
      fail("it is not the state of a session: it lacks {}", name);
    }
    return found->second.values<T>();
  }

  bool is_intact() const {
    uint32_t sum = 0;
    for (const NamedTensor& named : tensors_) {
      if (named.name != kChecksumField) sum += sparse_checksum(named);
      file_.release(bytes_in(named.tensor));
    }
    return field<int64_t>(kChecksumField)[0] == sum;
  }

  // How the file's buffers differ from these, or nothing.
  std::string difference_from(const std::list<StateBuffer>& buffers) const {
    std::map<std::string_view, Tensor> unmatched = by_name_;
    for (const StateBuffer& buffer : buffers) {
      const auto found = by_name_.find(buffer.name());
      if (found == by_name_.end()) return text("it lacks the buffer '{}'", buffer.name());
      const Tensor& saved = found->second;
      const Tensor own = view_as_parts(buffer.tensor());
      if (saved.dtype() != own.dtype() || !std::ranges::equal(saved.shape(), own.shape())) {
        return text("its '{}' is {}{}, not {}{}", buffer.name(), saved.dtype(), saved.shape(), own.dtype(),
                    own.shape());
      }
      unmatched.erase(buffer.name());
    }
    for (const std::string_view name : kFields) unmatched.erase(name);
    return unmatched.empty() ? "" : text("it has a further buffer, '{}'", unmatched.begin()->first);
  }

  void copy_to(StateBuffer& buffer) const {
    const Bytes saved = bytes_in(by_name_.at(buffer.name()));
    buffer.memory.assign(saved.data());
    file_.release(saved);
  }

 private:
  MappedFile file_;
  std::vector<NamedTensor> tensors_;
  std::map<std::string_view, Tensor> by_name_;
};

void require_state_of(const Session::Impl& session, const StateFile& file) {
  const int64_t version = file.field<int64_t>(kVersionField)[0];
  if (version != kStateVersion)
    fail("its format has version {}, and this taper reads version {}", version, kStateVersion);
  if (!file.is_intact()) fail("it is damaged");
  std::string difference = file.difference_from(session.state->buffers);
  if (difference.empty() && file.field<int64_t>(kFingerprintField)[0] != fingerprint_of(session))
    difference = "the graph or the weights differ";
  if (difference.empty()) return;
  fail("it is the state of {}, another model than {}: {}",
       chars_of(std::as_bytes(file.field<uint8_t>(kModelNameField, -1))), model_name_of(session), difference);
}

}  // namespace

void Session::save_state(const std::string& path) const {
  const SessionState& state = *impl_->state;
  std::string name = model_name_of(*impl_);
  const RandomState& random = state.workspace.context.random;
  std::vector<NamedTensor> tensors = {
      {kVersionField, Tensor::scalar(kStateVersion)},
      {kModelNameField, Tensor::wrap(name.data(), DType::kUInt8, {std::ssize(name)})},
      {kFingerprintField, Tensor::scalar(fingerprint_of(*impl_))},
      {kRandomField,
       Tensor::of<int64_t>({static_cast<int64_t>(random.seed), static_cast<int64_t>(random.draws)}, {2})},
      {kIdsField, Tensor::of(state.ids, {std::ssize(state.ids)})},
      {kCachedField, Tensor::scalar(state.cached_ids)}};
  for (const StateBuffer& buffer : state.buffers) {
    buffer.memory.read_all();
    tensors.push_back({std::string(buffer.name()), view_as_parts(buffer.tensor())});
  }
  uint32_t sum = 0;
  for (const NamedTensor& named : tensors) sum += sparse_checksum(named);
  tensors.push_back({kChecksumField, Tensor::scalar(int64_t{sum})});
  write_safetensors(path, tensors);
}

void Session::restore_state(const std::string& path) {
  SessionState& state = *impl_->state;
  const StateFile file(path);
  try {
    require_state_of(*impl_, file);
    const std::span<const int64_t> random = file.field<int64_t>(kRandomField, 2);
    const std::span<const int64_t> ids = file.field<int64_t>(kIdsField, -1);
    const int64_t cached = file.field<int64_t>(kCachedField)[0];
    if (cached < SessionState::kTorn || cached > std::ssize(ids)) fail("it is damaged");
    // Nothing after this can fail.
    state.ids = std::vector(ids.begin(), ids.end());
    state.cached_ids = cached;
    state.workspace.context.random = {static_cast<uint64_t>(random[0]), static_cast<uint64_t>(random[1])};
  } catch (const Error& error) {
    fail("cannot restore {}: {}", path, error.what());
  }
  for (StateBuffer& buffer : state.buffers) file.copy_to(buffer);
}

}  // namespace taper

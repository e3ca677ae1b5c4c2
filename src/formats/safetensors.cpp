#include "formats/safetensors.h"

#include "core/dtype.h"
#include "core/fail.h"
#include "core/index.h"
#include "formats/json.h"
#include "formats/stored_tensor.h"
#include "formats/strings.h"

namespace taper {
namespace {

constexpr const char* kMetadataKey = "__metadata__";
constexpr size_t kLengthBytes = 8;

// `unclaimed` counts down the bytes of `data`, so that overlapping tensors cannot multiply the work.
Tensor read_safetensor(const Json& entry, Bytes data, int64_t& unclaimed, bool in_place) {
  const std::string_view type = entry.at("dtype").string();
  const std::optional<DType> dtype = dtype_spelt(type, Spelling::kSafetensors);
  if (!dtype) fail("'{}' holds {}, a dtype that taper lacks", entry.key(), type);
  StoredTensor stored;
  stored.dtype = *dtype;
  for (const Json& size : entry.at("shape").items()) stored.sizes.push_back(size.integer());
  const int64_t size = stored.lay_out_densely();

  const std::span<const Json> offsets = entry.at("data_offsets").items();
  const int64_t begin = offsets.size() == 2 ? offsets[0].integer() : -1;
  if (begin < 0 || size < 0 || checked_add(begin, size) != offsets[1].integer()) {
    fail("the data offsets of '{}' do not fit its shape", entry.key());
  }
  unclaimed -= size;
  if (begin + size > std::ssize(data) || unclaimed < 0) {
    fail("it is truncated or damaged: there is no room for the data of '{}'", entry.key());
  }
  return stored.load({data.subspan(begin, size), nullptr}, !in_place);
}

void claim_tensor_name(Index& names, std::string_view name) {
  const int64_t place = names.size();
  if (names.insert(name, place) != place) fail("the name '{}' is used twice", name);
}

void append_json_string(std::string& out, std::string_view chars) {
  out += '"';
  for (const char c : chars) {
    const auto code = static_cast<uint8_t>(c);
    if (code < ' ' || c == '"' || c == '\\') {
      append(out, "\\u00{}", code >> 4);
      out += "0123456789abcdef"[code & 15];
    } else {
      out += c;
    }
  }
  out += '"';
}

}  // namespace

std::vector<NamedTensor> read_safetensors(Bytes bytes, std::string_view label, bool in_place) try {
  const std::string_view file = chars_of(bytes);
  if (file.size() <= kLengthBytes || file[kLengthBytes] != '{') fail("it is not a safetensors file");
  const uint64_t length = little_endian({file.data(), kLengthBytes});
  if (length > file.size() - kLengthBytes) fail("it is truncated, or not a safetensors file");
  const Bytes data = bytes.subspan(kLengthBytes + length);

  Region region;
  const Json& header = parse_json({file.data() + kLengthBytes, static_cast<size_t>(length)}, region);
  std::vector<NamedTensor> tensors(header.children().size());
  Index names;
  int64_t unclaimed = std::ssize(data);
  for (const Json& entry : header.items()) {
    if (equals(entry.key(), kMetadataKey)) continue;
    NamedTensor& named = tensors[names.size()];
    claim_tensor_name(names, entry.key());
    named.name = entry.key();
    named.tensor = read_safetensor(entry, data, unclaimed, in_place);
  }
  while (std::ssize(tensors) > names.size()) tensors.pop_back();
  return tensors;
} catch (const Error& error) {
  fail("{}: {}", label, error.what());
}

void write_safetensors(const std::string& path, std::span<const NamedTensor> tensors) {
  Region region;
  const std::span<Bytes> parts = region.array<Bytes>(2 + tensors.size());
  std::vector<Tensor> dense(tensors.size());
  Index names;
  claim_tensor_name(names, kMetadataKey);
  std::string header = "{";
  int64_t offset = 0;
  size_t count = 0;
  // The widest elements go first, so that every tensor is aligned although the format allows no padding.
  for (size_t element = 16; element > 0; element /= 2) {
    for (const NamedTensor& named : tensors) {
      if (!named.tensor.defined() || element_size(named.tensor.dtype()) != element) continue;
      claim_tensor_name(names, named.name);
      const Tensor& tensor = dense[count] = named.tensor.contiguous();
      const size_t size = tensor.numel() * element;
      const std::string_view type = spell(tensor.dtype(), Spelling::kSafetensors);
      if (type.empty()) fail("'{}' is {}, a dtype that safetensors lacks", named.name, tensor.dtype());
      if (count > 0) header += ',';
      append_json_string(header, named.name);
      append(header, R"(:{"dtype":"{}","shape":{},"data_offsets":[{},{}]})", type, tensor.shape(), offset,
             offset + size);
      parts[2 + count++] = {static_cast<const std::byte*>(tensor.data()), size};
      offset += static_cast<int64_t>(size);
    }
  }
  header += '}';
  while (header.size() % 8 != 0) header += ' ';
  const uint64_t length = header.size();
  parts[0] = std::as_bytes(std::span(&length, 1));
  parts[1] = bytes_of(header);
  write_file(path, parts);
}

}  // namespace taper

#include "device/runner/tensors.h"

#include <cstdio>
#include <cstring>

#include "core/dtype.h"
#include "device/runner/files.h"

namespace taper::device {
namespace {

// Reads as much of JSON as a header has.
struct Scanner {
  void require(bool holds) const {
    if (!holds) quit("%s is damaged, or not a safetensors file", path);
  }

  bool take(char wanted) {
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) ++at;
    const bool is_there = at < end && *at == wanted;
    at += is_there ? 1 : 0;
    return is_there;
  }

  // Whether a list that has begun has one more item.
  bool goes_on(char closing, bool is_first) {
    if (take(closing)) return false;
    require(is_first || take(','));
    return true;
  }

  // With its escapes as they are written.
  std::string_view string() {
    require(take('"'));
    const char* const first = at;
    while (at < end && *at != '"') at += *at == '\\' && end - at > 1 ? 2 : 1;
    require(at < end);
    return {first, at++};
  }

  std::string_view key() {
    const std::string_view name = string();
    require(take(':'));
    return name;
  }

  int numbers(int64_t* to, int most) {
    require(take('['));
    int count = 0;
    for (; goes_on(']', count == 0); ++count) {
      take(' ');
      require(count < most && at < end && *at >= '0' && *at <= '9');
      for (to[count] = 0; at < end && *at >= '0' && *at <= '9'; ++at) {
        require(to[count] < int64_t{1} << 59);
        to[count] = 10 * to[count] + (*at - '0');
      }
    }
    return count;
  }

  const char* path;
  const char* at;
  const char* end;
};

size_t bytes_of(DType dtype, const int64_t* shape, int rank) {
  size_t bytes = element_size(dtype);
  for (const int64_t size : std::span(shape, rank)) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) return SIZE_MAX;
  }
  return bytes;
}

}  // namespace

void read_tensors(const char* path, void (*take)(void* context, const FileTensor& tensor), void* context) {
  const std::span<const char> file = map_whole_file(path);
  uint64_t length = 0;
  Scanner json = {path, nullptr, nullptr};
  json.require(file.size() > sizeof(length));
  std::memcpy(&length, file.data(), sizeof(length));
  json.require(length <= file.size() - sizeof(length));
  json.at = file.data() + sizeof(length);
  json.end = json.at + length;
  json.require(json.take('{'));
  for (bool first = true; json.goes_on('}', first); first = false) {
    FileTensor tensor;
    tensor.name = json.key();
    tensor.rank = -1;
    const bool is_metadata = tensor.name == "__metadata__";
    std::string_view type;
    int64_t offsets[2] = {1, 0};
    json.require(json.take('{'));
    for (bool first_field = true; json.goes_on('}', first_field); first_field = false) {
      const std::string_view field = json.key();
      if (is_metadata || field == "dtype") {
        type = json.string();
      } else if (field == "shape") {
        tensor.rank = json.numbers(tensor.shape, kMostDims);
      } else {
        json.require(field == "data_offsets" && json.numbers(offsets, 2) == 2);
      }
    }
    if (is_metadata) continue;
    const std::optional<DType> dtype = dtype_spelt(type, Spelling::kSafetensors);
    json.require(dtype && tensor.rank >= 0 && offsets[0] <= offsets[1] &&
                 offsets[1] <= file.data() + file.size() - json.end);
    tensor.dtype = *dtype;  // NOLINT(bugprone-unchecked-optional-access)
    const size_t bytes = offsets[1] - offsets[0];
    json.require(bytes == bytes_of(tensor.dtype, tensor.shape, tensor.rank));
    tensor.data = static_cast<char*>(std::memcpy(allocate(bytes), json.end + offsets[0], bytes));
    for (size_t at = 0; tensor.dtype == DType::kBool && at < bytes; ++at)
      tensor.data[at] = static_cast<char>(tensor.data[at] != 0);
    take(context, tensor);
  }
}

char* put_shape(char* to, const int64_t* shape, int rank) {
  *to++ = '[';
  for (int dim = 0; dim < rank; ++dim)
    to += sprintf(to, &",%lld"[dim == 0 ? 1 : 0], static_cast<long long>(shape[dim]));
  *to++ = ']';
  *to = '\0';
  return to;
}

void write_tensors(const char* path, std::span<const PortInfo> ports, const Output* outputs) {
  constexpr size_t kLongestEntry = kLongestShape + 160;
  char* const header = allocate_array<char>((ports.size() + 1) * kLongestEntry);
  auto* const parts = allocate_array<std::span<const char>>(ports.size() + 1);
  size_t count = 1;
  size_t offset = 0;
  char* to = header + sizeof(uint64_t);
  *to++ = '{';
  // The widest elements go first, so that every tensor is aligned although the format allows no padding.
  for (size_t element = 16; element > 0; element /= 2) {
    for (size_t at = 0; at < ports.size(); ++at) {
      const auto dtype = static_cast<DType>(ports[at].dtype);
      if (ports[at].name == nullptr || element_size(dtype) != element) continue;
      const std::string_view type = spell(dtype, Spelling::kSafetensors);
      if (type.empty()) quit("'%s' has a dtype that safetensors lacks", ports[at].name);
      const size_t bytes = bytes_of(dtype, outputs[at].shape, outputs[at].rank);
      if (count > 1) *to++ = ',';
      to += sprintf(to, R"("%s":{"dtype":"%.*s","data_offsets":[%lld,%lld],"shape":)", ports[at].name,
                    static_cast<int>(type.size()), type.data(), static_cast<long long>(offset),
                    static_cast<long long>(offset) + static_cast<long long>(bytes));
      to = put_shape(to, outputs[at].shape, outputs[at].rank);
      *to++ = '}';
      parts[count++] = {static_cast<const char*>(outputs[at].data), bytes};
      offset += bytes;
    }
  }
  *to++ = '}';
  while ((to - header) % 8 != 0) *to++ = ' ';
  const uint64_t length = to - header - sizeof(uint64_t);
  std::memcpy(header, &length, sizeof(length));
  parts[0] = {header, to};
  write_whole_file(path, {parts, count});
}

}  // namespace taper::device

#include "formats/npy.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/fail.h"
#include "formats/stored_tensor.h"
#include "formats/strings.h"
#include "formats/zip.h"

namespace taper {
namespace {

constexpr uint64_t kMaxNpyHeaderBytes = 1 << 16;

[[noreturn]] void fail_npy_header() { fail("the .npy header is truncated or malformed"); }

// Takes the header, a Python dict, from `file`, and returns it without its spaces and quotes.
std::string take_npy_header(std::string_view& file) {
  if (!strip_prefix(file, "\x93NUMPY")) {
    fail(starts_as_zip(bytes_of(file)) ? "it is a zip archive, such as .npz: save each array with numpy.save"
                                       : "it is not a .npy file, as numpy.save writes");
  }
  if (file.size() < 6) fail_npy_header();
  const auto version = static_cast<uint8_t>(file[0]);
  if (version < 1 || version > 3) fail("it has .npy version {}, but taper reads versions 1 to 3", version);
  const size_t width = version == 1 ? 2 : 4;
  const uint64_t length = little_endian({file.data() + 2, width});
  file.remove_prefix(2 + width);
  if (length > file.size()) fail_npy_header();
  if (length > kMaxNpyHeaderBytes)
    fail("its header is over {} bytes, which is the limit", kMaxNpyHeaderBytes);
  std::string header;
  for (const char c : std::string_view(file.data(), length)) {
    if (c > ' ' && c != '\'' && c != '"') header += c;
  }
  file.remove_prefix(length);
  return header;
}

std::string_view npy_field(std::string_view header, const char* opening, const char* closing) {
  take_until(header, opening);
  if (header.empty()) fail_npy_header();
  header.remove_suffix(1);  // the dict's closing brace
  return take_until(header, closing);
}

Tensor parse_npy(std::string_view file, bool in_place) {
  const std::string header = take_npy_header(file);
  const std::string_view descr = npy_field(header, "descr:", ",");
  std::string_view type = descr;
  const bool big_endian = strip_prefix(type, ">");
  if (!big_endian && !strip_prefix(type, "<") && !equals(type, "|V2")) strip_prefix(type, "|");
  const std::optional<DType> dtype = dtype_spelt(type, Spelling::kNpy);
  if (!dtype) {
    fail("it holds {} ({}): convert the array with astype",
         starts_with(type, "O") ? "Python objects" : "a dtype that taper lacks", descr);
  }

  StoredTensor stored;
  stored.dtype = *dtype;
  for (std::string_view shape = npy_field(header, "shape:(", ")"); !shape.empty();) {
    std::string_view digits = take_until(shape, ",");
    strip_suffix(digits, "L");  // from Python 2
    stored.sizes.push_back(0);
    if (!parse_integer(digits, stored.sizes.back())) fail_npy_header();
  }
  const int fortran_order = find_word("False True ", npy_field(header, "fortran_order:", ","));
  if (fortran_order < 0) fail_npy_header();
  const int64_t size = stored.lay_out_densely(fortran_order == 1);
  if (size > std::ssize(file)) fail("it is truncated: {} of {} bytes of data are there", file.size(), size);

  Tensor tensor = stored.load({bytes_of(file), nullptr}, /*copy=*/big_endian || !in_place);
  const auto element = static_cast<int64_t>(element_size(real_type(stored.dtype)));
  auto* data = static_cast<std::byte*>(tensor.data());
  for (int64_t at = 0; big_endian && at < size; at += element) std::reverse(data + at, data + at + element);
  return tensor;
}

}  // namespace

Tensor read_npy(Bytes bytes, std::string_view label, bool in_place) try {
  return parse_npy(chars_of(bytes), in_place);
} catch (const Error& error) {
  fail("{}: {}", label, error.what());
}

void write_npy(const std::string& path, const Tensor& tensor) {
  constexpr size_t kPrefixBytes = 10;
  const Tensor dense = tensor.contiguous();
  const size_t element = element_size(dense.dtype());
  std::string header = text("{'descr': '{}{}', 'fortran_order': False, 'shape': (", element == 1 ? "|" : "<",
                            spell(dense.dtype(), Spelling::kNpy));
  for (const int64_t size : dense.shape()) append(header, "{}, ", size);
  header += "), }";
  header.append(63 - (kPrefixBytes + header.size()) % 64, ' ') += '\n';
  const std::string prefix = std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size() & 0xFF) +
                             static_cast<char>(header.size() >> 8);
  write_file(path, {{bytes_of(prefix), bytes_of(header),
                     Bytes(static_cast<const std::byte*>(dense.data()), dense.numel() * element)}});
}

}  // namespace taper

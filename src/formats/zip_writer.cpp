// Sizes and offsets always go in zip64's fields, so that large archives need no path of their own.
#include "formats/zip_writer.h"

#include <zlib.h>

#include <algorithm>

#include "core/memory.h"

namespace taper {
namespace {

constexpr uint64_t kZip64Version = 45;

// Appends each number in `width` little-endian bytes.
void put_fields(std::string& out, int width, std::initializer_list<uint64_t> numbers) {
  for (const uint64_t number : numbers) {
    for (int byte = 0; byte < width; ++byte) out += static_cast<char>(number >> (8 * byte));
  }
}

// What a local header and a record of the directory share.
void put_description(std::string& out, uint64_t method, uint32_t crc, size_t name_size, size_t extras_size) {
  constexpr uint64_t kUtf8Names = 1 << 11;
  constexpr uint64_t kFirstDay = 0x21;  // 1 January 1980
  put_fields(out, 2, {kZip64Version, kUtf8Names, method, 0, kFirstDay});
  put_fields(out, 4, {crc, UINT32_MAX, UINT32_MAX});
  put_fields(out, 2, {name_size, extras_size});
}

}  // namespace

void ZipWriter::append(Bytes part) {
  parts_.push_back(part);
  size_ += part.size();
}

void ZipWriter::add(std::string_view name, Blob contents) {
  const Bytes plain = contents.bytes;
  add_entry(name, plain, 0, std::move(contents));
}

Blob deflated(Bytes plain) {
  // zlib's own format is the zip's, between a header and a checksum.
  constexpr size_t kHeaderBytes = 2;
  constexpr size_t kChecksumBytes = 4;
  uLongf size = plain.size() - plain.size() / 32;
  const auto packed = std::make_shared_for_overwrite<std::byte[]>(size);
  if (compress(reinterpret_cast<Bytef*>(packed.get()), &size, reinterpret_cast<const Bytef*>(plain.data()),
               plain.size()) != Z_OK)
    return {};
  return {{packed.get() + kHeaderBytes, size - kHeaderBytes - kChecksumBytes}, packed};
}

void ZipWriter::add_deflated(std::string_view name, Blob contents) {
  Blob packed = deflated(contents.bytes);
  if (packed.bytes.empty()) return add(name, std::move(contents));
  add_entry(name, contents.bytes, Z_DEFLATED, std::move(packed));
}

void ZipWriter::add_entry(std::string_view name, Bytes plain, uint64_t method, Blob packed) {
  const uint64_t size = plain.size();
  const auto crc = static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), size));

  directory_ += "PK\1\2";
  put_fields(directory_, 2, {kZip64Version});
  put_description(directory_, method, crc, name.size(), 28);
  put_fields(directory_, 2, {0, 0, 0});
  put_fields(directory_, 4, {0, UINT32_MAX});
  directory_ += name;
  put_fields(directory_, 2, {1, 24});
  put_fields(directory_, 8, {size, packed.bytes.size(), size_});

  constexpr uint64_t kHeaderBytes = 30;
  constexpr uint64_t kExtraBytes = 24;
  const uint64_t padding = -(size_ + kHeaderBytes + name.size() + kExtraBytes) % kAlignment;
  std::string header = "PK\3\4";
  put_description(header, method, crc, name.size(), kExtraBytes + padding);
  header += name;
  put_fields(header, 2, {1, 16});
  put_fields(header, 8, {size, packed.bytes.size()});
  header += "FB";  // the extra field that PyTorch pads with
  put_fields(header, 2, {padding});
  header.append(padding, 'Z');
  append(bytes_of(headers_.copy(header)));
  append(packed.bytes);
  contents_.push_back(std::move(packed));
}

std::span<const Bytes> ZipWriter::finish() {
  const uint64_t count = contents_.size();
  const uint64_t directory_size = directory_.size();
  directory_ += "PK\6\6";
  put_fields(directory_, 8, {44});
  put_fields(directory_, 2, {kZip64Version, kZip64Version});
  put_fields(directory_, 8, {0, count, count, directory_size, size_});
  directory_ += "PK\6\7";
  put_fields(directory_, 4, {0});
  put_fields(directory_, 8, {size_ + directory_size});
  put_fields(directory_, 4, {1});
  directory_ += "PK\5\6";
  put_fields(directory_, 2, {0, 0, UINT16_MAX, UINT16_MAX});
  put_fields(directory_, 4, {UINT32_MAX, UINT32_MAX});
  put_fields(directory_, 2, {0});
  append(bytes_of(directory_));
  return parts_;
}

Blob ZipWriter::finish_whole() {
  const std::span<const Bytes> parts = finish();
  Blob whole;
  std::byte* next = whole.allocate(static_cast<int64_t>(size_));
  for (const Bytes part : parts) next = std::ranges::copy(part, next).out;
  return whole;
}

}  // namespace taper

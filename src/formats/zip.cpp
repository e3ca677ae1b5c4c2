#include "formats/zip.h"

#include <minizip/unzip.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

// The fixed parts of a local header and of a record in the central directory.
constexpr size_t kLocalHeaderBytes = 30;
constexpr size_t kRecordBytes = 46;

// A file in memory, for minizip to read.
struct ZipSource {
  Bytes bytes;
  uint64_t position = 0;

  static uLong read(void* self, void* /*stream*/, void* out, uLong wanted) {
    ZipSource& source = *static_cast<ZipSource*>(self);
    const size_t count = std::min<size_t>(wanted, source.bytes.size() - source.position);
    std::memcpy(out, source.bytes.data() + source.position, count);
    source.position += count;
    return count;
  }

  static long seek(void* self, void* /*stream*/, ZPOS64_T offset, int origin) {
    ZipSource& source = *static_cast<ZipSource*>(self);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += source.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += source.bytes.size();
    source.position = std::min<uint64_t>(offset, source.bytes.size());
    return 0;  // as in a real file, only reading past the end fails
  }

  unzFile open() {
    zlib_filefunc64_def io{};
    io.opaque = this;
    io.zopen64_file = [](void* self, const void*, int) { return self; };
    io.zread_file = read;
    io.zseek64_file = seek;
    io.ztell64_file = [](void* self, void*) -> ZPOS64_T { return static_cast<ZipSource*>(self)->position; };
    io.zclose_file = io.zerror_file = [](void*, void*) { return 0; };
    return unzOpen2_64("", &io);
  }
};

struct ZipCloser {
  void operator()(unzFile file) const { unzClose(file); }
};

void require_intact(bool intact) {
  if (!intact) fail("the zip archive is truncated or damaged: copy or download it again");
}

Bytes zip_slice(Bytes bytes, uint64_t offset, uint64_t size) {
  require_intact(offset <= bytes.size() && size <= bytes.size() - offset);
  return bytes.subspan(offset, size);
}

uint64_t zip_number(Bytes bytes, uint64_t offset, int width) {
  return little_endian(chars_of(zip_slice(bytes, offset, width)));
}

// Where an entry's data starts, given where its local header does.
uint64_t data_offset(Bytes bytes, uint64_t header) {
  require_intact(starts_as_zip(zip_slice(bytes, header, kLocalHeaderBytes)));
  return header + kLocalHeaderBytes + zip_number(bytes, header + 26, 2) + zip_number(bytes, header + 28, 2);
}

// Replaces each field that overflowed 32 bits with its value from the zip64 block among `extras`. Debian 12's
// minizip fails to on 64-bit machines, and so cannot open an entry beyond 4 GiB.
void widen_fields(Bytes extras, std::array<uint64_t, 3>& fields) {
  constexpr uint64_t kZip64Block = 1;
  uint64_t block = 0;
  uint64_t next = 4;
  for (uint64_t& field : fields) {
    if (field != UINT32_MAX) continue;
    while (zip_number(extras, block, 2) != kZip64Block) block += 4 + zip_number(extras, block + 2, 2);
    field = zip_number(extras, block + next, 8);
    next += 8;
  }
}

ZipEntry read_current_entry(unzFile file, Bytes bytes, Region& region) {
  unz_file_info64 info{};
  require_intact(unzGetCurrentFileInfo64(file, &info, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
  const Bytes record =
      zip_slice(bytes, unzGetOffset64(file), kRecordBytes + info.size_filename + info.size_file_extra);
  require_intact(starts_with(chars_of(record), "PK\1\2"));
  const std::span<char> chars = region.copy<char>(chars_of(record.subspan(kRecordBytes, info.size_filename)));
  std::replace(chars.begin(), chars.end(), '\\', '/');  // as some Windows tools write them
  const std::string_view name(chars.data(), chars.size());

  const bool deflated = info.compression_method == Z_DEFLATED;
  if ((info.flag & 1) != 0 || (!deflated && info.compression_method != 0)) {
    fail("the zip entry {} is encrypted, or compressed otherwise than by deflate", name);
  }
  std::array<uint64_t, 3> fields = {zip_number(record, 24, 4), zip_number(record, 20, 4),
                                    zip_number(record, 42, 4)};
  widen_fields(record.last(info.size_file_extra), fields);
  const auto [size, packed_size, header] = fields;
  const Bytes packed = zip_slice(bytes, data_offset(bytes, header), packed_size);
  require_intact(deflated || packed_size == size);
  if (size > packed_size * kMaxInflationRatio) {
    fail("the zip entry {} claims to inflate more than {} times, which is the limit", name,
         kMaxInflationRatio);
  }
  return {name, packed, static_cast<int64_t>(size), static_cast<uint32_t>(info.crc), deflated};
}

bool is_zip_clutter(std::string_view name) {
  return starts_with(name, "__MACOSX/") || strip_suffix(name, "/") || strip_suffix(name, "/.DS_Store");
}

bool inflate_exactly(Bytes packed, std::byte* out, size_t size) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return false;
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(packed.data()));
  stream.next_out = reinterpret_cast<Bytef*>(out);
  int status = Z_OK;
  while (status == Z_OK) {  // zlib takes 32-bit counts
    stream.avail_in = std::min<size_t>(packed.size() - stream.total_in, UINT32_MAX);
    stream.avail_out = std::min<size_t>(size - stream.total_out, UINT32_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.total_out == size;
}

}  // namespace

Blob ZipEntry::read(int64_t max_size) const {
  if (size > max_size) fail("{} is over {} bytes, which is the limit", name, max_size);
  Blob blob{packed, nullptr};
  if (deflated) {
    std::byte* out = blob.allocate(size);
    require_intact(inflate_exactly(packed, out, size) &&
                   crc32_z(0, reinterpret_cast<Bytef*>(out), size) == crc);
  }
  return blob;
}

bool starts_as_zip(Bytes bytes) { return starts_with(chars_of(bytes), "PK\3\4"); }

Zip::Zip(Bytes bytes) {
  const std::byte* first_data = bytes.data() + std::min(data_offset(bytes, 0), uint64_t{bytes.size()});
  ZipSource source{bytes};
  const std::unique_ptr<void, ZipCloser> file(source.open());
  unz_global_info64 archive{};
  require_intact(unzGetGlobalInfo64(file.get(), &archive) == UNZ_OK &&
                 archive.number_entry <= bytes.size() / kLocalHeaderBytes);

  // In a truncated file, minizip may find the directory of an archive stored inside. That lacks our first
  // entry.
  bool has_first = false;
  size_t claimed = 0;
  size_t count = 0;
  entries_ = region_.array<ZipEntry>(archive.number_entry);
  for (size_t place = 0; place < archive.number_entry; ++place) {
    require_intact((place == 0 ? unzGoToFirstFile(file.get()) : unzGoToNextFile(file.get())) == UNZ_OK);
    const ZipEntry entry = read_current_entry(file.get(), bytes, region_);
    has_first = has_first || entry.packed.data() == first_data;
    claimed += entry.packed.size() + entry.name.size();
    require_intact(claimed <= bytes.size());  // or entries overlap, and could multiply the work
    if (!is_zip_clutter(entry.name)) entries_[count++] = entry;
  }
  require_intact(has_first);
  entries_ = entries_.first(count);
}

Zip::~Zip() = default;

bool Zip::enter_folder_of(const char* marker) {
  std::string_view root;
  bool found = false;
  for (const ZipEntry& entry : entries_) {
    std::string_view folder = entry.name;
    if (!strip_suffix(folder, marker) || (!folder.empty() && folder.back() != '/')) continue;
    if (!found || folder.size() < root.size()) root = folder;
    found = true;
  }
  if (!found) return false;
  int64_t count = 0;
  for (ZipEntry entry : entries_) {
    if (!entry.name.starts_with(root)) continue;
    entry.name.remove_prefix(root.size());
    if (places_.insert(entry.name, count) != count) fail("the archive holds {} twice", entry.name);
    entries_[count++] = entry;
  }
  entries_ = entries_.first(count);
  return true;
}

const ZipEntry* Zip::find(std::string_view name) const {
  const int64_t place = places_.find(name);
  return place == Index::kAbsent ? nullptr : &entries_[place];
}

const ZipEntry& Zip::at(std::string_view name) const {
  const ZipEntry* entry = find(name);
  if (entry == nullptr) fail("the archive lacks {}", name);
  return *entry;
}

void Zip::require_little_endian() const {
  const ZipEntry* order = find("byteorder");
  if (order != nullptr && !starts_with(chars_of(order->read().bytes), "little")) {
    fail("it was saved on a big-endian machine: export it on a little-endian one");
  }
}

}  // namespace taper

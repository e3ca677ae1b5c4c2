#include "formats/zip.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "formats/inflate.h"
#include "formats/strings.h"

namespace taper {
namespace {

// The fixed parts of a local header and of a record in the central directory.
constexpr size_t kLocalHeaderBytes = 30;
constexpr size_t kRecordBytes = 46;

constexpr uint64_t kDeflateMethod = 8;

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

// Replaces each field that overflowed 32 bits with its value from the zip64 block among `extras`.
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

struct Directory {
  uint64_t count;
  uint64_t next;  // the offset of a record
};

// The end record is followed only by a comment, and preceded by a locator if there is a zip64 one too.
Directory find_directory(Bytes bytes) {
  constexpr size_t kEndBytes = 22;
  constexpr size_t kLocatorBytes = 20;
  const std::string_view chars = chars_of(bytes);
  size_t end = chars.size() - kEndBytes;
  for (; !starts_with(chars.substr(end), "PK\5\6"); --end) {
    require_intact(end > kLocatorBytes && chars.size() - end < kEndBytes + UINT16_MAX);
  }
  if (end < kLocatorBytes || !starts_with(chars.substr(end - kLocatorBytes), "PK\6\7")) {
    return {zip_number(bytes, end + 10, 2), zip_number(bytes, end + 16, 4)};
  }
  const Bytes wide = zip_slice(bytes, zip_number(bytes, end - kLocatorBytes + 8, 8), 56);
  require_intact(starts_with(chars_of(wide), "PK\6\6"));
  return {zip_number(wide, 32, 8), zip_number(wide, 48, 8)};
}

ZipEntry read_next_entry(Directory& directory, Bytes bytes, Region& region) {
  const Bytes record = zip_slice(bytes, directory.next, kRecordBytes);
  require_intact(starts_with(chars_of(record), "PK\1\2"));
  directory.next += kRecordBytes;
  const auto take = [&](uint64_t length_field) {
    const Bytes part = zip_slice(bytes, directory.next, zip_number(record, length_field, 2));
    directory.next += part.size();
    return part;
  };
  const std::span<char> chars = region.copy<char>(chars_of(take(28)));
  const Bytes extras = take(30);
  take(32);                                             // a comment
  std::replace(chars.begin(), chars.end(), '\\', '/');  // as some Windows tools write them
  const std::string_view name(chars.data(), chars.size());

  const uint64_t method = zip_number(record, 10, 2);
  const bool deflated = method == kDeflateMethod;
  if ((zip_number(record, 8, 2) & 1) != 0 || (!deflated && method != 0)) {
    fail("the zip entry {} is encrypted, or compressed otherwise than by deflate", name);
  }
  std::array<uint64_t, 3> fields = {zip_number(record, 24, 4), zip_number(record, 20, 4),
                                    zip_number(record, 42, 4)};
  widen_fields(extras, fields);
  const auto [size, packed_size, header] = fields;
  const Bytes packed = zip_slice(bytes, data_offset(bytes, header), packed_size);
  require_intact(deflated || packed_size == size);
  if (size > packed_size * kMaxInflationRatio) {
    fail("the zip entry {} claims to inflate more than {} times, which is the limit", name,
         kMaxInflationRatio);
  }
  return {name, packed, static_cast<int64_t>(size), static_cast<uint32_t>(zip_number(record, 16, 4)),
          deflated};
}

bool is_zip_clutter(std::string_view name) {
  return starts_with(name, "__MACOSX/") || strip_suffix(name, "/") || strip_suffix(name, "/.DS_Store");
}

}  // namespace

Blob ZipEntry::read(int64_t max_size) const {
  if (size > max_size) fail("{} is over {} bytes, which is the limit", name, max_size);
  Blob blob{packed, nullptr};
  if (deflated) {
    std::byte* out = blob.allocate(size);
    require_intact(inflate_exactly(packed, {out, static_cast<size_t>(size)}) &&
                   zip_checksum(blob.bytes) == crc);
  }
  return blob;
}

bool starts_as_zip(Bytes bytes) { return starts_with(chars_of(bytes), "PK\3\4"); }

Zip::Zip(Bytes bytes) {
  const std::byte* first_data = bytes.data() + std::min(data_offset(bytes, 0), uint64_t{bytes.size()});
  Directory directory = find_directory(bytes);
  require_intact(directory.count <= bytes.size() / kLocalHeaderBytes);

  // In a truncated file, the directory may be that of an archive stored inside. That lacks our first entry.
  bool has_first = false;
  size_t claimed = 0;
  size_t count = 0;
  entries_ = region_.array<ZipEntry>(directory.count);
  for (size_t place = 0; place < directory.count; ++place) {
    const ZipEntry entry = read_next_entry(directory, bytes, region_);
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
  if (order != nullptr && !starts_with(chars_of(order->read(kMaxMarkerBytes).bytes), "little")) {
    fail("it was saved on a big-endian machine: export it on a little-endian one");
  }
}

}  // namespace taper

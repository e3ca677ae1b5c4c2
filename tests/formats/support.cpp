#include "formats/support.h"

#include <zlib.h>

#include "formats/zip.h"

namespace taper {
namespace {

// Raw deflate is zlib's format without its 2-byte header and 4-byte checksum.
std::string deflated(const std::string& data) {
  uLongf size = compressBound(data.size());
  std::string out(size, '\0');
  compress(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(data.data()),
           data.size());
  return out.substr(2, size - 6);
}

}  // namespace

std::string fixture(const std::string& name) {
  return std::string(chars_of(MappedFile(TAPER_FIXTURES "/formats/" + name).bytes()));
}

std::string le(uint64_t number, int width) {
  return {reinterpret_cast<const char*>(&number), static_cast<size_t>(width)};
}

std::string pack(const Files& files, const Packing& packing) {
  const auto narrow = [&](uint64_t number) { return le(packing.zip64 ? UINT32_MAX : number, 4); };
  std::string out;
  std::string directory;
  const std::string timestamp = "UT" + le(5, 2) + le(1, 5);  // another extra block, as zip tools add
  for (const auto& [relative, data] : files) {
    const std::string name = packing.root + relative;
    const std::string body = packing.deflate ? deflated(data) : data;
    const size_t offset = out.size();
    std::string common = le(45, 2) + le(packing.flags, 2) + le(packing.deflate ? 8 : 0, 2) + le(0, 4);
    common += le(crc32(0, reinterpret_cast<const Bytef*>(data.data()), data.size()), 4);
    common += narrow(body.size()) + narrow(data.size()) + le(name.size(), 2);
    const size_t padding = (packing.misalignment - offset - 30 - name.size()) % 64;
    out.append("PK\3\4")
        .append(common)
        .append(le(padding, 2))
        .append(name)
        .append(padding, '\0')
        .append(body);
    std::string wide;
    if (packing.zip64) {
      wide.append(timestamp).append(le(1, 2) + le(24, 2) + le(data.size(), 8) + le(body.size(), 8));
      wide.append(le(offset, 8)).append(timestamp);
    }
    directory.append("PK\1\2").append(le(45, 2)).append(common).append(le(wide.size(), 2)).append(10, '\0');
    directory.append(narrow(offset)).append(name).append(wide);
  }
  const size_t start = out.size();
  out += directory;
  if (packing.zip64) {
    out += "PK\6\6" + le(44, 8) + le(45, 2) + le(45, 2) + le(0, 8) + le(files.size(), 8) +
           le(files.size(), 8) + le(directory.size(), 8) + le(start, 8);
    out += "PK\6\7" + le(0, 4) + le(start + directory.size(), 8) + le(1, 4);
  }
  const std::string count = le(packing.zip64 ? UINT16_MAX : files.size(), 2);
  return out + "PK\5\6" + le(0, 4) + count + count + narrow(directory.size()) + narrow(start) + le(0, 2);
}

Files unpack(const std::string& archive) {
  const Zip zip(bytes_of(archive));
  Files files;
  for (const ZipEntry& entry : zip.entries()) {
    files[std::string(entry.name.substr(entry.name.find('/') + 1))] = chars_of(entry.read().bytes);
  }
  return files;
}

std::string replaced(std::string subject, const std::string& from, const std::string& to) {
  EXPECT_NE(subject.find(from), std::string::npos) << from;
  for (size_t at = 0; (at = subject.find(from, at)) != std::string::npos; at += to.size()) {
    subject.replace(at, from.size(), to);
  }
  return subject;
}

}  // namespace taper

// zlib's inflate() and crc32() would add 24 KB more to a runner than inflateBack() and these tables do. The
// build for speed has room for crc32().
#include "formats/inflate.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

namespace taper {
namespace {

unsigned next_packed(void* rest, unsigned char** start) {
  Bytes& packed = *static_cast<Bytes*>(rest);
  const auto count = static_cast<unsigned>(std::min<size_t>(packed.size(), UINT32_MAX));
  *start = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(packed.data()));
  packed = packed.subspan(count);
  return count;
}

int keep_inflated(void* rest, unsigned char* start, unsigned count) {
  auto& room = *static_cast<std::span<std::byte>*>(rest);
  if (count > room.size()) return 1;
  std::memcpy(room.data(), start, count);
  room = room.subspan(count);
  return 0;
}

// A CRC is a polynomial modulo this one, with the constant term in its highest bit.
constexpr uint32_t times_x(uint32_t remainder) {
  constexpr uint32_t kPolynomial = 0xEDB88320;
  return (remainder >> 1) ^ (remainder % 2 * kPolynomial);
}

uint32_t product_of_remainders(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a != 0; a <<= 1, b = times_x(b)) product ^= (a >> 31) * b;
  return product;
}

// Row n has the remainder of each byte followed by n zero bytes.
struct CrcTables {
  [[gnu::noinline]] CrcTables() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (int bit = 0; bit < 8; ++bit) remainder = times_x(remainder);
      rows[0][byte] = remainder;
    }
    for (size_t row = 1; row < rows.size(); ++row) {
      for (size_t byte = 0; byte < 256; ++byte)
        rows[row][byte] = (rows[row - 1][byte] >> 8) ^ rows[0][rows[row - 1][byte] % 256];
    }
  }

  std::array<std::array<uint32_t, 256>, 8> rows;
};

}  // namespace

bool inflate_exactly(Bytes packed, std::span<std::byte> out) {
  std::array<unsigned char, 1 << MAX_WBITS> window;
  z_stream stream{};
  if (inflateBackInit(&stream, MAX_WBITS, window.data()) != Z_OK) throw std::bad_alloc();
  const int status = inflateBack(&stream, next_packed, &packed, keep_inflated, &out);
  inflateBackEnd(&stream);
  return status == Z_STREAM_END && out.empty();
}

uint32_t zip_checksum(Bytes bytes) {
#ifndef __OPTIMIZE_SIZE__
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
#else
  // Not static: the child of a fork would wait forever for a thread that was filling them in.
  const CrcTables tables;
  uint32_t crc = UINT32_MAX;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (int at = 0; at < 8; ++at) crc ^= tables.rows[7 - at][(word >> (8 * at)) % 256];
  }
  for (const std::byte byte : bytes)
    crc = (crc >> 8) ^ tables.rows[0][(crc ^ static_cast<uint32_t>(byte)) % 256];
  return ~crc;
#endif
}

// Each zero multiplies the remainder by x to the 8th.
uint32_t zip_checksum_of_zeros(int64_t count) {
  uint32_t crc = UINT32_MAX;
  for (uint32_t power = 1U << (31 - 8); count > 0; count /= 2, power = product_of_remainders(power, power)) {
    if (count % 2 == 1) crc = product_of_remainders(crc, power);
  }
  return ~crc;
}

}  // namespace taper

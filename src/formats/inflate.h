// The contents of compressed zip entries.
#pragma once

#include <cstdint>
#include <span>

#include "core/platform.h"

namespace taper {

// Whether `packed` is a raw deflate stream of exactly out.size() bytes.
bool inflate_exactly(Bytes packed, std::span<std::byte> out);

// The CRC-32 of zip files.
uint32_t zip_checksum(Bytes bytes);

// That of so many zeros, in a time that grows with the number's digits.
uint32_t zip_checksum_of_zeros(int64_t count);

}  // namespace taper

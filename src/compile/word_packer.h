// Compresses a compiled model's image, as device/image.h describes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace taper::compile {

std::vector<uint8_t> pack_words(std::span<const int64_t> words);

}  // namespace taper::compile

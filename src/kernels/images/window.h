// How a two-dimensional window slides over an image.
#pragma once

#include <array>
#include <cstdint>

namespace taper::kernels {

// Each pair is (height, width). The output's size tells how far the window runs past the far edges.
struct Window {
  std::array<int64_t, 2> size{1, 1};
  std::array<int64_t, 2> stride{1, 1};
  std::array<int64_t, 2> dilation{1, 1};
  std::array<int64_t, 2> padding{0, 0};  // before the first row and the first column
};

}  // namespace taper::kernels

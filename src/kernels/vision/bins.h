// Pools boxes of images [N, C, H, W] into [boxes, C, rows, columns], a bin for each row and column.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// Contiguous. `rows` and `columns` are [boxes, bins along that axis, numbers that place a bin].
struct Bins {
  View images;  // int64 [boxes]: which image each is of
  View rows;
  View columns;
};

// A bin is (start, length, samples), and gets the mean of a grid of bilinear samples. One that lies more than
// a pixel outside the image counts as zero. With `by_position`, each bin has input channels of its own:
// channel c of bin b reads channel c * bins + b.
template <class T>
void bin_means(Context& context, const View& x, const Bins& bins, bool by_position, const View& out);

// Its transpose. `out` has no gaps.
template <class T>
void bin_means_gradient(Context& context, const View& gradient, const Bins& bins, bool by_position,
                        const View& out);

// A bin is int64 (first, end), inside the image. As in torchvision, an empty one gets 0, and only values
// above float32's lowest count. With `Result` as int64_t it gives y * W + x of the first maximum, or -1.
template <class T, class Result>
void bin_maxima(Context& context, const View& x, const Bins& bins, const View& out);

// Gives each bin's gradient to that maximum. `out` is contiguous.
template <class T>
void bin_maxima_gradient(Context& context, const View& x, const View& gradient, const Bins& bins,
                         const View& out);

}  // namespace taper::kernels

// Sorting and searching. All tensors are contiguous. T is float, double or int64_t, and for the first two
// also uint8_t. A NaN is the largest.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// PyTorch leaves the order of ties open unless it is asked for a stable sort. These make the same calls to
// the standard library as it does, so that ties come out alike all the same.
enum class Ordering : uint8_t {
  kStable,
  kUnstable,
  kTop,          // as topk
  kTopUnsorted,  // the same elements, in any order
  kFirstBest,    // one element, and the first of its equals
};

// The positions of the first out.size(-1) elements of each row of `x`, once it is sorted.
template <class T>
void order(Context& context, const View& x, bool descending, Ordering how, const View& out);

// The position of the element of each row that a stable sort would put at `places`, an int64 for each row.
// One outside the row is an Error. It takes linear time, and no scratch.
template <class T>
Status select_by_place(Context& context, const View& x, const View& places, const View& out);

// The positions of a matrix's rows, in stable lexicographic order.
template <class T>
void order_rows(const View& x, const View& out);

// Where each of a row of `values` belongs in its row of `sorted`: before its equals, or with `right` after.
template <class T>
void search_sorted(Context& context, const View& sorted, const View& values, bool right, const View& out);

}  // namespace taper::kernels

#include "grad/slices.h"

#include <cstdlib>
#include <vector>

#include "ops/ops.h"

namespace taper {
namespace {

int compare_slices(const void* left, const void* right) {
  const auto key = [](const void* item) {
    const auto& slice = *static_cast<const SliceGradient*>(item);
    return std::array{slice.dim, slice.start.estimate(), slice.gradient.node().position};
  };
  return key(left) < key(right) ? -1 : static_cast<int>(key(right) < key(left));
}

// Joins the slices that follow the first one without overlap, and returns the others.
std::span<SliceGradient> join_run(Value whole, std::span<SliceGradient> slices, Value& joined) {
  const int64_t dim = slices[0].dim;
  std::vector<Value> parts;
  SymInt start = 0;
  SymInt end = 0;
  const auto fill_to = [&](SymInt position) {
    if (!known(position == end))
      parts.push_back(full(whole.shape().with(dim, position - end), 0, whole.dtype()));
  };
  size_t left = 0;
  for (const SliceGradient slice : slices) {
    const bool fits = slice.dim == dim && slice.step.is(1);
    const SymInt slice_end = slice.start + slice.gradient.size(slice.dim);
    if (fits && !parts.empty() && slice.start.is(start) && slice_end.is(end)) {
      parts.back() = parts.back() + slice.gradient;
    } else if (fits && decided_true(slice.start >= end) && decided_true(slice_end > slice.start)) {
      fill_to(slice.start);
      parts.push_back(slice.gradient);
      start = slice.start;
      end = slice_end;
    } else {
      slices[left++] = slice;
    }
  }
  fill_to(whole.size(dim));
  joined = concat(parts, dim);
  return slices.first(left);
}

}  // namespace

Value join_slices(Value whole, std::span<SliceGradient> slices) {
  std::qsort(slices.data(), slices.size(), sizeof(SliceGradient), compare_slices);
  Value total;
  while (!slices.empty()) {
    const SliceGradient& first = slices[0];
    Value joined;
    // An empty slice may start anywhere.
    if (first.step.is(1) && decided_true(first.start >= 0) &&
        decided_true(first.start + first.gradient.size(first.dim) > first.start)) {
      slices = join_run(whole, slices, joined);
    } else {
      joined = insert_slice(full_like(whole, 0), first.gradient, first.dim, first.start, first.step);
      slices = slices.subspan(1);
    }
    total = total.defined() ? total + joined : joined;
  }
  return total;
}

}  // namespace taper

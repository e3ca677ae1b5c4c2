// A crop that follows a resize moves into it, so that what is cut off is never computed.
#include "graph/rules.h"
#include "ops/images/resampling.h"
#include "ops/ops.h"

namespace taper {
namespace {

bool is_lone_resize(Value x) {
  return (x.node().op == &kResample || x.node().op == &kResampleBytes) && x->uses <= 1;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each resized dimension
Value cropped(Value x, const Node& crop, int64_t depth) {
  if (!is_lone_resize(x) || depth == kMaxRank) return replay(crop, x);
  const Node& resize = x.node();
  const std::span<Arg> args = Tracer::current().region().copy<Arg>(resize.args);
  if (resize.args[1].integer() != crop.args[1].integer()) {
    args[0] = cropped(resize.operand(0), crop, depth + 1);
  } else {
    for (const int table : {2, 3})
      args[table] =
          slice(resize.operand(table), 0, crop.args[2].size(), crop.args[3].size(), crop.args[4].size());
  }
  --resize.operand(0)->uses;
  const Value result = Tracer::current().add_like(resize, args).result();
  result->type.shape[crop.args[1].integer()] = crop.args[3].size();
  return result;
}

Arg crop_before_resizing(const Node& crop) {
  return is_lone_resize(crop.operand(0)) ? cropped(crop.operand(0), crop, 0) : Arg();
}

}  // namespace

extern constexpr Rewrite kFuseCrop =
    declining_cleanly(for_dtype(std::nullopt, rewrite(Entry::Kind::kFusion, kSlice, crop_before_resizing)));

}  // namespace taper

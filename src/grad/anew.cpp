#include "grad/anew.h"

#include "graph/define.h"

namespace taper {
namespace {

TensorType same_type(Value x) { return x.type(); }
TensorType anew_type(Value x, Value /*occasion*/) { return x.type(); }

constexpr ViewRules kAnewRules{[](const Node& /*node*/, bool /*exact*/, Layout& /*layout*/) { return true; },
                               nullptr};

}  // namespace

extern constexpr Operator kAnew =
    def<"taper::anew(Tensor x, Tensor occasion) -> Tensor", anew_type>(kAnewRules);

extern constexpr Operator kRoughly = def<"taper::roughly(Tensor x) -> Tensor", same_type>(kAnewRules);

Value roughly(Value x) { return call(kRoughly, {x}); }

Value anew(Value x, Value occasion) { return call(kAnew, {x, occasion}); }

}  // namespace taper

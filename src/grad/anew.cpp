#include "grad/anew.h"

#include "graph/define.h"

namespace taper {
namespace {

TensorType anew_type(Value x, Value /*occasion*/) { return x.type(); }

constexpr ViewRules kAnewRules{[](const Node& /*node*/, bool /*exact*/, Layout& /*layout*/) { return true; },
                               nullptr};

}  // namespace

extern constexpr Operator kAnew =
    def<"taper::anew(Tensor x, Tensor occasion) -> Tensor", anew_type>(kAnewRules);

Value anew(Value x, Value occasion) { return call(kAnew, {x, occasion}); }

}  // namespace taper

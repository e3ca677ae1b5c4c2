// Builds a tensor out of others.
#pragma once

#include <initializer_list>

#include "graph/entry.h"

namespace taper {

extern const Operator kConcat, kInsert;

Value concat(Values parts, int64_t dim);
inline Value concat(std::initializer_list<Value> parts, int64_t dim) { return concat(Values(parts), dim); }

// These promote. PyTorch lets a tensor of shape [0] stand among tensors of any rank in `cat`.
Value cat(Values tensors, int64_t dim);
Value stack(Values parts, int64_t dim);

// `x` with `content` in place of its slice along `dim`.
Value insert_slice(Value x, Value content, int64_t dim, SymInt start, SymInt step = 1);

// Negative amounts crop.
Value pad(Value x, int64_t dim, SymInt before, SymInt after, Scalar fill);

}  // namespace taper

#include "kernels/products/wide_gemm.h"

#include <algorithm>
#include <type_traits>

#include "kernels/products/gemm.h"
#include "kernels/tasks.h"

namespace taper::kernels {

template <class T>
void wide_gemm(Context& context, const View& a, const View& b, const View& out) {
  constexpr int64_t kBlockRows = 256;
  constexpr int64_t kBlockColumns = 64;
  if (out.numel() == 0) return;
  const int64_t rows = out.size(-2);
  const int64_t columns = out.size(-1);
  const int64_t depth = a.size(-1);
  if (depth == 0) return static_cast<void>(std::fill_n(out.as<T>(), out.numel(), T{0}));
  WideProductFunction& multiply =
      std::is_same_v<T, double> ? multiply_doubles[context.cpu] : multiply_longs[context.cpu];
  const int64_t across = ceil_div(columns, kBlockColumns);
  const int64_t blocks = ceil_div(rows, kBlockRows) * across;
  for_each_item(context, out.numel() / (rows * columns) * blocks, 4 * out.numel() * depth,
                [&](int64_t item, int) {
                  const int64_t matrix = item / blocks;
                  const int64_t row = item % blocks / across * kBlockRows;
                  const int64_t column = item % across * kBlockColumns;
                  multiply({.rows = std::min(kBlockRows, rows - row),
                            .columns = std::min(kBlockColumns, columns - column),
                            .depth = depth,
                            .a = a.as<T>() + matrix_offset(a, matrix) + row * a.stride(-2),
                            .a_stride = a.stride(-2),
                            .a_step = a.stride(-1),
                            .b = b.as<T>() + matrix_offset(b, matrix) + column * b.stride(-1),
                            .b_stride = b.stride(-2),
                            .b_step = b.stride(-1),
                            .out = out.as<T>() + (matrix * rows + row) * columns + column,
                            .out_stride = columns});
                });
}
template void wide_gemm<double>(Context&, const View&, const View&, const View&);
template void wide_gemm<int64_t>(Context&, const View&, const View&, const View&);

}  // namespace taper::kernels

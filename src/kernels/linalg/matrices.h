// What the linear algebra kernels share: one float64 matrix of a batch, and work on its rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/view.h"
#include "kernels/tasks.h"

namespace taper::kernels {

struct DenseMatrix {
  double* data;
  int64_t rows;
  int64_t columns;

  double* operator[](int64_t row) const { return data + row * columns; }
  double* begin() const { return data; }
  double* end() const { return data + rows * columns; }
};

inline DenseMatrix matrix_at(const View& batch, int64_t at) {
  return {batch.as<double>() + at * batch.size(-2) * batch.size(-1), batch.size(-2), batch.size(-1)};
}

// Matrix `at` of `to`, filled from that of `from`.
inline DenseMatrix copied_matrix(const View& from, const View& to, int64_t at) {
  std::ranges::copy(matrix_at(from, at), matrix_at(to, at).data);
  return matrix_at(to, at);
}

// Calls body(at, scratch) for each matrix of the batch that has elements.
template <class Body>
void for_each_matrix(Context& context, const View& batch, int64_t scratch_size, const Body& body) {
  if (batch.numel() == 0) return;
  auto* const scratch = context.scratch<double>(scratch_size * context.workers());
  if (context.measuring) return;
  // Scalar float64 steps cost as much as some 32 multiply-adds of a matrix product.
  for_each_item(context, batch.numel() / (batch.size(-2) * batch.size(-1)),
                32 * batch.numel() * batch.size(-2),
                [&](int64_t at, int worker) { body(at, scratch + worker * scratch_size); });
}

// The same for a body that returns a Status.
template <class Body>
Status try_each_matrix(Context& context, const View& batch, int64_t scratch_size, const Body& body) {
  FirstFailure failure;
  for_each_matrix(context, batch, scratch_size, [&](int64_t at, double* scratch) {
    if (const Status status = body(at, scratch); !status.ok()) failure.note(at, status);
  });
  return failure.status();
}

inline double row_dot(const double* a, const double* b, int64_t count) {
  double even = 0;
  double odd = count % 2 != 0 ? a[count - 1] * b[count - 1] : 0;
  for (int64_t i = 0; i + 1 < count; i += 2) {
    even += a[i] * b[i];
    odd += a[i + 1] * b[i + 1];
  }
  return even + odd;
}

inline void add_multiple(double* to, double factor, const double* from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

inline Status check_finite(DenseMatrix m) {
  if (std::ranges::all_of(m, [](double x) { return std::isfinite(x); })) return {};
  return "a matrix with an infinity or a NaN cannot be decomposed";
}

// Scales the finite elements to below 1, so that no square overflows, and returns the exponent that undoes
// this.
inline int normalize_matrix(DenseMatrix m) {
  double largest = 0;
  for (const double x : m) largest = std::max(largest, std::fabs(x));
  int exponent = 0;
  std::frexp(largest, &exponent);
  for (double& x : m) x = std::ldexp(x, -exponent);
  return exponent;
}

inline void swap_rows(DenseMatrix m, int64_t p, int64_t q) {
  if (p != q) std::swap_ranges(m[p], m[p + 1], m[q]);
}

inline void set_identity(DenseMatrix square) {
  std::ranges::fill(square, 0);
  for (int64_t i = 0; i < square.rows; ++i) square[i][i] = 1;
}

// Finds the reflection I - scale v v', with v[0] = 1, that zeroes all of x but x[0]. It leaves the image of
// x[0] and the rest of v in x, and returns the scale.
inline double make_reflection(double* x, int64_t count, int64_t stride) {
  double length = 0;
  for (int64_t i = 1; i < count; ++i) length = std::hypot(length, x[i * stride]);
  if (length == 0) return 0;
  const double first = x[0];
  x[0] = -std::copysign(std::hypot(first, length), first);
  for (int64_t i = 1; i < count; ++i) x[i * stride] /= first - x[0];
  return (x[0] - first) / x[0];
}

}  // namespace taper::kernels

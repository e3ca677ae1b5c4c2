#include "kernels/linalg/fft.h"

#include <complex>
#include <numbers>

#include "kernels/support.h"

namespace taper::kernels {
namespace {

void expect_transform(const Tensor& real, const Tensor& imag, int64_t kept) {
  const int64_t rows = real.shape()[0];
  const int64_t length = real.shape()[1];
  SCOPED_TRACE(testing::PrintToString(std::tuple(rows, length, kept)));
  const std::vector<float> reals = elements(real);
  const std::vector<float> imags = elements(imag);
  std::vector<std::complex<double>> roots(length);
  for (int64_t k = 0; k < length; ++k)
    roots[k] = std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length));
  std::array<std::vector<double>, 2> wanted;
  for (int64_t at = 0; at < rows * kept; ++at) {
    std::complex<double> sum;
    for (int64_t j = 0, from = at / kept * length; j < length; ++j, ++from)
      sum += std::complex<double>(reals[from], imags[from]) * roots[j * (at % kept) % length];
    wanted[0].push_back(sum.real());
    wanted[1].push_back(sum.imag());
  }
  for_each_simd_level([&] {
    HeapContext context(three_threads());
    const std::array out = {Tensor::empty(DType::kFloat32, {rows, kept}),
                            Tensor::empty(DType::kFloat32, {rows, kept})};
    fft<float>(context, view_of(real), view_of(imag), view_of(out[0]), view_of(out[1]));
    for (const int part : {0, 1})
      EXPECT_TRUE(all_close(elements(out[part]), wanted[part], 0, 3e-6 * std::sqrt(length)));
  });
}

TEST(Fft, EqualsTheDefinitionAtAnyLengthAndInAnyLayout) {
  Random random;
  for (const int64_t length : {1, 2, 3, 4, 6, 14, 37, 60, 74, 128, 217, 400}) {
    for (const int64_t rows : {1, 19}) {
      const Shape shape = {rows, length};
      const Tensor zeros = broadcast(Tensor::of<float>({0}, {1, 1}), shape);
      expect_transform(random.operand(shape), random.operand(shape), length);
      expect_transform(random.tensor(shape), zeros, length);
      expect_transform(random.relayout(random.tensor(shape)), zeros, length / 2 + 1);
      const Tensor pairs = random.tensor({rows, length, 2});
      expect_transform(strided(pairs, shape, {2 * length, 2}), strided(pairs, shape, {2 * length, 2}, 1),
                       length);
    }
  }
}

}  // namespace
}  // namespace taper::kernels

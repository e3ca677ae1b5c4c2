// torch.fft, and the three core operators that it decomposes into.
#include "ops/linalg/fourier.h"

#include <cmath>
#include <numbers>

#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/linalg/fft.h"
#include "ops/ops.h"

namespace taper {
namespace {

std::array<TensorType, 2> fft_types(Value real, Value imag, SymInt kept) {
  require(real.size(1) > 0, "a Fourier transform needs at least one point");
  const TensorType type{real.dtype(), binary_type(real, imag).shape.with(1, kept)};
  return {type, type};
}

template <class T>
void fft_kernel(Context& context, Strided real, Strided imag, int64_t /*kept*/, Dense real_out,
                Dense imag_out) {
  kernels::fft<T>(context, real, imag, real_out, imag_out);
}

// Cropped, or padded with zeros.
Complex resized(const Complex& z, int64_t dim, SymInt length) {
  const SymInt extra = length - z.real.size(dim);
  return {pad(z.real, dim, 0, extra, 0), pad(z.imag, dim, 0, extra, 0)};
}

// Which side of a transform is real, and so which holds only half of its last dimension.
enum class RealSide : uint8_t { kNeither, kInput, kOutput };

// In the order of ATen's numbers.
enum class Scaling : uint8_t { kNone, kByRoot, kByCount };

Value transform_dims(Value x, const Ints& dims, const Shape& lengths, RealSide side, bool forward,
                     Scaling scaling) {
  if (side == RealSide::kInput && is_complex(x.dtype())) fail("{} must be real", x);
  if (side != RealSide::kNeither && dims.empty()) fail("there is no dimension to transform");
  dim_mask(dims, x.rank());
  Complex z = parts_of(to_float(x));
  const int64_t last = dims.size() - 1;
  for (int64_t at = 0; at <= last; ++at) {
    require(lengths[at] > 0, "a Fourier transform cannot have {} points", lengths[at]);
    z = resized(z, dims[at], at == last && side == RealSide::kOutput ? lengths[at] / 2 + 1 : lengths[at]);
  }
  if (side == RealSide::kInput) z = fourier_transform(z, dims[last], forward, true);
  for (const int64_t dim : dims.slice(0, side == RealSide::kNeither ? last + 1 : last))
    z = fourier_transform(z, dim, forward);
  const Scalar count = product(lengths);
  const auto scaled = [&](Value part) {
    if (scaling == Scaling::kNone) return part;
    return part / (scaling == Scaling::kByRoot ? calculate(ScalarOp::kSqrt, count) : count);
  };
  if (side == RealSide::kOutput) return scaled(hermitian_transform(z, dims[last], lengths[last], forward));
  return joined({scaled(z.real), scaled(z.imag)});
}

Shape sizes_along(Value x, const Ints& dims) {
  Shape sizes;
  for (const int64_t dim : dims) sizes.push_back(x.size(dim));
  return sizes;
}

Scaling scaling_numbered(int64_t number) {
  if (number < 0 || number > 2) fail("{} is not a normalization", number);
  return static_cast<Scaling>(number);
}

Value core_c2c(Value x, const Ints& dims, int64_t scaling, bool forward) {
  return transform_dims(x, dims, sizes_along(x, dims), RealSide::kNeither, forward,
                        scaling_numbered(scaling));
}

Value core_r2c(Value x, const Ints& dims, int64_t scaling, bool one_sided) {
  const RealSide side = one_sided ? RealSide::kInput : RealSide::kNeither;
  return transform_dims(x, dims, sizes_along(x, dims), side, true, scaling_numbered(scaling));
}

Value core_c2r(Value x, const Ints& dims, int64_t scaling, SymInt length) {
  Shape lengths = sizes_along(x, dims);
  if (!lengths.empty()) lengths.back() = length;
  return transform_dims(x, dims, lengths, RealSide::kOutput, false, scaling_numbered(scaling));
}

Value transform_as_named(Value x, const Maybe<Shape>& wanted, const Maybe<Ints>& given_dims,
                         Maybe<std::string_view> norm, RealSide side, bool forward) {
  Ints dims = given_dims.value_or(identity_order(x.rank()));
  if (wanted && !given_dims) dims = Ints(dims.slice(std::max<int64_t>(dims.size() - wanted->size(), 0)));
  if (wanted && wanted->size() != dims.size())
    fail("the lengths {} do not match the dimensions {}", *wanted, dims);
  Shape lengths = sizes_along(x, dims);
  if (side == RealSide::kOutput && !dims.empty()) lengths.back() = 2 * (lengths.back() - 1);
  for (int64_t at = 0; wanted && at < dims.size(); ++at) {
    if (!(*wanted)[at].is(-1)) lengths[at] = (*wanted)[at];
  }
  const std::string_view mode = norm.value_or("backward");
  if (mode != "backward" && mode != "forward" && mode != "ortho") fail("'{}' is not a normalization", mode);
  const Scaling by_direction = (mode == "forward") == forward ? Scaling::kByCount : Scaling::kNone;
  return transform_dims(x, dims, lengths, side, forward, mode == "ortho" ? Scaling::kByRoot : by_direction);
}

template <RealSide kSide, bool kForward>
Value fft_nd(Value x, const Maybe<Shape>& lengths, const Maybe<Ints>& dims, Maybe<std::string_view> norm) {
  return transform_as_named(x, lengths, dims, norm, kSide, kForward);
}

template <RealSide kSide, bool kForward>
Value fft_2d(Value x, const Maybe<Shape>& lengths, const Ints& dims, Maybe<std::string_view> norm) {
  return transform_as_named(x, lengths, dims, norm, kSide, kForward);
}

template <RealSide kSide, bool kForward>
Value fft_1d(Value x, Maybe<SymInt> length, int64_t dim, Maybe<std::string_view> norm) {
  return transform_as_named(x, Shape{length.value_or(-1)}, Ints{dim}, norm, kSide, kForward);
}

template <bool kInverse>
Value fft_shift(Value x, const Maybe<Ints>& dims) {
  for (const int64_t dim : dims.value_or(identity_order(x.rank()))) {
    const SymInt cut = (x.size(dim) + (kInverse ? 0 : 1)) / 2;
    x = concat({slice(x, dim, cut, x.size(dim) - cut), slice(x, dim, 0, cut)}, dim);
  }
  return x;
}

Value frequencies(Value cycles, SymInt length, Scalar spacing, Maybe<DType> dtype) {
  return cast(cast(cycles, DType::kFloat64) / (Scalar(length) * spacing), dtype.value_or(DType::kFloat32));
}

Value fftfreq(SymInt length, Scalar spacing, Maybe<DType> dtype) {
  const Value cycles = iota(length);
  return frequencies(where(cycles < (length + 1) / 2, cycles, cycles - length), length, spacing, dtype);
}

Value rfftfreq(SymInt length, Scalar spacing, Maybe<DType> dtype) {
  return frequencies(iota(length / 2 + 1), length, spacing, dtype);
}

// The kernel takes a row in each lane. So a few long rows are each folded into a matrix of this height.
int64_t folded_height(Value rows) {
  constexpr int64_t kShortest = 4096;
  constexpr int64_t kManyRows = 16;
  if (!rows.size(-1).is_constant() || rows.size(-1).fixed() < kShortest) return 1;
  const int64_t length = rows.size(-1).fixed();
  if (rows.numel().estimate() / length >= kManyRows) return 1;
  auto height = static_cast<int64_t>(std::sqrt(std::min(length, int64_t{1} << 40)));
  while (length % height != 0) --height;
  return height >= kManyRows ? height : 1;
}

// Down the columns, a turn of each item, and then along the rows.
// NOLINTNEXTLINE(misc-no-recursion)
Complex transform_folded(const Complex& z, int64_t height, bool forward) {
  const int64_t length = z.real.size(-1).fixed();
  const Shape matrix = {height, length / height};
  const Complex down =
      fourier_transform({unflatten(z.real, -1, matrix), unflatten(z.imag, -1, matrix)}, -2, forward);
  const Value steps = cast(unsqueeze(iota(matrix[0]), 1) * iota(matrix[1]), DType::kFloat64);
  const Value angles = steps * ((forward ? -2 : 2) * std::numbers::pi / static_cast<double>(length));
  const Value cosines = cast(cos(angles), compute_type(z.real.dtype()));
  const Value sines = cast(sin(angles), cosines.dtype());
  const Complex y = fourier_transform(
      {down.real * cosines - down.imag * sines, down.real * sines + down.imag * cosines}, -1, forward);
  const auto in_order = [&](Value part) {
    return cast(flatten(transpose(part, -1, -2), -2), z.real.dtype());
  };
  return {in_order(y.real), in_order(y.imag)};
}

shard::Split fft_split(const shard::Cut& cut) {
  return cut.dim == 1 ? shard::Split() : shard::all_alike(cut);
}

}  // namespace

// Forward, along the rows of a matrix. It keeps the lowest frequencies.
extern constexpr Operator kFft =
    def<"taper::fft(Tensor real, Tensor imag, SymInt kept) -> (Tensor, Tensor)", fft_types>();
extern constexpr Kernel kFftFloat32 = with_scratch(impl<kFft, fft_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kFftFloat64 = with_scratch(impl<kFft, fft_kernel<double>>(DType::kFloat64));
extern constexpr ShardingRule kFftSharding = sharding(kFft, fft_split);

// NOLINTNEXTLINE(misc-no-recursion): the two halves have many rows
Complex fourier_transform(const Complex& z, int64_t dim, bool forward, bool one_sided) {
  const Value real = move_dim(z.real, dim, -1);
  const SymInt kept = one_sided ? real.size(-1) / 2 + 1 : real.size(-1);
  if (const int64_t height = folded_height(real); height > 1) {
    const Complex y = transform_folded({real, move_dim(z.imag, dim, -1)}, height, forward);
    return {move_dim(slice(y.real, -1, 0, kept), -1, dim), move_dim(slice(y.imag, -1, 0, kept), -1, dim)};
  }
  // Exchanging the parts before and after reverses the direction.
  std::array<Arg, 3> args = {as_matrix(real), as_matrix(move_dim(z.imag, dim, -1)), kept};
  if (!forward) std::swap(args[0], args[1]);
  const std::span<Arg> results = call_boxed(kFft, args).items();
  const auto restored = [&](bool second) {
    return move_dim(reshape(results[second ? 1 : 0].tensor(), real.shape().with(real.rank() - 1, kept)), -1,
                    dim);
  };
  return {restored(!forward), restored(forward)};
}

// Each item stands for itself and its mirror image, except the first and, at an even length, the last.
Value hermitian_transform(const Complex& z, int64_t dim, SymInt length, bool forward) {
  const Value at = along(iota(z.real.size(dim)), dim, z.real.rank());
  const Value alone = (at == 0) | (at * 2 == length);
  const Complex doubled{where(alone, z.real, z.real * 2), where(alone, 0, z.imag * 2)};
  return fourier_transform(resized(doubled, dim, length), dim, forward).real;
}

extern constexpr Operator kAtenFftC2c =
    def<"aten::_fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor", core_c2c>();
extern constexpr Operator kAtenFftR2c =
    def<"aten::_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor", core_r2c>();
extern constexpr Operator kAtenFftC2r =
    def<"aten::_fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor",
        core_c2r>();
extern constexpr Operator kAtenFftFft =
    def<"aten::fft_fft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        fft_1d<RealSide::kNeither, true>>();
extern constexpr Operator kAtenFftFft2 =
    def<"aten::fft_fft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor",
        fft_2d<RealSide::kNeither, true>>();
extern constexpr Operator kAtenFftFftn =
    def<"aten::fft_fftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor",
        fft_nd<RealSide::kNeither, true>>();
extern constexpr Operator kAtenFftIfft =
    def<"aten::fft_ifft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        fft_1d<RealSide::kNeither, false>>();
extern constexpr Operator kAtenFftIfft2 =
    def<"aten::fft_ifft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor",
        fft_2d<RealSide::kNeither, false>>();
extern constexpr Operator kAtenFftIfftn =
    def<"aten::fft_ifftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor",
        fft_nd<RealSide::kNeither, false>>();
extern constexpr Operator kAtenFftRfft =
    def<"aten::fft_rfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        fft_1d<RealSide::kInput, true>>();
extern constexpr Operator kAtenFftRfft2 =
    def<"aten::fft_rfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor",
        fft_2d<RealSide::kInput, true>>();
extern constexpr Operator kAtenFftRfftn =
    def<"aten::fft_rfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor",
        fft_nd<RealSide::kInput, true>>();
extern constexpr Operator kAtenFftIrfft =
    def<"aten::fft_irfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        fft_1d<RealSide::kOutput, false>>();
extern constexpr Operator kAtenFftIrfft2 =
    def<"aten::fft_irfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor",
        fft_2d<RealSide::kOutput, false>>();
extern constexpr Operator kAtenFftIrfftn =
    def<"aten::fft_irfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor",
        fft_nd<RealSide::kOutput, false>>();
extern constexpr Operator kAtenFftHfft =
    def<"aten::fft_hfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        fft_1d<RealSide::kOutput, true>>();
extern constexpr Operator kAtenFftHfft2 =
    def<"aten::fft_hfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor",
        fft_2d<RealSide::kOutput, true>>();
extern constexpr Operator kAtenFftHfftn =
    def<"aten::fft_hfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor",
        fft_nd<RealSide::kOutput, true>>();
extern constexpr Operator kAtenFftIhfft =
    def<"aten::fft_ihfft(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor",
        fft_1d<RealSide::kInput, false>>();
extern constexpr Operator kAtenFftIhfft2 =
    def<"aten::fft_ihfft2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor",
        fft_2d<RealSide::kInput, false>>();
extern constexpr Operator kAtenFftIhfftn =
    def<"aten::fft_ihfftn(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor",
        fft_nd<RealSide::kInput, false>>();
extern constexpr Operator kAtenFftFftshift =
    def<"aten::fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor", fft_shift<false>>();
extern constexpr Operator kAtenFftIfftshift =
    def<"aten::fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor", fft_shift<true>>();
extern constexpr Operator kAtenFftFftfreq =
    def<"aten::fft_fftfreq(int n, float d=1., *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        fftfreq>();
extern constexpr Operator kAtenFftRfftfreq =
    def<"aten::fft_rfftfreq(int n, float d=1., *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        rfftfreq>();

}  // namespace taper

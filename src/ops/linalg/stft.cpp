// The short-time Fourier transform and its inverse.
#include "ops/layout/padding.h"
#include "ops/linalg/fourier.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// The window in the middle of a frame. None is a rectangle.
Value frame_window(Maybe<Value> given, SymInt length, SymInt frame, DType dtype) {
  require((length > 0) & (length <= frame), "a window of {} does not fit a frame of {}", length, frame);
  const Value weights = given ? *given : full({length}, 1, real_type(dtype));
  require_same_shape(weights.shape(), {length});
  return pad(weights, 0, (frame - length) / 2, (frame - length + 1) / 2, 0);
}

Value centered_stft(Value x, SymInt frame, Maybe<SymInt> hop, Maybe<SymInt> window_length,
                    Maybe<Value> weights, bool center, std::string_view pad_mode, bool normalized,
                    Maybe<bool> one_sided, Maybe<bool> return_complex, Maybe<bool> align_to_window) {
  require_float(x);
  require_rank(x, 1, 2);
  const SymInt length = window_length.value_or(frame);
  const SymInt step = hop.value_or(frame / 4);
  require(step > 0, "the hop length must be positive");
  const bool aligned = !center && align_to_window.value_or(false);
  const SymInt margin = center ? frame / 2 : aligned ? (frame - length) / 2 : 0;
  x = pad_in_mode(x, Shape{margin, margin}, pad_mode, {});
  const Value frames = window(x, -1, frame, step) * frame_window(weights, length, frame, x.dtype());
  const bool real = !is_complex(frames.dtype());
  if (!real && one_sided.value_or(false)) fail("the transform of a complex signal cannot be one-sided");
  Value spectra = joined(fourier_transform(parts_of(frames), -1, true, one_sided.value_or(real)));
  if (normalized) spectra = spectra / calculate(ScalarOp::kSqrt, frame);
  spectra = transpose(spectra, -2, -1);
  return return_complex.value_or(!real) ? spectra : as_pairs(parts_of(spectra));
}

Value stft(Value x, SymInt frame, Maybe<SymInt> hop, Maybe<SymInt> window_length, Maybe<Value> weights,
           bool normalized, Maybe<bool> one_sided, Maybe<bool> return_complex, Maybe<bool> align_to_window) {
  return centered_stft(x, frame, hop, window_length, weights, false, "constant", normalized, one_sided,
                       return_complex, align_to_window);
}

// Adds up [..., count, frame], with each frame `step` after the one before.
Value overlap_add(Value frames, SymInt step) {
  const SymInt count = frames.size(-2);
  const Value positions = unsqueeze(iota(count) * step, 1) + iota(frames.size(-1));
  const Value samples = flatten(frames, -2);
  const Shape shape = samples.shape().with(samples.rank() - 1, (count - 1) * step + frames.size(-1));
  return scatter(full(shape, 0, frames.dtype()), -1, along(positions, -1, samples.rank()), samples,
                 Combine::kSum);
}

Value istft(Value x, SymInt frame, Maybe<SymInt> hop, Maybe<SymInt> window_length, Maybe<Value> given,
            bool center, bool normalized, Maybe<bool> one_sided, Maybe<SymInt> length, bool return_complex) {
  if (!is_complex(x.dtype())) fail("{} must be complex", x);
  require_rank(x, 2, 3);
  const SymInt step = hop.value_or(frame / 4);
  require((step > 0) & (x.size(-1) > 0), "the hop length and the number of frames must be positive");
  const bool halved = one_sided ? *one_sided : static_cast<bool>(x.size(-2) != frame);
  if (halved && return_complex) fail("a one-sided transform has no complex inverse");
  require(x.size(-2) == (halved ? frame / 2 + 1 : frame), "{} does not hold frames of {}", x, frame);

  const Value weights = frame_window(given, window_length.value_or(frame), frame, x.dtype());
  const Value envelope = overlap_add(broadcast_to(weights * weights, {x.size(-1), frame}), step);
  const SymInt start = center ? frame / 2 : 0;
  const SymInt wanted = length.value_or(envelope.size(0) - 2 * start);
  const SymInt kept = min(wanted, envelope.size(0) - start);
  Value divisor = slice(envelope, 0, start, kept);
  divisor = checked(divisor, abs(divisor) >= 1e-11, "the windows leave a gap when they are overlapped");
  const Value scaled_weights = weights / (normalized ? calculate(ScalarOp::kSqrt, frame) : frame);

  const Value spectra = transpose(x, -2, -1);
  const Value frames =
      return_complex ? joined(fourier_transform(parts_of(spectra), -1, false))
                     : hermitian_transform(parts_of(slice(spectra, -1, 0, frame / 2 + 1)), -1, frame, false);
  const Value signal = slice(overlap_add(frames * scaled_weights, step), -1, start, kept) / divisor;
  return pad(signal, -1, 0, wanted - kept, 0);
}

}  // namespace

extern constexpr Operator kAtenStft =
    def<"aten::stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, "
        "bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) "
        "-> Tensor",
        stft>();
extern constexpr Operator kAtenStftCenter =
    def<"aten::stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? "
        "window=None, bool center=True, str pad_mode=\"reflect\", bool normalized=False, bool? "
        "onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor",
        centered_stft>();
extern constexpr Operator kAtenIstft =
    def<"aten::istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, Tensor? "
        "window=None, bool center=True, bool normalized=False, bool? onesided=None, int? length=None, bool "
        "return_complex=False) -> Tensor",
        istft>();

}  // namespace taper

// Fits a sound to an input of [samples], [batch or channels, samples] or [batch, channels, samples].
#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/element.h"
#include "core/fail.h"
#include "core/sizes/dims.h"
#include "media/media_options.h"
#include "media/sound.h"
#include "signature/signature.h"

namespace taper::cli {
namespace {

int64_t sound_channels_of(const Port& port, const Sound& sound) {
  const std::vector<Dimension>& shape = port.shape;
  if (shape.empty() || shape.size() > 3 || (!is_float(port.dtype) && port.dtype != DType::kInt16))
    fail("input '{}' is {}, which is not the type of a sound", port.name, port_type_text(port));
  if (shape.size() < 3) return shape.size() == 2 && shape[0].fixed() && shape[0].min == 2 ? 2 : 1;
  const int64_t channels = std::clamp(sound.channels, shape[1].min, shape[1].max);
  if (channels > 2 && channels != sound.channels) {
    fail(
        "input '{}' is {}, but the sound has {} channels\n  if the model takes a spectrogram, export it with "
        "the code that makes one",
        port.name, port_type_text(port), sound.channels);
  }
  return channels;
}

}  // namespace

Tensor sound_input(const MediaOptions& options, const Port& port, Bytes file, int64_t& rate) {
  Sound sound = decode_sound(file);
  rate = sound.rate;
  const int64_t channels = sound_channels_of(port, sound);
  if (channels != sound.channels) sound = mixed_to_mono(std::move(sound));
  if (options.sample_rate > 0) sound = resampled(std::move(sound), options.sample_rate);
  const int64_t length = options.length > 0 ? options.length : sound.frames();
  const int64_t nearest = std::clamp(length, port.shape.back().min, port.shape.back().max);
  if (nearest != length) {
    fail("it has {} samples at {} a second, but input '{}' is {}\n  use --length {}{}", length, sound.rate,
         port.name, port_type_text(port), nearest,
         options.sample_rate > 0 ? "" : ", and --sample-rate if the model needs another rate");
  }
  Ints shape;
  for (const Dimension& size : port.shape) shape.push_back(std::max<int64_t>(size.min, 1));
  shape.back() = length;
  if (shape.size() == 3) shape[1] = channels;
  Tensor input = Tensor::empty(port.dtype, shape);
  for (int64_t at = 0, count = input.numel(); at < count; ++at) {
    const int64_t frame = at % length;
    const double sample =
        frame < sound.frames() ? sound.samples[frame * sound.channels + at / length % sound.channels] : 0;
    write_element(input, at,
                  Number(is_float(port.dtype)
                             ? sample
                             : std::fmin(std::fmax(std::round(sample * 32768), INT16_MIN), INT16_MAX)));
  }
  return input;
}

}  // namespace taper::cli

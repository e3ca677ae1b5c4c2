#include "media/sound.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/fail.h"
#include "core/memory.h"

namespace taper::cli {
namespace {

class SoundReader {
 public:
  explicit SoundReader(Bytes file) : bytes_(file) {
    SF_VIRTUAL_IO io = {[](void* own) -> sf_count_t { return std::ssize(of(own).bytes_); }, seek, read,
                        nullptr, [](void* own) { return of(own).position_; }};
    handle = sf_open_virtual(&io, SFM_READ, &info, this);
  }
  SoundReader(const SoundReader&) = delete;
  SoundReader& operator=(const SoundReader&) = delete;
  ~SoundReader() {
    if (handle != nullptr) sf_close(handle);
  }

  SF_INFO info{};
  SNDFILE* handle = nullptr;

 private:
  static SoundReader& of(void* own) { return *static_cast<SoundReader*>(own); }

  static sf_count_t seek(sf_count_t offset, int whence, void* own) {
    const sf_count_t size = std::ssize(of(own).bytes_);
    const sf_count_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? of(own).position_ : size;
    return of(own).position_ = base + std::clamp(offset, -base, size - base);
  }

  static sf_count_t read(void* to, sf_count_t count, void* own) {
    const Bytes rest = of(own).bytes_.subspan(of(own).position_);
    count = std::clamp<sf_count_t>(count, 0, std::ssize(rest));
    std::copy_n(rest.data(), count, static_cast<std::byte*>(to));
    of(own).position_ += count;
    return count;
  }

  Bytes bytes_;
  sf_count_t position_ = 0;
};

}  // namespace

void require_few_samples(int64_t frames, int64_t channels) {
  if (frames > kMaxSamples / channels) fail("the sound has over {} samples, which is the limit", kMaxSamples);
}

bool is_sound(Bytes file) {
  constexpr size_t kShortestHeader = 24;
  return file.size() >= kShortestHeader &&
         (SoundReader(file).handle != nullptr || sf_error(nullptr) != SF_ERR_UNRECOGNISED_FORMAT);
}

Sound decode_sound(Bytes file) {
  constexpr int64_t kFramesAtOnce = 1 << 14;
  const SoundReader reader(file);
  if (reader.handle == nullptr) fail("this sound cannot be read: {}", sf_strerror(nullptr));
  Sound sound{reader.info.channels, reader.info.samplerate, {}};
  // A stream's length is not known ahead.
  const int64_t stated = reader.info.frames == SF_COUNT_MAX ? 0 : reader.info.frames;
  require_few_samples(stated, sound.channels);
  for (int64_t got = kFramesAtOnce; got == kFramesAtOnce;) {
    const int64_t frames = sound.frames();
    require_few_samples(frames, sound.channels);
    sound.samples.resize((frames + kFramesAtOnce) * sound.channels);
    got = sf_readf_float(reader.handle, sound.samples.data() + frames * sound.channels, kFramesAtOnce);
    sound.samples.resize((frames + got) * sound.channels);
    if (sf_error(reader.handle) != SF_ERR_NO_ERROR)
      fail("this sound is damaged: {}", sf_strerror(reader.handle));
  }
  if (sound.samples.empty()) fail("this sound has no samples");
  return sound;
}

Sound mixed_to_mono(Sound sound) {
  const int64_t frames = sound.frames();
  for (int64_t frame = 0; frame < frames; ++frame) {
    const float* const first = sound.samples.data() + frame * sound.channels;
    sound.samples[frame] =
        std::accumulate(first, first + sound.channels, 0.0F) / static_cast<float>(sound.channels);
  }
  sound.samples.resize(frames);
  sound.channels = 1;
  return sound;
}

// A sinc under a Hann window, with the defaults of torchaudio's resample, which most models were trained on.
Sound resampled(Sound sound, int64_t rate) {
  constexpr double kCrossings = 6;
  constexpr double kRolloff = 0.99;
  if (rate == sound.rate) return sound;
  const int64_t frames = ceil_div(sound.frames() * rate, sound.rate);
  require_few_samples(frames, sound.channels);
  Sound made{sound.channels, rate, std::vector<float>(frames * sound.channels)};
  const double step = static_cast<double>(sound.rate) / static_cast<double>(rate);
  const double cutoff = kRolloff * std::min(1 / step, 1.0);
  for (int64_t frame = 0; frame < frames; ++frame) {
    const double centre = static_cast<double>(frame) * step;
    const auto first = std::max<int64_t>(std::llround(std::ceil(centre - kCrossings / cutoff)), 0);
    const auto last =
        std::min<int64_t>(std::llround(std::floor(centre + kCrossings / cutoff)), sound.frames() - 1);
    for (int64_t at = first; at <= last; ++at) {
      const double angle = (static_cast<double>(at) - centre) * cutoff * std::numbers::pi;
      const double weight =
          cutoff * (angle == 0 ? 1 : std::sin(angle) / angle) * (1 + std::cos(angle / kCrossings)) / 2;
      for (int64_t channel = 0; channel < sound.channels; ++channel)
        made.samples[frame * sound.channels + channel] +=
            static_cast<float>(weight) * sound.samples[at * sound.channels + channel];
    }
  }
  return made;
}

}  // namespace taper::cli

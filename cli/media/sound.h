// Sound files, in any format that libsndfile reads.
#pragma once

#include <vector>

#include "core/platform.h"

namespace taper::cli {

inline constexpr int64_t kMaxSamples = int64_t{1} << 28;  // of all channels

struct Sound {
  int64_t frames() const { return std::ssize(samples) / channels; }

  int64_t channels = 1;
  int64_t rate = 0;
  std::vector<float> samples;  // interleaved, from -1 to 1
};

void require_few_samples(int64_t frames, int64_t channels);

// Whether the file is of such a format, even if it is damaged.
bool is_sound(Bytes file);
Sound decode_sound(Bytes file);

Sound mixed_to_mono(Sound sound);
Sound resampled(Sound sound, int64_t rate);

}  // namespace taper::cli

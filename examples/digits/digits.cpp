// Reads handwritten digits with a trained model: taper's C++ API from load to answer.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "taper/taper.h"

namespace {

constexpr int64_t kSide = 8;
constexpr int64_t kClasses = 10;
constexpr int64_t kDrawn = 5;

struct Digits {
  std::vector<int> labels;
  std::vector<float> pixels;
};

// Each line has a label, and then 64 pixels from 0 to 16.
Digits read_digits(const std::string& path) {
  std::ifstream file(path);
  Digits digits;
  for (int label = 0; file >> label;) {
    digits.labels.push_back(label);
    for (int i = 0; i < kSide * kSide; ++i) {
      if (!(file >> digits.pixels.emplace_back())) throw std::runtime_error(path + " ends within a digit");
    }
  }
  if (digits.labels.empty()) throw std::runtime_error("cannot read digits from " + path);
  return digits;
}

void draw(const Digits& digits, int64_t count) {
  for (int64_t row = 0; row < kSide; ++row) {
    for (int64_t digit = 0; digit < count; ++digit) {
      for (const float ink : std::span(digits.pixels).subspan((digit * kSide + row) * kSide, kSide)) {
        const char shade = " .+#@"[static_cast<int>(std::clamp(ink / 4, 0.0F, 4.0F))];
        std::printf("%c%c", shade, shade);
      }
    }
    std::printf("\n");
  }
}

double milliseconds_now() {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  return Milliseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void classify(const std::string& model_path, const Digits& digits) {
  const int64_t count = std::ssize(digits.labels);
  const taper::Tensor images = taper::Tensor::of(digits.pixels, {count, kSide, kSide});

  const double start = milliseconds_now();
  taper::Session session(taper::Model::load(model_path));
  const double loaded = milliseconds_now();
  const taper::Tensor probabilities = session.run({images})[0].contiguous();
  const double done = milliseconds_now();

  draw(digits, std::min(count, kDrawn));
  int correct = 0;
  for (int64_t digit = 0; digit < count; ++digit) {
    const std::span<float> chances = probabilities.values<float>().subspan(digit * kClasses, kClasses);
    const auto best = std::max_element(chances.begin(), chances.end()) - chances.begin();
    if (best == digits.labels[digit]) ++correct;
    if (digit < kDrawn) std::printf("   %td (%5.1f%%)   ", best, 100 * chances[best]);
  }
  std::printf("\n\n%d of %zu held-out digits read correctly\n", correct, digits.labels.size());
  std::printf("%.2f ms to load the model, %.2f ms to read them all\n", loaded - start, done - loaded);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: digits digits.pt2 held_out.txt\n");
    return 2;
  }
  try {
    classify(argv[1], read_digits(argv[2]));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

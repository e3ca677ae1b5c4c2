// How kernels and the executor fail: with no exception and no heap.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstdint>

namespace taper {

// Success, or a message with a {} for each of its numbers.
struct [[nodiscard]] Status {
  Status() = default;

  // The message must outlive it.
  template <std::integral... Numbers>
  Status(const char* pattern, Numbers... items)
      : message(pattern), numbers{static_cast<int64_t>(items)...}, count(sizeof...(items)) {}
  Status(const char* pattern, double item)
      : message(pattern), numbers{std::bit_cast<int64_t>(item)}, count(1), is_real(true) {}

  bool ok() const { return message == nullptr; }

  const char* message = nullptr;
  std::array<int64_t, 3> numbers{};
  uint8_t count = 0;
  bool is_real = false;  // the numbers are the bits of doubles
};

// Of the failures of a kernel's tasks, keeps the one that a single thread would have met first.
class FirstFailure {
 public:
  [[gnu::cold, gnu::noinline]] void note(int64_t place, const Status& failure) {
    while (busy_.test_and_set(std::memory_order_acquire)) {
    }
    if (status_.ok() || place < place_) {
      place_ = place;
      status_ = failure;
    }
    busy_.clear(std::memory_order_release);
  }

  // Once the tasks have ended.
  const Status& status() const { return status_; }

 private:
  std::atomic_flag busy_;
  int64_t place_ = 0;
  Status status_;
};

// Turns a failure into an Error.
void require_ok(const Status& status);

}  // namespace taper

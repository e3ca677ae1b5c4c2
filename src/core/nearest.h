// Finds what a misspelt name was meant to be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace taper {

class Nearest {
 public:
  explicit Nearest(std::string_view misspelt);

  void offer(std::string_view candidate);

  // The first of the candidates that the fewest edits reach.
  const std::string& best() const { return best_; }

  // Whether so few edits reach it that it is probably meant.
  bool is_close() const { return distance_ <= 1 + misspelt_.size() / 4; }

  // A line for an error if it is close, and otherwise nothing.
  std::string suggestion(const char* prefix = "") const;

 private:
  std::string misspelt_;
  std::string best_;
  size_t distance_ = SIZE_MAX;
};

}  // namespace taper

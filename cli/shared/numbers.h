// Numbers to and from text: single elements of any dtype, and amounts of memory.
#pragma once

#include <string>

#include "core/element.h"

namespace taper::cli {

std::optional<Number> read_number(const std::string& text);

// Whether `text` is a number, true or false.
bool is_number(const std::string& text);

// A zero-dimensional tensor, or an undefined one if `dtype` cannot hold the number. Floats round.
Tensor parse_number(const std::string& text, DType dtype);

// Integers in full, and floats to six digits.
std::string number_text(const Number& number, DType dtype);
inline std::string number_text(double figure) { return number_text(Number(figure), DType::kFloat64); }

inline constexpr const char* kExactHelp = "Make no transformation that changes more than the order of a sum";
inline constexpr const char* kMaxMemoryHelp =
    "Refuse to hold more than this, as 512M or 2GB; by default all there is";

// Bytes, or with a unit as GNU's tools read it: K and KiB are 1024, and KB is 1000.
int64_t parse_memory_limit(const std::string& text);

}  // namespace taper::cli

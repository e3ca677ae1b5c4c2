// Small operations on text, out of line because the readers use them often.
#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace taper {

bool equals(std::string_view text, const char* other);
bool starts_with(std::string_view text, const char* prefix);
bool contains(std::string_view text, const char* part);

// Each removes the affix if it is there, and tells whether it was.
bool strip_prefix(std::string_view& text, const char* prefix);
bool strip_suffix(std::string_view& text, const char* suffix);

// Removes what comes before the first `separator` and returns it. The separator goes too. Without one, it
// takes everything.
std::string_view take_until(std::string_view& text, const char* separator);

// The place of `word` among `words`, each of which ends in a space, or -1.
int find_word(const char* words, std::string_view word);

// Whether all of `digits` is an integer that fits.
bool parse_integer(std::string_view digits, int64_t& number);

// As std::from_chars, which libc++ lacks for doubles.
std::from_chars_result parse_real(std::string_view digits, double& number);

// The number in up to 8 bytes.
uint64_t little_endian(std::string_view bytes);

}  // namespace taper

// GPT-2's byte-pair encoding, for ASCII text. Other text would need Unicode's classes of characters.
#pragma once

#include <cctype>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

class Tokenizer {
 public:
  // `vocabulary` has a line for each token, with its bytes in hexadecimal.
  explicit Tokenizer(const std::string& vocabulary) {
    std::istringstream lines(vocabulary);
    for (std::string line; std::getline(lines, line);) {
      std::string bytes;
      for (size_t at = 0; at < line.size(); at += 2)
        bytes += static_cast<char>(std::stoi(line.substr(at, 2), nullptr, 16));
      ids_.emplace(bytes, texts_.size());
      texts_.push_back(bytes);
    }
  }

  const std::string& text(int64_t id) const { return texts_.at(id); }
  int64_t end_of_text() const { return ids_.at("<|endoftext|>"); }

  std::vector<int64_t> encode(std::string_view text) const {
    std::vector<int64_t> ids;
    while (!text.empty()) {
      const size_t length = word_length(text);
      for (const std::string& piece : pieces_of(text.substr(0, length))) ids.push_back(ids_.at(piece));
      text.remove_prefix(length);
    }
    return ids;
  }

 private:
  enum class Kind : uint8_t { kLetter, kDigit, kSpace, kOther };

  static Kind kind_of(unsigned char c) {
    if (c > 127) throw std::runtime_error("the prompt must be ASCII");
    if (std::isalpha(c) != 0) return Kind::kLetter;
    if (std::isdigit(c) != 0) return Kind::kDigit;
    return std::isspace(c) != 0 ? Kind::kSpace : Kind::kOther;
  }

  // A word is an English ending, or a run of one kind of character with the blank before it.
  static size_t word_length(std::string_view text) {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.starts_with(ending)) return ending.size();
    }
    size_t end = text.size() > 1 && text[0] == ' ' ? 1 : 0;
    const Kind kind = kind_of(text[end]);
    while (end < text.size() && kind_of(text[end]) == kind) ++end;
    return kind == Kind::kSpace && end > 1 && end < text.size() ? end - 1 : end;
  }

  // Tokens are numbered in the order in which they were learnt, which is the order to merge in.
  std::vector<std::string> pieces_of(std::string_view word) const {
    std::vector<std::string> pieces;
    for (const char c : word) pieces.emplace_back(1, c);
    while (true) {
      int64_t first_learnt = INT64_MAX;
      int64_t best = 0;
      for (int64_t at = 1; at < std::ssize(pieces); ++at) {
        const auto merged = ids_.find(pieces[at - 1] + pieces[at]);
        if (merged == ids_.end() || merged->second >= first_learnt) continue;
        first_learnt = merged->second;
        best = at;
      }
      if (best == 0) return pieces;
      pieces[best - 1] += pieces[best];
      pieces.erase(pieces.begin() + best);
    }
  }

  std::vector<std::string> texts_;
  std::unordered_map<std::string, int64_t> ids_;
};

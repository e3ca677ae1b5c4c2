// Continues a text with GPT-2, always with the likeliest token. The Session holds the key-value cache, so
// each call is given only the tokens that are new.

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "taper/taper.h"
#include "tokenizer.h"

namespace {

void generate(const std::string& path, std::string_view prompt, int64_t count, bool as_ids) {
  const taper::Model model = taper::Model::load(path);
  const Tokenizer tokenizer(model.extra_file("vocabulary.txt"));
  const auto print = [&](int64_t token) {
    if (as_ids) {
      std::printf("%" PRId64 " ", token);
    } else {
      std::fputs(tokenizer.text(token).c_str(), stdout);
    }
    std::fflush(stdout);
  };

  std::vector<int64_t> unseen = tokenizer.encode(prompt);
  const int64_t room = model.inputs().at(0).shape.at(1).max;
  if (count > room - std::ssize(unseen))
    throw std::runtime_error("the prompt and its continuation may have " + std::to_string(room) + " tokens");
  for (const int64_t token : unseen) print(token);

  taper::Session session(model);
  for (int64_t step = 0; step < count && unseen.back() != tokenizer.end_of_text(); ++step) {
    const taper::Tensor result = session.run({taper::Tensor::of(unseen, {1, std::ssize(unseen)})})[0];
    const std::span<float> logits = result.values<float>();
    unseen = {std::max_element(logits.begin(), logits.end()) - logits.begin()};
    print(unseen[0]);
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) {
  const bool as_ids = argc == 5 && std::string_view(argv[4]) == "--ids";
  char* rest = nullptr;
  const int64_t count = argc == 4 || as_ids ? std::strtoll(argv[3], &rest, 10) : 0;
  if (count <= 0 || *rest != '\0' || *argv[2] == '\0') {
    std::fprintf(stderr, "usage: generate distilgpt2.pt2 PROMPT NEW_TOKENS [--ids]\n");
    return 2;
  }
  try {
    generate(argv[1], argv[2], count, as_ids);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

// Continues a list of ids with a language model, and prints each new one as it is chosen. With a state file,
// it goes on where the last run ended.

#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "taper/taper.h"

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) {
    std::fprintf(stderr, "usage: echo IDS | generate MODEL NEW_IDS [STATE]\n");
    return 2;
  }
  std::vector<int64_t> prompt;
  for (int64_t id = 0; std::cin >> id;) prompt.push_back(id);
  if (!std::cin.eof()) throw std::runtime_error("the standard input must be whole numbers");

  taper::Session session(taper::Model::load(argv[1]));
  if (argc == 4 && std::filesystem::exists(argv[3])) session.restore_state(argv[3]);
  session.generate(prompt, {.max_tokens = std::stoll(argv[2])}, [](int64_t id) {
    std::printf("%" PRId64 " ", id);
    return std::fflush(stdout) == 0;
  });
  std::printf("\n");
  if (argc == 4) session.save_state(argv[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

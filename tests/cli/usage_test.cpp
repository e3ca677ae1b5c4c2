#include <unistd.h>

#include <array>

#include "cli/tool.h"

namespace taper {
namespace {

using Usage = Tool;

TEST_F(Usage, EveryHelpHasAnExample) {
  std::istringstream commands(
      output_of("taper --help | sed -n '/^Subcommands/,/^$/s/^  \\([a-z][a-z]*\\) .*/\\1/p'"));
  int count = 0;
  for (std::string name; commands >> name; ++count)
    EXPECT_THAT(output_of("taper " + name + " --help"), mentions("Examples:\n  taper " + name));
  EXPECT_EQ(count, 13);
  EXPECT_THAT(output_of("taper --help"), mentions("Examples:\n  taper"));
  EXPECT_THAT(output_of("taper --version"), testing::MatchesRegex("taper [0-9.]+\n"));
}

TEST_F(Usage, MistakesHaveStatusTwo) {
  for (const char* line :
       {"taper", "taper rnu", "taper run", "taper run a b", "taper run a --fast", "taper run a --threads 0",
        "taper run a --threads many", "taper bench a --seconds -1", "taper info a --json --extra b"}) {
    EXPECT_THAT(error_of(line, 2), mentions("--help"));
  }
}

TEST_F(Usage, AMistypedCommandOrOptionSuggestsTheRightOne) {
  EXPECT_THAT(error_of("taper rnu model.pt2", 2), mentions("did you mean run?"));
  EXPECT_THAT(error_of("taper run model.pt2 --thread=2", 2), mentions("did you mean --threads?"));
  EXPECT_THAT(error_of("taper run model.pt2 --quickly", 2), testing::Not(mentions("did you mean")));
}

TEST_F(Usage, ErrorsShowControlCharactersAndBrokenTextAsEscapes) {
  EXPECT_THAT(error_of("taper run 'é\x1b[2J\xff.pt2'"), mentions(R"(é\u001b[2J\ufffd.pt2)"));
}

TEST_F(Usage, AClosedPipeEndsACommandQuietlyButAFullDiskIsAnError) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  close(ends[0]);
  EXPECT_EQ(output_of("bash -c 'taper ops >&" + std::to_string(ends[1]) + "'"), "");
  close(ends[1]);
  EXPECT_THAT(error_of("taper --version >/dev/full"), mentions("standard output"));
}

}  // namespace
}  // namespace taper

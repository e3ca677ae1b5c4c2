// Runs the real executable, in a folder of its own.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "model_fixtures.h"

namespace taper {

struct Outcome {
  int status = 0;  // above 128 after a signal
  std::string out;
  std::string err;
};

class Tool : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = testing::TempDir() + "taper-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::create_directory_symlink(TAPER_FIXTURES "/models", path("models"));
    std::filesystem::create_symlink(TAPER_TOOL, path("taper"));
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string contents(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(path(name)).rdbuf()).str();
  }

  // `line` is for the shell. In it, `taper` is the tool, and models/ has the fixtures.
  Outcome shell(const std::string& line) const {
    const std::string script =
        "cd '" + folder_ + "' && PATH=.:$PATH && (" + line + ") >stdout 2>stderr; exit $?";
    const int status = std::system(script.c_str());
    return {WEXITSTATUS(status), contents("stdout"), contents("stderr")};
  }

  std::string output_of(const std::string& line) const {
    const Outcome outcome = shell(line);
    EXPECT_EQ(outcome.status, 0) << line;
    EXPECT_EQ(outcome.err, "") << line;
    return outcome.out;
  }

  std::string error_of(const std::string& line, int status = 1) const {
    const Outcome outcome = shell(line);
    EXPECT_EQ(outcome.status, status) << line;
    EXPECT_EQ(outcome.out, "") << line;
    EXPECT_THAT(outcome.err, testing::StartsWith("error: ")) << line;
    return outcome.err;
  }

 private:
  std::string folder_;
};

template <class... Words>
auto mentions(const Words&... words) {
  return testing::AllOf(testing::_, testing::HasSubstr(words)...);
}

}  // namespace taper

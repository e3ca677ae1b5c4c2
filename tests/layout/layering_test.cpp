#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

// A folder includes only itself and those before it. "taper" is include/taper.
const std::vector<std::string> kLayers = {"taper", "core",    "kernels",   "runtime", "graph",   "device",
                                          "ops",   "formats", "signature", "fake",    "lower",   "check",
                                          "grad",  "shard",   "api",       "edit",    "inspect", "generate",
                                          "train", "tools",   "report",    "tailor",  "compile", "quantize"};

struct Include {
  std::string file;
  std::string layer;
  std::string header;
  bool quoted = false;
};

void read_includes(const fs::path& root, std::vector<Include>& includes) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    const fs::path name = entry.path().lexically_relative(root);
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      const size_t open = line.find_first_of("<\"");
      if (!line.starts_with("#include") || open == std::string::npos) continue;
      const std::string header = line.substr(open + 1, line.find_first_of(">\"", open + 1) - open - 1);
      includes.push_back({name, *name.begin(), header, line[open] == '"'});
    }
  }
}

class Layout : public testing::Test {
 protected:
  void SetUp() override {
    const fs::path root = fs::path(TAPER_FIXTURES).parent_path().parent_path();
    read_includes(root / "include", includes);
    read_includes(root / "src", includes);
    ASSERT_FALSE(includes.empty());
  }

  std::vector<Include> includes;
};

TEST_F(Layout, AFolderIncludesOnlyThoseBeforeIt) {
  for (const Include& include : includes) {
    if (include.file == "taper/library.h") continue;  // it hands users the vocabulary of the folders
    const auto own = std::find(kLayers.begin(), kLayers.end(), include.layer);
    ASSERT_NE(own, kLayers.end()) << include.file << " is in a folder that has no place in the order";
    const std::string folder = include.header.substr(0, include.header.find('/'));
    const auto other = std::find(kLayers.begin(), kLayers.end(), folder);
    if (!include.quoted && other == kLayers.end()) continue;
    EXPECT_TRUE(other <= own && include.header.find("..") == std::string::npos)
        << include.file << " includes " << include.header;
  }
}

TEST_F(Layout, OnlyKernelsIncludeHighway) {
  for (const Include& include : includes) {
    EXPECT_TRUE(!include.header.starts_with("hwy/") || include.layer == "kernels") << include.file;
  }
}

TEST_F(Layout, TheRuntimeLeavesOutTheBulkyStandardHeaders) {
  for (const Include& include : includes) {
    // libtaper has none of these.
    if (include.layer == "tools" || include.layer == "report" || include.layer == "tailor" ||
        include.layer == "compile" || include.layer == "quantize")
      continue;
    EXPECT_THAT(include.header,
                testing::Not(testing::AnyOf("iostream", "fstream", "sstream", "regex", "filesystem")))
        << include.file;
  }
}

}  // namespace

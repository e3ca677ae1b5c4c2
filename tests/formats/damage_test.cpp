// Damaged files give an Error or a result, never a crash. Most telling under the sanitizers.
#include <random>

#include "formats/npy.h"
#include "formats/pt2.h"
#include "formats/safetensors.h"
#include "formats/support.h"

namespace taper {
namespace {

constexpr int kDamageRounds = 300;

// Truncates, or changes a few bytes. Changing a digit keeps JSON valid, and so reaches further.
std::vector<char> damaged(const std::string& whole, std::mt19937& random) {
  const uint32_t way = random() % 8;
  // Sized exactly, so that a read past the end is seen.
  std::vector<char> bytes(whole.data(), whole.data() + (way == 0 ? random() % whole.size() : whole.size()));
  for (uint32_t left = way == 0 ? 0 : 1 + random() % 3; left > 0; --left) {
    const size_t at = random() % bytes.size();
    const size_t digit = whole.find_first_of("0123456789", at);
    if (way < 4 && digit != std::string::npos) {
      bytes[digit] = "0123456789-"[random() % 11];
    } else {
      bytes[at] = static_cast<char>(way == 4 ? 0xFF : bytes[at] ^ (1 << random() % 8));
    }
  }
  return bytes;
}

template <class Read>
void expect_survival(const std::string& whole, const Read& read) {
  read(bytes_of(whole));
  std::mt19937 random(whole.size());
  int refused = 0;
  for (int round = 0; round < kDamageRounds; ++round) {
    const std::vector<char> bytes = damaged(whole, random);
    try {
      read(std::as_bytes(std::span(bytes)));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

void read_everything(Bytes bytes, const char* name) {
  const Pt2 pt2(bytes, "", name);
  for (int64_t input = 0; input < std::ssize(pt2.program().inputs); ++input) {
    if (pt2.program().inputs[input].role != ExportedInput::Role::kUser) pt2.weight(input).contiguous();
  }
  pt2.sample_inputs();
  for (const std::string& extra : pt2.extra_files()) pt2.extra_file(extra);
}

void expect_entry_survival(Files files, const char* name, const std::string& entry) {
  expect_survival(std::string(files.at(entry)), [&](Bytes bytes) {
    files[entry] = chars_of(bytes);
    read_everything(bytes_of(pack(files)), name);
  });
}

TEST(Damage, ToArraysIsSurvived) {
  expect_survival(fixture("fortran.npy"), [](Bytes bytes) { read_npy(bytes, "").contiguous(); });
  expect_survival(fixture("dtypes.safetensors"), [](Bytes bytes) { read_safetensors(bytes, ""); });
}

TEST(Damage, ToAnArchiveIsSurvived) {
  for (const bool zip64 : {false, true}) {
    expect_survival(pack(unpack(fixture("weighted.pt2")), {"a/", true, zip64}),
                    [](Bytes bytes) { read_everything(bytes, ""); });
  }
}

TEST(Damage, ToAnEntryIsSurvived) {
  Files files = unpack(fixture("weighted.pt2"));
  expect_entry_survival(files, "", "models/model.json");
  expect_entry_survival(files, "", "data/weights/model_weights_config.json");
  files["data/weights/model.pt"] = fixture("state_dict.pt");
  expect_entry_survival(files, "", "data/weights/model.pt");

  files = unpack(fixture("several.pt2"));
  expect_entry_survival(files, "branching", "models/branching.json");
  expect_entry_survival(files, "keywords", "models/keywords.json");
  expect_entry_survival(files, "nested", "data/sample_inputs/nested.pt");
}

}  // namespace
}  // namespace taper

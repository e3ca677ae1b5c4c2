#include <bit>
#include <cmath>

#include "core/text.h"
#include "formats/inflate.h"
#include "formats/json.h"
#include "formats/pt2/provenance.h"
#include "formats/pt2/torch_save.h"
#include "formats/support.h"

namespace taper {
namespace {

TEST(Json, ReadsNumbersExactly) {
  Region region;
  const auto items =
      parse_json(
          R"([0.1, 5e-324, 1.7976931348623157e308, -Infinity, NaN, "Infinity", "NaN", -9223372036854775808, 9223372036854775808])",
          region)
          .items();
  EXPECT_EQ(items[0].real(), 0.1);
  EXPECT_EQ(items[1].real(), 5e-324);
  EXPECT_EQ(items[2].real(), 1.7976931348623157e308);
  EXPECT_EQ(items[3].real(), -INFINITY);
  EXPECT_TRUE(std::isnan(items[4].real()));
  EXPECT_EQ(items[5].real(), INFINITY);
  EXPECT_TRUE(std::isnan(items[6].real()));
  EXPECT_EQ(items[7].integer(), INT64_MIN);
  EXPECT_REFUSED(items[8].integer(), "64-bit integer");
}

TEST(Json, RefusesMalformedOrDeepText) {
  Region region;
  for (const std::string& source :
       {std::string(), std::string("[1,"), std::string("{} x"), "{}" + le(0, 1)}) {
    EXPECT_REFUSED(parse_json(source, region), "malformed");
  }
  EXPECT_TRUE(
      parse_json(std::string(kMaxJsonDepth, '[') + std::string(kMaxJsonDepth, ']'), region).is_array());
  EXPECT_REFUSED(parse_json(std::string(kMaxJsonDepth + 1, '['), region), "256 levels");
}

TEST(Pickle, ReadsNumbersWithTheirSigns) {
  const std::string bytes =
      "(J" + le(-2, 4) + "M\xff\xff\x8a\x05" + le(-(int64_t{1} << 35), 5) + "G\x3f\xf8" + le(0, 6) + "t.";
  const Pickle pickle(bytes);
  EXPECT_EQ(pickle.root().item(0).to_integer(), -2);
  EXPECT_EQ(pickle.root().item(1).to_integer(), 65535);
  EXPECT_EQ(pickle.root().item(2).to_integer(), -(int64_t{1} << 35));
  EXPECT_EQ(std::bit_cast<double>(pickle.root().item(3).integer), 1.5);
}

TEST(Pickle, RecordsACallAsData) {
  const Pickle pickle("cshop\nCart\n)R}\x8c\x01nK\x07sb.");
  EXPECT_EQ(pickle.root().kind, Pickled::Kind::kCall);
  EXPECT_EQ(pickle.root().module, "shop");
  EXPECT_EQ(pickle.find(pickle.root(), "n")->to_integer(), 7);
  EXPECT_EQ(pickle.find(pickle.root(), "m"), nullptr);
}

TEST(Pickle, SharesWhatItRemembers) {
  std::string doubling = "]\x94";
  for (int level = 0; level < 200; ++level) doubling += "h" + le(level, 1) + "\x86\x94";
  const Pickle pickle(doubling += '.');
  EXPECT_EQ(&pickle.root().item(0), &pickle.root().item(1));
}

TEST(Pickle, RefusesWhatIsMalformedOrPastALimit) {
  for (const char* bytes : {"", ".", "(.", "K", "h\x05.", "Nq\x09.", "NNt.", "}(Nu.", "X\xff\xff\xff\xff"}) {
    EXPECT_REFUSED(Pickle(bytes), "malformed") << bytes;
  }
  std::string repeated = "X" + le(1 << 20, 4) + std::string(1 << 20, 'k') + "\x94}";
  for (int count = 0; count < 9; ++count) repeated += "h" + le(0, 1) + "Ns";
  EXPECT_REFUSED(Pickle(repeated + "."), "the limit");
}

void locate_root(const std::string& pickle) {
  const std::string archive = pack({{"data.pkl", pickle}});
  const TorchSave saved({"inner", bytes_of(archive), std::ssize(archive)});
  StoredTensor tensor;
  saved.locate(saved.pickle().root(), "w", tensor);
}

TEST(TorchSave, EndsACycleOfWrappersAndRefusesAHugePickle) {
  EXPECT_REFUSED(locate_root("]\x94"
                             "ctorch._utils\n_rebuild_parameter\nh" +
                             le(0, 1) +
                             "R\x94"
                             "ah\x01."),
                 "wrapped 8 times");
  EXPECT_REFUSED(locate_root(std::string(kMaxPickleBytes + 1, 'N')), "data.pkl is over");
}

TEST(Zip, ChecksWhatItInflates) {
  const std::string archive = pack({{"zeros", std::string(1 << 20, '\0')}}, {"", true});
  const Zip zip(bytes_of(archive));
  ZipEntry entry = zip.entries()[0];
  EXPECT_EQ(entry.read().bytes.size(), 1 << 20);
  entry.crc ^= 1;
  EXPECT_REFUSED(entry.read(), "damaged");
  EXPECT_REFUSED(Zip(bytes_of(replaced(archive, le(1 << 20, 4) + le(5, 2), le(1 << 30, 4) + le(5, 2)))),
                 "1032 times");
}

TEST(Provenance, PrefersTheLastFrameOfTheUser) {
  const std::string inside =
      "  File \"C:\\env\\site-packages\\torch\\functional.py\", line 9, in f\n    g()\n";
  EXPECT_EQ(innermost_source("File \"a.py\", line 1, in f\n  File \"torch/b.py\", line 2, in g\n" + inside),
            "b.py:2");
  EXPECT_EQ(innermost_source(inside), "functional.py:9");
  EXPECT_EQ(innermost_source(""), "");
}

TEST(Provenance, DroppingOuterFramesKeepsTheSourceAndTheRestOfTheText) {
  const auto frame = [](const char* path) {
    return text(R"(  File \"{}\", line 7, in f\n    g(\"\\\\\", x)\n)", path);
  };
  const std::string users = frame("/home/a.py") + frame("/home/b.py");
  const std::string inside = frame("/site-packages/torch/c.py");
  const auto json_of = [](const std::string& trace) {
    return R"({"a": "\"stack_trace\": \"", "stack_trace": ")" + trace + R"(", "b": 1})";
  };
  const std::string plain = R"(  File \"a.py\", line 1\n  File \"b.py\", line 2\n)";
  EXPECT_EQ(without_outer_frames(json_of(plain + inside)), json_of(R"(  File \"b.py\", line 2\n)" + inside));
  const std::string traces[] = {users, inside + users + inside, inside + inside, "",
                                users + frame(R"(C:\\site-packages\\torch\\d.py)")};
  for (const std::string& trace : traces) {
    Region region;
    const Json& whole = parse_json(json_of(trace), region);
    const Json& shortened = parse_json(without_outer_frames(json_of(trace)), region);
    EXPECT_EQ(innermost_source(shortened.at("stack_trace").text()),
              innermost_source(whole.at("stack_trace").text()));
    EXPECT_EQ(shortened.at("a").text(), whole.at("a").text());
    EXPECT_EQ(shortened.at("b").integer(), 1);
  }
}

TEST(Checksum, OfZerosIsKnownWithoutThem) {
  for (const size_t count : {0, 1, 2, 7, 4096, 786433})
    EXPECT_EQ(zip_checksum_of_zeros(static_cast<int64_t>(count)),
              zip_checksum(std::vector<std::byte>(count)));
}

}  // namespace
}  // namespace taper

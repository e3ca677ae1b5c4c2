#include <unistd.h>

#include <complex>
#include <cstdio>

#include "core/dtype.h"
#include "formats/npy.h"
#include "formats/safetensors.h"
#include "formats/support.h"

namespace taper {
namespace {

using testing::ElementsAre;

Tensor npy_of(const std::string& descr, const std::string& shape, const std::string& data, int version = 1) {
  const std::string header = "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
  return read_npy(
      bytes_of("\x93NUMPY" + le(version, 2) + le(header.size(), version == 1 ? 2 : 4) + header + data),
      "a.npy");
}

TEST(Npy, ReadsWhatNumPyWrote) {
  const Tensor fortran = read_npy(bytes_of(fixture("fortran.npy")), "");
  EXPECT_THAT(listed(fortran.strides()), ElementsAre(1, 2));
  EXPECT_THAT(elements<int32_t>(fortran), ElementsAre(0, 1, 2, 3, 4, 5));
  const Tensor bfloat = read_npy(bytes_of(fixture("bfloat16.npy")), "");
  EXPECT_EQ(bfloat.dtype(), DType::kBFloat16);
  EXPECT_EQ(static_cast<const uint16_t*>(bfloat.data())[1], 0x3F80);
}

TEST(Npy, ReadsEveryVersionDTypeAndRank) {
  for (const int version : {1, 2, 3}) {
    EXPECT_THAT(elements<int16_t>(npy_of("'<i2'", "(2,)", le(0x00020001, 4), version)), ElementsAre(1, 2));
  }
  const std::map<std::string, std::string> names = {
      {"'|b1'", "bool"},  {"'|u1'", "uint8"},   {"'|i1'", "int8"},    {"'<i4'", "int32"},
      {"'<i8'", "int64"}, {"'<f2'", "float16"}, {"'<f4'", "float32"}, {"'>f8'", "float64"}};
  for (const auto& [descr, name] : names) {
    const Tensor scalar = npy_of(descr, "()", le(0, 8));
    EXPECT_EQ(dtype_name(scalar.dtype()), name);
    EXPECT_TRUE(scalar.shape().empty());
  }
  EXPECT_THAT(listed(npy_of("'<f4'", "(3, 0)", "").shape()), ElementsAre(3, 0));
}

TEST(Npy, SwapsEachPartOfABigEndianComplexNumber) {
  const Tensor z = npy_of("'>c8'", "()", std::string("\x3f\x80\0\0\x40\0\0\0", 8));
  EXPECT_EQ(z.values<std::complex<float>>()[0], std::complex<float>(1, 2));
}

TEST(Npy, RefusesWithTheCause) {
  EXPECT_REFUSED(npy_of("'|O'", "(1,)", ""), "a.npy: it holds Python objects");
  for (const char* descr : {"'<c32'", "'<u8'", "''", "'|V2'", "[('a', '<f4')]"}) {
    EXPECT_REFUSED(npy_of(descr, "()", le(0, 8)), "taper lacks");
  }
  EXPECT_REFUSED(npy_of("'<f4'", "(3,)", le(0, 8)), "8 of 12 bytes");
  EXPECT_REFUSED(npy_of("'<f4'", "(-1, -2)", le(0, 8)), "[-1, -2]");
  EXPECT_REFUSED(npy_of("'<f4'", "(4294967296, 4294967296)", ""), "too large");
  EXPECT_REFUSED(npy_of("'<f4'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)", le(0, 4)), "16 dimensions");
  EXPECT_REFUSED(npy_of("'<f4'", "()", le(0, 4), 4), "version 4");
  EXPECT_REFUSED(read_npy(bytes_of(pack({{"a.npy", ""}})), ""), ".npz");
}

TEST(Safetensors, ReadsEveryDTypeThatTheLibraryWrote) {
  const std::vector<NamedTensor> tensors = read_safetensors(bytes_of(fixture("dtypes.safetensors")), "");
  ASSERT_EQ(tensors.size(), kDTypeCount - 1);  // the format lacks complex128
  for (const NamedTensor& named : tensors) {
    EXPECT_EQ(dtype_name(named.tensor.dtype()), named.name);
    EXPECT_THAT(listed(named.tensor.shape()), ElementsAre(1, 3));
    if (named.name == "float32") {
      EXPECT_THAT(elements<float>(named.tensor), ElementsAre(0, 1, 2));
    }
  }
}

TEST(Safetensors, ReadsBackWhatItWrote) {
  const std::string path = testing::TempDir() + "taper-round-trip-" + std::to_string(getpid());
  std::array<int64_t, 4> square = {1, 2, 3, 4};
  const std::vector<NamedTensor> tensors = {
      {"a\"\\\n{}é", Tensor::scalar(true)},
      {"none", {}},
      {"empty", Tensor::empty(DType::kFloat16, {0})},
      {"turned", Tensor::wrap(square.data(), DType::kInt64, {2, 2}, {1, 2})}};
  write_safetensors(path, tensors);
  EXPECT_REFUSED(write_safetensors(path, std::vector<NamedTensor>(2, tensors[0])), "used twice");
  std::map<std::string, Tensor> read;
  for (const NamedTensor& named : read_safetensors(MappedFile(path).bytes(), ""))
    read[named.name] = named.tensor;
  std::remove(path.c_str());
  ASSERT_EQ(read.size(), 3);
  EXPECT_THAT(elements<bool>(read.at(tensors[0].name)), ElementsAre(true));
  EXPECT_EQ(read.at("empty").numel(), 0);
  EXPECT_THAT(elements<int64_t>(read.at("turned")), ElementsAre(1, 3, 2, 4));
}

TEST(Safetensors, RefusesWithTheCause) {
  const std::string entry = R"("a":{"dtype":"I16","shape":[2],"data_offsets":[0,4]})";
  const auto read = [](const std::string& entries, size_t size = 4) {
    read_safetensors(bytes_of(le(entries.size() + 2, 8) + "{" + entries + "}" + std::string(size, '\0')),
                     "in");
  };
  EXPECT_REFUSED(read(replaced(entry, "I16", "U64")), "in: 'a' holds U64");
  EXPECT_REFUSED(read(replaced(entry, "[2]", "[1]")), "do not fit its shape");
  EXPECT_REFUSED(read(entry, 3), "truncated");
  EXPECT_REFUSED(read(entry + "," + replaced(entry, "\"a\"", "\"b\"")), "no room for the data of 'b'");
  EXPECT_REFUSED(read(entry + "," + entry, 8), "used twice");
  EXPECT_REFUSED(read_safetensors(bytes_of(fixture("fortran.npy")), ""), "not a safetensors file");
}

}  // namespace
}  // namespace taper

#include "core/text.h"

#include <gmock/gmock.h>

#include "core/fail.h"
#include "core/sizes/dims.h"

namespace taper {
namespace {

TEST(Text, PrintsEachKindOfArgument) {
  EXPECT_EQ(text("{} {} {}", INT64_MIN, 0.1, DType::kBFloat16), "-9223372036854775808 0.1 bfloat16");
  EXPECT_EQ(text("{}{}{}", "a", std::string("b"), std::string_view("cd", 1)), "abc");
  EXPECT_EQ(text("{} {}", Ints{2, 3}, Ints{}), "[2, 3] []");
  EXPECT_EQ(text("{}", -2.2250738585072014e-308), "-2.2250738585072014e-308");
}

TEST(Text, DoesNotLookForHolesInArguments) { EXPECT_EQ(text("{} {}", "{}", 1), "{} 1"); }

TEST(Text, SurvivesTooFewOrTooManyArguments) {
  EXPECT_EQ(text("{} and {}", 1), "1 and {}");
  EXPECT_EQ(text("{}", 1, 2), "1");
}

TEST(Fail, ThrowsAnErrorWithTheText) {
  EXPECT_THAT([] { fail("{} of {}", 1, "two"); }, testing::ThrowsMessage<Error>("1 of two"));
}

TEST(Fail, CheckedArithmeticRefusesOnlyOverflow) {
  EXPECT_EQ(checked_add(INT64_MAX - 1, 1), INT64_MAX);
  EXPECT_EQ(checked_mul(INT64_MIN / 2, 2), INT64_MIN);
  EXPECT_THROW(checked_add(INT64_MAX, 1), Error);
  EXPECT_THROW(checked_mul(INT64_MIN, -1), Error);
}

}  // namespace
}  // namespace taper

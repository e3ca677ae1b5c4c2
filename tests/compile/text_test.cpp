#include <gmock/gmock.h>

#include "compile/c_text.h"

namespace taper::compile {
namespace {

TEST(CText, NamesAreValidAndDistinct) {
  Identifiers names;
  EXPECT_EQ(names.take("ids"), "ids");
  EXPECT_EQ(names.take("ids"), "ids_");
  EXPECT_EQ(names.take("default"), "default_");
  EXPECT_EQ(names.take("I"), "I_");
  EXPECT_EQ(names.take("int64_t"), "int64_t_");
  EXPECT_EQ(names.take("3d-net"), "n3d_net");
  EXPECT_EQ(names.take("a;\n#é"), "a_____");
}

TEST(CText, CannotLeaveACommentOrAString) {
  EXPECT_EQ(comment_text("a*/ b /*\n\\"), "a* / b / *__");
  EXPECT_EQ(string_literal("a\"1\\\n"), R"("a\0421\134\012")");
}

}  // namespace
}  // namespace taper::compile

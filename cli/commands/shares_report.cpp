#include "commands/shares_report.h"

#include "core/text.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

Row share_row(const std::string& bytes, const std::string& alone, const std::string& label) {
  const auto aligned = [](const std::string& digits) {
    return std::string(8 - std::min<size_t>(digits.size(), 8), ' ') + digits;
  };
  return {aligned(bytes), aligned(alone), label};
}

}  // namespace

void print_shares(std::span<const tailor::ByteShare> shares, int64_t bytes) {
  std::vector<Row> rows = {share_row("bytes", "alone", "for")};
  for (const tailor::ByteShare& share : shares)
    rows.push_back(
        share_row(text("{}", share.bytes), share.alone ? text("{}", *share.alone) : "", share.label));
  rows.push_back(share_row(text("{}", bytes), "", "in all"));
  print_table(rows);
}

}  // namespace taper::cli

// The table of `taper build --report` and `taper compile --report`.
#pragma once

#include <span>

#include "tailor/report.h"

namespace taper::cli {

void print_shares(std::span<const tailor::ByteShare> shares, int64_t bytes);

}  // namespace taper::cli

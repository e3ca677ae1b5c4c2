// Says what a file is when it is not an exported program, and how to make one.
#pragma once

#include "formats/zip.h"

namespace taper {

[[noreturn]] void fail_foreign_file(Bytes bytes);
[[noreturn]] void fail_foreign_archive(const Zip& zip);

}  // namespace taper

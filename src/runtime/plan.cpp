#include "runtime/plan.h"

namespace taper {

void append_text(std::string& out, const Origin& origin) {
  if (origin.target.empty()) return append(out, "an input or a weight");
  append(out, origin.source.empty() ? "{} (node {})" : "{} (node {}, {})", origin.target, origin.node,
         origin.source);
}

}  // namespace taper

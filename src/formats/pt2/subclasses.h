// How the reader of tensor subclasses gets into those builds, and only those, that have their operator.
#pragma once

#include "formats/pt2.h"
#include "graph/catalog.h"

namespace taper {

inline constexpr std::string_view kSubclassAccess = "export::access_subclass_inner_tensor";

// What that operator's `view` points to.
struct SubclassRules : ViewRules {
  Unwrapper* unwrap;
};

inline Unwrapper* unwrapper_in(const Catalog& catalog) {
  const Operator* const access = catalog.find_operator(kSubclassAccess);
  return access != nullptr ? static_cast<const SubclassRules*>(access->view)->unwrap : nullptr;
}

}  // namespace taper

// For code that defines operators of its own. Of the names that this header brings in, those in
// docs/adding-an-operator.md are promised, as source: compile a library for the taper that will load it.
#pragma once

#include "check/handler.h"
#include "grad/rule.h"
#include "graph/implement.h"
#include "graph/library.h"
#include "graph/rules.h"
#include "graph/sharding.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/sizes.h"

namespace taper {

// In the decomposition of an operator whose schema marks `argument` as written: its new content.
inline void mutate(Value argument, Value content) { Tracer::current().mutate(argument, content); }

// The built-in operators and the libraries', for LoadOptions::operators. It lasts as long as the process.
// A name that is defined twice is an Error.
Registry registry_with(std::span<const Library> libraries);

}  // namespace taper

// What `taper --library` looks for. Define it, outside any namespace, as
//   constexpr taper::Library taper_library = taper::library<kOperator, kKernel>();
extern "C" const taper::Library taper_library;  // NOLINT(readability-identifier-naming)

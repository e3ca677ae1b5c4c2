// Applies one operator to fake tensors, as the only node of a graph. It is what a FakeMode is made of.
#pragma once

#include <string>
#include <unordered_map>

#include "check/describe.h"
#include "check/handler_table.h"
#include "graph/catalog.h"
#include "taper/fake.h"

namespace taper {

class FakeCaller {
 public:
  // Both must outlive it. While it lives, it holds the thread's current Symbols.
  FakeCaller(const Catalog& catalog, const HandlerTable& handlers) : catalog_(catalog), handlers_(handlers) {}

  // `graph`, if there is one, gets the text of what the operator was decomposed into.
  std::vector<FakeTensor> call(std::string_view op, const std::vector<FakeArg>& args,
                               const FakeMode::Keywords& keywords, std::string* graph = nullptr);

  std::vector<std::string> assumptions();

 private:
  class Call;

  void require_innermost() const;
  SymInt size_of(const Size& size);
  FakeTensor hand_out(Arg value, Device device);

  const Catalog& catalog_;
  const HandlerTable& handlers_;
  Symbols symbols_;
  Describer describer_;
  std::unordered_map<std::string, SymInt> sizes_;  // by their text
};

}  // namespace taper

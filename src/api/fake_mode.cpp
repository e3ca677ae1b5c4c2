#include "api/registry.h"
#include "check/fake_caller.h"

namespace taper {

struct FakeMode::Impl {
  explicit Impl(Registry registry) : catalog(registry), handlers(registry), caller(catalog, handlers) {}

  Catalog catalog;
  HandlerTable handlers;
  FakeCaller caller;
};

FakeMode::FakeMode(Registry operators)
    : impl_(std::make_unique<Impl>(operators.empty() ? linked_registry() : operators)) {}

FakeMode::~FakeMode() = default;

std::vector<FakeTensor> FakeMode::call(std::string_view op, const std::vector<FakeArg>& args,
                                       const Keywords& keywords) {
  return impl_->caller.call(op, args, keywords);
}

std::vector<std::string> FakeMode::assumptions() const { return impl_->caller.assumptions(); }

}  // namespace taper

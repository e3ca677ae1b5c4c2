// Nothing depends on the order in which a registry lists its entries.
#include <random>

#include "api/registry.h"
#include "check/handler_table.h"
#include "graph/catalog.h"
#include "model_fixtures.h"

namespace taper {
namespace {

std::vector<const Entry*> shuffled_registry(unsigned seed) {
  std::vector<const Entry*> entries(linked_registry().begin(), linked_registry().end());
  std::shuffle(entries.begin(), entries.end(), std::mt19937(seed));
  return entries;
}

// For each operator in turn: its overloads, its rewrites and its handlers, in the order in which they are
// asked.
std::vector<const Entry*> order_of_asking(Registry registry) {
  const Catalog catalog(registry, {.int8 = true});
  const HandlerTable handlers(registry);
  std::vector<const Entry*> asked;
  for (const Entry* entry : linked_registry()) {
    if (entry->kind != Entry::Kind::kOperator) continue;
    const auto& op = static_cast<const Operator&>(*entry);
    for (const Operator* next = nullptr;
         (next = catalog.next_overload(op.name().substr(0, op.name().find('.')), next)) != nullptr;)
      asked.push_back(next);
    for (const Entry* next = nullptr; (next = catalog.next_entry(op, next)) != nullptr;) {
      if (next->is_rewrite()) asked.push_back(next);
    }
    for (const DTypeTraits& row : kDTypes) asked.push_back(catalog.implementation(op, row.dtype, row.dtype));
    for (const Handler* handler : handlers.handlers_of(op)) asked.push_back(handler);
  }
  return asked;
}

TEST(ShuffledRegistry, IsAskedInTheSameOrder) {
  for (unsigned seed = 0; seed < 3; ++seed)
    EXPECT_TRUE(order_of_asking(shuffled_registry(seed)) == order_of_asking(linked_registry()));
}

TEST(ShuffledRegistry, GivesTheSameBits) {
  unsigned seed = 0;
  for (const RunnableFixture& fixture : kRunnableFixtures) {
    const std::vector<const Entry*> entries = shuffled_registry(++seed);
    for (const bool int8 : {false, true}) {
      const auto bytes_from = [&](Registry registry) {
        Session session(Model::load(model_fixture(fixture.name), {"", registry, int8}));
        std::string bytes;
        for (const Tensor& output : session.run_named(fixture_tensors(fixture.name, "in_0"))) {
          const Tensor dense = output.defined() ? output.contiguous() : Tensor::of<float>({0}, {1});
          bytes.append(static_cast<const char*>(dense.data()), dense.numel() * element_size(dense.dtype()));
        }
        return bytes;
      };
      EXPECT_TRUE(bytes_from(entries) == bytes_from(linked_registry())) << fixture;
    }
  }
}

}  // namespace
}  // namespace taper

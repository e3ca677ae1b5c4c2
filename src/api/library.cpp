#include "taper/library.h"

#include <forward_list>
#include <mutex>

#include "api/registry.h"
#include "core/fork.h"

namespace taper {
namespace {

void require_no_duplicates(Registry registry) {
  Index seen;
  for (const Entry* entry : registry.subspan(linked_registry().size())) {
    if (entry->kind != Entry::Kind::kKernel) continue;
    const std::string kernel =
        text("{} for {}", entry->op->name(), entry->dtype ? dtype_name(*entry->dtype) : "any dtype");
    if (const int64_t place = seen.size(); seen.insert(kernel, place) != place)
      fail("the kernel of {} is defined twice", kernel);
  }
  for (const Entry* entry : registry) {
    if (entry->kind != Entry::Kind::kOperator) continue;
    const std::string_view name = static_cast<const Operator*>(entry)->name();
    if (const int64_t place = seen.size(); seen.insert(name, place) != place)
      fail("the operator {} is defined twice", name);
  }
}

}  // namespace

Registry registry_with(std::span<const Library> libraries) {
  std::vector<const Entry*> entries(linked_registry().begin(), linked_registry().end());
  for (const Library& library : libraries) {
    if (library.interface != kLibraryInterface)
      fail("a library was compiled for another version of taper: compile it again");
    entries.insert(entries.end(), library.entries.begin(), library.entries.end());
  }
  static std::mutex mutex;
  static auto& kept = *new std::forward_list<std::vector<const Entry*>>;
  const ForkSafeLock lock(mutex);
  const auto same = std::ranges::find(kept, entries);
  if (same != kept.end()) return *same;
  require_no_duplicates(entries);
  return kept.emplace_front(std::move(entries));
}

}  // namespace taper

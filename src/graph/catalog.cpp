#include "graph/catalog.h"

#include "graph/watcher.h"

namespace taper {

constinit thread_local Watcher* current_watcher = nullptr;

namespace {

std::string_view base_of(std::string_view name) { return name.substr(0, name.find('.')); }

std::string_view address_key(const Operator* const& op) {
  return {reinterpret_cast<const char*>(&op), sizeof(void*)};
}

}  // namespace

Catalog::Catalog(Registry registry) : registry_(registry), next_(registry.size(), Index::kAbsent) {
  for (int64_t at = 0; at < std::ssize(registry); ++at) {
    const Entry& entry = *registry[at];
    if (entry.kind == Entry::Kind::kUnselected) continue;
    const bool defines = entry.kind == Entry::Kind::kOperator;
    int64_t last = first_.insert(
        defines ? base_of(static_cast<const Operator&>(entry).name()) : address_key(entry.op), at);
    while (next_[last] != Index::kAbsent) last = next_[last];
    if (last != at) next_[last] = at;
  }
}

Catalog::~Catalog() = default;

const Entry* Catalog::next(std::string_view key, const Entry* last) const {
  int64_t at = first_.find(key);
  for (bool passed = last == nullptr; at != Index::kAbsent && !passed; at = next_[at]) {
    passed = registry_[at] == last;
  }
  return at == Index::kAbsent ? nullptr : registry_[at];
}

const Operator* Catalog::next_overload(std::string_view base_name, const Operator* last) const {
  const Entry* entry = next(base_name, last);
  return entry != nullptr && entry->kind == Entry::Kind::kOperator ? static_cast<const Operator*>(entry)
                                                                   : nullptr;
}

const Operator* Catalog::find_operator(std::string_view name) const {
  const Operator* op = nullptr;
  do {
    op = next_overload(base_of(name), op);
  } while (op != nullptr && op->name() != name);
  if (current_watcher != nullptr && op != nullptr) current_watcher->found(*op);
  return op;
}

const Entry* Catalog::next_entry(const Operator& op, const Entry* last) const {
  return next(address_key(&op), last);
}

const Entry* Catalog::find(Entry::Kind kind, const Operator& op, DType dtype, DType result,
                           const Entry* last) const {
  while ((last = next_entry(op, last)) != nullptr) {
    if (last->kind != kind || last->dtype.value_or(dtype) != dtype) continue;
    if (kind != Entry::Kind::kLoop || static_cast<const Loop*>(last)->result == result) break;
  }
  if (current_watcher != nullptr && last != nullptr) current_watcher->found(*last);
  return last;
}

const Entry* Catalog::implementation(const Operator& op, DType dtype, DType result) const {
  for (const Entry::Kind kind : {Entry::Kind::kPacking, Entry::Kind::kKernel, Entry::Kind::kLoop}) {
    if (const Entry* entry = find(kind, op, dtype, result)) return entry;
  }
  return nullptr;
}

}  // namespace taper

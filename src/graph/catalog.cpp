#include "graph/catalog.h"

#include "core/fail.h"
#include "graph/graph.h"
#include "graph/watcher.h"

namespace taper {

constinit thread_local Watcher* current_watcher = nullptr;

namespace {

std::string_view base_of(std::string_view name) { return name.substr(0, name.find('.')); }

std::string_view address_key(const Operator* const& op) {
  return {reinterpret_cast<const char*>(&op), sizeof(void*)};
}

std::string_view key_of(const Entry& entry) {
  if (entry.kind == Entry::Kind::kOperator) return base_of(static_cast<const Operator&>(entry).name());
  return entry.kind == Entry::Kind::kPass ? static_cast<const Pass&>(entry).name : address_key(entry.op);
}

bool is_enabled(const Entry& entry, Modes modes) {
  if (!entry.is_rewrite()) return entry.kind != Entry::Kind::kUnselected;
  const Rewrite::When when = static_cast<const Rewrite&>(entry).when;
  return when == Rewrite::When::kWithInt8 ? modes.int8 : when == Rewrite::When::kAlways || !modes.exact;
}

// For two entries with one key.
bool precedes(const Entry& a, const Entry& b) {
  if (a.kind != b.kind) return a.kind < b.kind;
  if (a.kind == Entry::Kind::kOperator)
    return static_cast<const Operator&>(a).name() < static_cast<const Operator&>(b).name();
  if (!a.is_rewrite()) return a.dtype && !b.dtype;
  const int priority = static_cast<const Rewrite&>(a).priority;
  const int other = static_cast<const Rewrite&>(b).priority;
  if (priority == other && (!a.dtype || !b.dtype || a.dtype == b.dtype))
    fail("two rewrites of {} have the priority {}", a.op->name(), priority);
  return priority != other ? priority > other : *a.dtype < *b.dtype;
}

}  // namespace

Catalog::Catalog(Registry registry, Modes modes)
    : modes_(modes), registry_(registry.begin(), registry.end()), next_(registry.size(), Index::kAbsent) {
  for (int64_t at = 0; at < std::ssize(registry); ++at) {
    if (!is_enabled(*registry[at], modes)) continue;
    // An insertion sort along the chain, whose new last link is `at`.
    bool placed = false;
    for (int64_t link = first_.insert(key_of(*registry[at]), at); link != at; link = next_[link]) {
      placed = placed || precedes(*registry_[at], *registry_[link]);
      if (placed) std::swap(registry_[at], registry_[link]);
      if (next_[link] == Index::kAbsent) next_[link] = at;
    }
  }
}

Catalog::~Catalog() = default;

int64_t Catalog::place_after(std::string_view key, const Entry* last) const {
  int64_t at = first_.find(key);
  for (bool passed = last == nullptr; at != Index::kAbsent && !passed; at = next_[at]) {
    passed = registry_[at] == last;
  }
  return at;
}

const Entry* Catalog::next(std::string_view key, const Entry* last) const {
  const int64_t at = place_after(key, last);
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

const Pass* Catalog::find_pass(std::string_view name) const {
  const Entry* const entry = next(name, nullptr);
  if (entry == nullptr || entry->kind != Entry::Kind::kPass) return nullptr;
  if (current_watcher != nullptr) current_watcher->found(*entry);
  return static_cast<const Pass*>(entry);
}

const Entry* Catalog::next_entry(const Operator& op, const Entry* last) const {
  return next(address_key(&op), last);
}

const Entry* Catalog::find(Entry::Kind kind, const Operator& op, DType dtype, DType result,
                           const Entry* last) const {
  for (int64_t at = place_after(address_key(&op), last); at != Index::kAbsent; at = next_[at]) {
    const Entry* const entry = registry_[at];
    if (entry->kind != kind || entry->dtype.value_or(dtype) != dtype) continue;
    if (kind == Entry::Kind::kLoop && static_cast<const Loop*>(entry)->result != result) continue;
    if (current_watcher != nullptr) current_watcher->found(*entry);
    return entry;
  }
  return nullptr;
}

const Entry* Catalog::find(Entry::Kind kind, const Node& node, const Entry* last) const {
  return find(kind, *node.op, node.dtype(), node.result_dtype(), last);
}

const Entry* Catalog::implementation(const Operator& op, DType dtype, DType result) const {
  for (const Entry::Kind kind : {Entry::Kind::kPacking, Entry::Kind::kKernel, Entry::Kind::kLoop}) {
    if (const Entry* entry = find(kind, op, dtype, result)) return entry;
  }
  return nullptr;
}

}  // namespace taper

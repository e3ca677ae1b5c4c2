#include "core/index.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace taper {

Index::Slot& Index::slot_of(std::string_view key, size_t hash) const {
  for (size_t at = hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.entry == nullptr || (slot.hash == hash && slot.entry->key == key)) return slot;
  }
}

int64_t Index::find(std::string_view key) const {
  if (size_ == 0) return kAbsent;
  const Entry* const entry = slot_of(key, std::hash<std::string_view>()(key)).entry;
  return entry != nullptr ? entry->value : kAbsent;
}

int64_t Index::insert(std::string_view key, int64_t value) {
  if (2 * size_ >= std::ssize(slots_)) {
    const std::span<Slot> larger = region_.array<Slot>(std::max<size_t>(2 * slots_.size(), 16));
    for (const Slot& slot : std::exchange(slots_, larger)) {
      if (slot.entry != nullptr) slot_of(slot.entry->key, slot.hash) = slot;
    }
  }
  const size_t hash = std::hash<std::string_view>()(key);
  Slot& slot = slot_of(key, hash);
  if (slot.entry == nullptr) {
    slot = {hash, &(region_.make<Entry>() = {region_.copy(key), value})};
    ++size_;
  }
  return slot.entry->value;
}

}  // namespace taper

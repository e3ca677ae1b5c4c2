#include "core/index.h"

namespace taper {

Index::Index() = default;
Index::~Index() = default;

int64_t Index::find(std::string_view key) const {
  const auto found = table_.find(key);
  return found == table_.end() ? kAbsent : found->second;
}

int64_t Index::insert(std::string_view key, int64_t value) {
  const int64_t stored = find(key);
  if (stored != kAbsent) return stored;
  table_.emplace(keys_.copy(key), value);
  return value;
}

}  // namespace taper

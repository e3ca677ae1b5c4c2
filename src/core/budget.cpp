#include "core/budget.h"

#include <utility>

#include "core/fail.h"
#include "core/platform.h"

namespace taper {
namespace {

constinit thread_local const std::shared_ptr<Budget>* current_budget = nullptr;

}  // namespace

Budget::Budget(int64_t max_bytes) : limit(max_bytes != 0 ? max_bytes : available_memory()) {
  if (limit < 0) fail("the memory limit cannot be {} bytes", limit);
}

BudgetScope::BudgetScope(const std::shared_ptr<Budget>& budget)
    : outer_(std::exchange(current_budget, &budget)) {}

BudgetScope::~BudgetScope() { current_budget = outer_; }

Charge::~Charge() {
  if (budget_ != nullptr) budget_->used -= bytes_;
}

void Charge::add(int64_t bytes) {
  if (budget_ == nullptr && current_budget != nullptr) budget_ = *current_budget;
  if (budget_ == nullptr) return;
  int64_t used = budget_->used;
  do {
    if (bytes > budget_->limit - used) {
      throw OutOfMemory(text(
          "out of memory: {} bytes are in use and {} more are needed, but the limit is {} (--max-memory)",
          used, bytes, budget_->limit));
    }
  } while (!budget_->used.compare_exchange_weak(used, used + bytes));
  bytes_ += bytes;
}

void Charge::swap(Charge& other) noexcept {
  budget_.swap(other.budget_);
  std::swap(bytes_, other.bytes_);
}

}  // namespace taper

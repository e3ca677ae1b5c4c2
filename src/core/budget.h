// Counts the memory that a model and its sessions hold, and refuses what would pass their limit.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace taper {

struct Budget {
  // A limit of 0 stands for available_memory().
  explicit Budget(int64_t max_bytes);

  const int64_t limit;
  std::atomic<int64_t> used = 0;
};

// While it lives, what this thread allocates as Memory or in a Region is charged to `budget`.
class BudgetScope {
 public:
  explicit BudgetScope(const std::shared_ptr<Budget>& budget);
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

 private:
  const std::shared_ptr<Budget>* outer_;
};

// Bytes taken from the budget that was current at the first add(), if one was, until this is destroyed.
class Charge {
 public:
  Charge() = default;
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge();

  void add(int64_t bytes);
  void swap(Charge& other) noexcept;

 private:
  std::shared_ptr<Budget> budget_;
  int64_t bytes_ = 0;
};

}  // namespace taper

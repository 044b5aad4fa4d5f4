// The memory that all histories together may take beyond their own shares.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace warpstep::checks {

struct MemoryBudget {
  std::uint64_t spare_bytes = std::uint64_t{8} << 20;
  /// What each history's overflow may list, beyond its share for each line.
  std::size_t most_spills = std::size_t{1} << 20;
};

/// One history's part of it.
class Loan {
 public:
  /// Without a budget, there is no limit.
  explicit Loan(MemoryBudget* budget) : budget_(budget) {}
  Loan(Loan&& other) noexcept { *this = std::move(other); }
  Loan& operator=(Loan&& other) noexcept {
    std::swap(budget_, other.budget_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Loan() { resize(0); }

  [[nodiscard]] bool is_taken() const { return bytes_ != 0; }
  /// Returns as much of `wanted` as is granted.
  std::uint64_t resize(std::uint64_t wanted) {
    if (budget_ == nullptr) return wanted;
    budget_->spare_bytes += bytes_;
    bytes_ = std::min(wanted, budget_->spare_bytes);
    budget_->spare_bytes -= bytes_;
    return bytes_;
  }

 private:
  MemoryBudget* budget_ = nullptr;
  std::uint64_t bytes_ = 0;
};

}  // namespace warpstep::checks

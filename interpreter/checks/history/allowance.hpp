// The memory that all histories together may take beyond their own shares.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace warpstep::checks {

struct Allowance {
  std::uint64_t spare_bytes = std::uint64_t{8} << 20;
};

/// One history's part of it.
class Loan {
 public:
  /// Without an allowance, there is no limit.
  explicit Loan(Allowance* allowance) : allowance_(allowance) {}
  Loan(Loan&& other) noexcept { *this = std::move(other); }
  Loan& operator=(Loan&& other) noexcept {
    std::swap(allowance_, other.allowance_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Loan() { resize(0); }

  [[nodiscard]] bool is_taken() const { return bytes_ != 0; }
  /// Returns as much of `wanted` as is granted.
  std::uint64_t resize(std::uint64_t wanted) {
    if (allowance_ == nullptr) return wanted;
    allowance_->spare_bytes += bytes_;
    bytes_ = std::min(wanted, allowance_->spare_bytes);
    allowance_->spare_bytes -= bytes_;
    return bytes_;
  }

 private:
  Allowance* allowance_ = nullptr;
  std::uint64_t bytes_ = 0;
};

}  // namespace warpstep::checks

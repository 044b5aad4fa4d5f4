// Roughly which bytes a batch has touched, in few enough ranges to compare with other batches'.
#pragma once

#include <array>
#include <cstdint>

namespace warpstep {

class Footprint {
 public:
  /// The host's addresses from `first` up to `end`.
  void add(std::uintptr_t first, std::uintptr_t end, bool is_written);

  [[nodiscard]] bool empty() const { return count_ == 0; }
  /// False only if the earlier one has written none of these bytes.
  [[nodiscard]] bool may_depend_on(const Footprint& earlier) const;

 private:
  struct Range {
    std::uintptr_t first = 0;
    std::uintptr_t end = 0;
    bool is_written = false;
  };

  std::array<Range, 8> ranges_;
  unsigned count_ = 0;
};

}  // namespace warpstep

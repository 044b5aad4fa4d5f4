// Follows undefined values into, within and out of tensor memory. Each instruction is followed as
// it is issued, by running it on memories whose bits say which of the real ones are undefined.
#pragma once

#include "interpreter/checks/analysis/code_sites.hpp"
#include "interpreter/checks/shadow/shared_regions.hpp"
#include "interpreter/checks/uninitialized/value_shadow.hpp"

namespace warpstep::checks {

class TensorValues {
 public:
  TensorValues(SharedRegions& shared, CodeSites& sites, ValueShadow& shadow);
  TensorValues(const TensorValues&) = delete;
  TensorValues& operator=(const TensorValues&) = delete;
  ~TensorValues();

  void begin_block(const Block& block);
  /// Returns whether it has tainted a register.
  bool on_tensor(const WarpContext& warp, const TensorEvent& event);

 private:
  struct Memory;

  Memory& memory_of(const Block& block);
  bool load(const WarpContext& warp, const TensorEvent& event);
  void store(const WarpContext& warp, const TensorEvent& event);
  void follow_task(const WarpContext& warp, const TensorEvent& event);
  /// The undefined bits of a line of shared memory. It sets `cause` if that is empty.
  std::array<std::uint8_t, 16> line_at(const Block& owner, Address address, const Blame& own,
                                       std::optional<Blame>& cause);

  SharedRegions& shared_;
  CodeSites& sites_;
  ValueShadow& shadow_;
  /// By slot; null until the block uses tensor memory.
  std::vector<std::unique_ptr<Memory>> memories_;
};

}  // namespace warpstep::checks

// Follows undefined values from memory through registers, and reports the uses that matter.
//
// A warp is traced only from the load that gives it one until no register holds any.
#pragma once

#include "interpreter/checks/uninitialized/async_copies.hpp"
#include "interpreter/checks/uninitialized/barrier_votes.hpp"
#include "interpreter/checks/uninitialized/byte_trial.hpp"
#include "interpreter/checks/uninitialized/propagator.hpp"
#include "interpreter/checks/uninitialized/tensor_values.hpp"
#include "interpreter/checks/uninitialized/value_places.hpp"

namespace warpstep::checks {

class ValueChecker {
 public:
  ValueChecker(Allocations& allocations, SharedRegions& shared, CodeSites& sites,
               Reporter& reporter, Bounds& bounds)
      : sites_(sites),
        reports_(allocations, shared, sites, reporter, bounds),
        byte_trial_(allocations, shared, blocks_),
        places_(allocations, shared, blocks_),
        tensors_(shared, sites, blocks_) {}

  /// `trace_bit` is that of the observer which passes the block's events on.
  void begin_block(const Block& block, TraceBit trace_bit);
  /// The lanes enter a function whose local variables take these bytes.
  void begin_frame(const WarpContext& warp, LaneMask lanes, Address address, std::uint64_t size);

  [[gnu::always_inline]] void on_touch(WarpContext& warp, const MemoryAccess& access,
                                       std::uint32_t site, const Touch& touch) {
    const bool is_plain = access.mode.agent == Agent::thread && !trace_bit_.is_set(*warp.warp);
    if (is_plain && touch.region == nullptr && access.mode.kind == AccessKind::load) {
      std::vector<LaneMask>& local = state_of(warp).local;
      if (local.size() >= warp.warp->local_stride &&
          TouchedBytes(touch, local.data(), nullptr).all_defined()) {
        return;
      }
    } else if (is_plain && touch.region != nullptr) {
      DefinedBytes& defined = touch.region->defined;
      if (defined.all()) return;
      if (access.mode.kind == AccessKind::store) return defined.define(touch.pattern);
    }
    follow_touch(warp, access, site, touch);
  }
  void on_async(const WarpContext& warp, const AsyncEvent& event) { copies_.on_async(warp, event); }
  void on_tensor(const WarpContext& warp, const TensorEvent& event) {
    if (tensors_.on_tensor(warp, event)) trace_bit_.set(*warp.warp);
  }
  void open_barrier(Block& block, unsigned barrier) {
    BlockValues& values = blocks_[block.slot];
    if (!values.votes.empty()) taint_vote_results(block, barrier, values, trace_bit_);
  }
  /// The lanes of the running shuffle read from lanes that take no part in it.
  void on_absent_source(WarpContext& warp, LaneMask lanes);
  void before_instruction(const WarpContext& warp, const Instruction& in);
  [[nodiscard]] bool needs_tracing(WarpRef warp) const;
  [[nodiscard]] ValuePlaces& places() { return places_; }

 private:
  WarpValues& state_of(const WarpContext& warp) {
    return blocks_[warp.block->slot].warps[warp.warp->index];
  }
  [[nodiscard]] TouchedBytes bytes_of(const WarpContext& warp, const MemoryAccess& access,
                                      const Touch& touch);
  void follow_touch(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                    const Touch& touch);
  void follow_regrouped(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                        const Touch& touch);
  void load(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
            const TouchedBytes& bytes, unsigned lane);
  void store(const WarpContext& warp, const MemoryAccess& access, const TouchedBytes& bytes,
             unsigned lane);
  void update(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
              const TouchedBytes& bytes, unsigned lane);
  /// Reports the undefined addresses and controls.
  void demand_sources(const WarpContext& warp, const InstructionInfo& info, LaneMask lanes);
  void follow_data(const WarpContext& warp, const Instruction& in, LaneMask lanes);
  void demand(const WarpContext& warp, Register reg, LaneMask lanes, std::string_view use);

  CodeSites& sites_;
  TraceBit trace_bit_;
  ValueReports reports_;
  Propagator propagator_;
  ValueShadow blocks_;
  ByteTrial byte_trial_;
  ValuePlaces places_;
  TensorValues tensors_;
  AsyncCopies copies_{blocks_, reports_};
};

}  // namespace warpstep::checks

// Follows undefined values from memory through registers, and reports the uses that matter.
//
// A warp is traced only from the load that gives it one until no register holds any.
#pragma once

#include "interpreter/checks/uninitialized/touched_bytes.hpp"
#include "interpreter/checks/uninitialized/value_reports.hpp"

namespace warpstep::checks {

class ValueChecker {
 public:
  ValueChecker(Allocations& allocations, SharedRegions& shared, CodeSites& sites,
               Reporter& reporter, Bounds& bounds)
      : sites_(sites), reports_(allocations, shared, reporter, bounds) {}

  /// `trace_bit` is that of the observer which passes the block's events on.
  void begin_block(const Block& block, TraceBit trace_bit);
  /// The lanes enter a function whose local variables take these bytes.
  void begin_frame(const WarpContext& warp, LaneMask lanes, Address address, std::uint64_t size);

  [[gnu::always_inline]] void on_touch(WarpContext& warp, const MemoryAccess& access,
                                       std::uint32_t site, const Touch& touch) {
    if (touch.region != nullptr && access.mode.agent == Agent::thread &&
        !trace_bit_.is_set(*warp.warp)) {
      DefinedBytes& defined = touch.region->defined;
      if (defined.all()) return;
      if (access.mode.kind == AccessKind::store) return defined.define(touch.footprint);
    }
    follow_touch(warp, access, site, touch);
  }
  /// The lanes of the running shuffle read from lanes that take no part in it.
  void on_absent_source(WarpContext& warp, LaneMask lanes);
  void before_instruction(const WarpContext& warp, const Instruction& in);
  [[nodiscard]] bool has_taint(WarpRef warp) const;

 private:
  struct WarpState {
    RegisterTaints registers;
    /// The data operands of the running store or atomic; empty if none is tainted.
    std::vector<Taint> stored;
    /// For each byte of local memory, the lanes in which it is defined.
    std::vector<LaneMask> local;
    Blames local_blames;
  };
  struct BlockState {
    std::vector<WarpState> warps;
    Blames shared_blames;
  };
  /// What the asynchronous copy that is landing has read, if some of it is undefined.
  struct CopySource {
    const Region* region = nullptr;
    KeptFootprint footprint;
  };

  WarpState& state_of(const WarpContext& warp) {
    return blocks_[warp.block->slot].warps[warp.warp->index];
  }
  [[nodiscard]] TouchedBytes bytes_of(const WarpContext& warp, const MemoryAccess& access,
                                      const Touch& touch);
  void follow_touch(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                    const Touch& touch);
  void follow_copy(const MemoryAccess& access, const Touch& touch);
  void load(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
            const TouchedBytes& bytes, unsigned lane);
  void store(const WarpContext& warp, const MemoryAccess& access, const TouchedBytes& bytes,
             unsigned lane);
  void update(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
              const TouchedBytes& bytes, unsigned lane);
  void demand(const WarpContext& warp, Register reg, LaneMask lanes, std::string_view use);

  CodeSites& sites_;
  TraceBit trace_bit_;
  ValueReports reports_;
  Propagator propagator_;
  std::vector<BlockState> blocks_;
  CopySource copy_source_;
};

}  // namespace warpstep::checks

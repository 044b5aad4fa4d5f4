// Spares the accesses to shared memory that repeat an earlier epoch their check.
//
// An epoch lasts from one barrier to the next. Where threads synchronise only as whole blocks and
// warps, its races and bounds depend on nothing but its own accesses, and most epochs make the same
// as in the last block or the last turn of a loop. The sequences that were clean are kept as a
// tree. A block follows that for as long as it can, and then enters in the histories what it has
// skipped. Where the addresses are fixed for the launch, the steps that came one after the other
// last time are foreseen, and the executor follows them by itself.
#pragma once

#include "interpreter/checks/races/race_checker.hpp"
#include "interpreter/checks/shadow/shared_regions.hpp"

namespace warpstep::checks {

class KnownEpochs {
 public:
  /// What is foreseen after a step, or with 0 after a barrier.
  struct Link : Foreseen {
    std::uint16_t step = 0;
  };

  /// One clean access.
  struct Step {
    /// What must be the same for another to repeat it. Times count from the barrier.
    struct Key {
      Address base = 0;
      std::uint32_t site = 0;
      LaneMask lanes = 0;
      std::uint32_t warp = 0;
      Time time = 0;
      Time warp_sync = 0;
      Time exchange = 0;

      friend bool operator==(const Key&, const Key&) = default;
    };

    Key key;
    /// In Tree::shapes.
    std::uint16_t shape = 0;
    /// Its first successor, the next alternative to it, and its predecessor; or 0.
    std::uint16_t child = 0;
    std::uint16_t sibling = 0;
    std::uint16_t parent = 0;
    /// As SharedRegions::at takes it.
    std::uint32_t region = 0;
    LaneMask idle_lanes = 0;
    std::uint64_t origin = 0;
    std::uint16_t size = 0;
    AccessKind kind = AccessKind::load;
    bool is_consecutive = false;
    /// How many steps of the epoch lead up to it, and itself.
    std::uint16_t depth = 0;
    /// The latest of those that is a store, or 0.
    std::uint16_t last_store = 0;
    Link link;
  };

  KnownEpochs(CodeSites& sites, SharedRegions& shared, ThreadOrder& threads, RaceChecker& races)
      : sites_(sites), shared_(shared), threads_(threads), races_(races) {}

  /// Unless it `may_skip`, nothing of the block is skipped or noted.
  void begin_block(const Grid& grid, const Block& block, bool may_skip);

  /// Before anything synchronises, and before a block begins.
  void end_run() {
    if (foresight_.next == &kNothingForeseen) return;
    const auto* reached =
        static_cast<const Link*>(std::exchange(foresight_.next, &kNothingForeseen));
    Cursor& cursor = cursors_[foreseen_slot_];
    Tree& tree = *cursor.tree;
    tree.skipped += tree.steps[reached->step].depth - tree.steps[cursor.step].depth;
    if (tree.steps[reached->step].last_store > cursor.step) define_stored(cursor, reached->step);
    cursor.step = reached->step;
  }
  /// Once the order of threads has heard that a barrier has opened.
  void after_barrier(WarpContext& warp);

  /// For each access to shared memory. Null unless it is known to be in bounds and to race with
  /// nothing; it must then be checked as usual.
  [[nodiscard, gnu::always_inline]] const Step* skip(WarpContext& warp,
                                                     const MemoryAccess& access) {
    end_run();
    Cursor& cursor = cursors_[warp.block->slot];
    wants_note_ = false;
    if (cursor.epoch != threads_.shared_epoch(warp.block->slot)) begin_epoch(warp, cursor);
    if (cursor.mode == Mode::checking) return nullptr;
    Tree& tree = *cursor.tree;
    if (cursor.mode == Mode::skipping && is_plain(access)) {
      Step::Key key;
      const bool has_key = find_key(warp, access, key);
      for (std::uint16_t at = has_key ? tree.first_after(cursor.step, key) : 0; at != 0;) {
        Step& step = tree.steps[at];
        if (step.key == key && tree.has_shape(step, access) &&
            shared_.at(warp.block->slot, step.region).collisions.empty()) {
          cursor.step = at;
          ++tree.skipped;
          if (key.time == 1) foresee(warp, access, cursor, step);
          return &step;
        }
        at = step.sibling;
      }
    }
    stop_skipping(warp, access, cursor);
    return nullptr;
  }
  /// What an access that was skipped touches.
  [[nodiscard]] Touch touch_of(const WarpContext& warp, const Step& step);

  /// Whether to call note() if the access that was not skipped turns out to be clean.
  [[nodiscard]] bool wants_note() const { return wants_note_; }
  void note(const WarpContext& warp, const MemoryAccess& access, const Touch& touch);

 private:
  enum class Mode : std::uint8_t { skipping, noting, checking };

  struct Tree {
    // What the steps hold for.
    const Program* program = nullptr;
    Dim3 block;
    std::uint32_t dynamic_bytes = 0;

    /// The first stands for the start of an epoch.
    std::vector<Step> steps = std::vector<Step>(1);
    /// By a hash of the barrier.
    std::array<Link, 64> openings{};
    /// The launch that all links hold for.
    WorkId linked_for = 0;
    std::vector<Lanes<std::uint32_t>> shapes;
    /// The first steps of epochs, by their sites.
    std::array<std::uint16_t, 64> roots{};
    /// How many steps have been skipped, and how many of those had to be made up for.
    std::uint64_t skipped = 0;
    std::uint64_t made_up = 0;

    [[nodiscard]] std::uint16_t first_after(std::uint16_t step, const Step::Key& key) const {
      return step != 0 ? steps[step].child : roots[key.site % roots.size()];
    }
    [[nodiscard, gnu::always_inline]] bool has_shape(const Step& step,
                                                     const MemoryAccess& access) const {
      if (step.is_consecutive || access.is_consecutive)
        return step.is_consecutive == access.is_consecutive;
      EightWords strays = {};
#pragma GCC unroll 4
      for (unsigned lane = 0; lane < kWarpSize; lane += 8)
        strays |= *eight_at(access.offsets + lane) ^ *eight_at(&shapes[step.shape][lane]);
      return is_zero(strays, PortableRows{});
    }
  };
  /// Where a resident block is.
  struct Cursor {
    /// Null if it may skip nothing.
    std::shared_ptr<Tree> tree;
    std::uint64_t epoch = 0;
    std::uint16_t step = 0;
    Mode mode = Mode::checking;
    /// Of the barrier that began the epoch, if that is known.
    Link* opening = nullptr;
    /// RaceChecker::conflict_count() when the block began. Only a conflict leaves a collision.
    std::uint64_t conflict_count = 0;
  };
  /// For a step that has been skipped, before which nothing has synchronised since the barrier.
  void foresee(WarpContext& warp, const MemoryAccess& access, const Cursor& cursor, Step& step);
  /// For the foreseen stores between the cursor and that step. Their warps were not traced, so what
  /// they stored has a value.
  void define_stored(const Cursor& cursor, std::uint16_t reached);
  [[nodiscard]] static AccessPattern pattern_of(const Tree& tree, const Step& step);
  /// False if the block may follow no links.
  bool begin_run(WarpContext& warp, const Cursor& cursor, const Link& link);

  [[nodiscard]] static bool is_plain(const MemoryAccess& access) {
    return access.mode.order == Order::weak && access.mode.agent == Agent::thread;
  }
  /// False if some lanes know more than the others.
  [[nodiscard, gnu::always_inline]] bool find_key(const WarpContext& warp,
                                                  const MemoryAccess& access, Step::Key& key) {
    ClockedAccess now;
    threads_.locate(warp, now);
    const Time barrier = now.syncs.block;
    key = {.base = access.base,
           .site = sites_.id_at(warp),
           .lanes = access.lanes,
           .warp = now.access.warp,
           .time = now.access.time - barrier,
           .warp_sync = std::max(now.syncs.warp, barrier) - barrier,
           .exchange = std::max(now.syncs.exchange, barrier) - barrier};
    return now.lanes == nullptr;
  }
  void begin_epoch(const WarpContext& warp, Cursor& cursor);
  void stop_skipping(const WarpContext& warp, const MemoryAccess& access, Cursor& cursor);
  void make_up(const WarpContext& warp, const MemoryAccess& access, const Cursor& cursor);

  CodeSites& sites_;
  SharedRegions& shared_;
  ThreadOrder& threads_;
  RaceChecker& races_;
  /// By slot.
  std::vector<Cursor> cursors_;
  std::shared_ptr<Tree> latest_;
  /// The links that the executor has followed, of which that block's cursor has yet to hear.
  Foresight foresight_;
  std::uint32_t foreseen_slot_ = 0;
  bool wants_note_ = false;
  /// RaceChecker::conflict_count() before the access that is to be noted.
  std::uint64_t conflict_count_ = 0;
  std::vector<const Step*> path_;
};

}  // namespace warpstep::checks

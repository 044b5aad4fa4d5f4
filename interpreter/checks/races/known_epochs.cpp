#include "interpreter/checks/races/known_epochs.hpp"

namespace warpstep::checks {
namespace {

constexpr std::size_t kMostSteps = 4096;
/// Addresses that depend on data would fill the tree with steps that never come again.
constexpr unsigned kMostAlternatives = 8;
/// So many of the latest shapes are searched for one that is the same.
constexpr std::size_t kRecentShapes = 32;

}  // namespace

void KnownEpochs::begin_block(const Grid& grid, const Block& block, bool may_skip) {
  if (block.slot >= cursors_.size()) cursors_.resize(block.slot + 1);
  cursors_[block.slot].conflict_count = races_.conflict_count();
  std::shared_ptr<Tree>& tree = cursors_[block.slot].tree;
  const Launch& launch = grid.launch();
  const bool has_shared = !grid.program->shared_variables.empty();
  if (!may_skip || !has_shared || sites_.facts(grid).fine_grained || block.cluster.size() > 1)
    return tree.reset();
  if (!latest_ || latest_->program != grid.program.get() || latest_->block != launch.block ||
      latest_->dynamic_bytes != launch.dynamic_shared_bytes) {
    latest_ =
        std::make_shared<Tree>(Tree{grid.program.get(), launch.block, launch.dynamic_shared_bytes});
  }
  if (tree != latest_) tree = latest_;
}

void KnownEpochs::begin_epoch(const WarpContext& warp, Cursor& cursor) {
  cursor.epoch = threads_.shared_epoch(warp.block->slot);
  cursor.step = 0;
  cursor.opening = nullptr;
  const bool pays = cursor.tree && cursor.tree->made_up <= cursor.tree->skipped / 2 + kMostSteps;
  cursor.mode = pays ? Mode::skipping : Mode::checking;
}

bool KnownEpochs::begin_run(WarpContext& warp, const Cursor& cursor, const Link& link) {
  if (!warp.may_run_on || cursor.conflict_count != races_.conflict_count()) return false;
  Tree& tree = *cursor.tree;
  if (std::exchange(tree.linked_for, warp.grid->id) != warp.grid->id) {
    for (Step& step : tree.steps) step.link.instruction = nullptr;
    tree.openings = {};
  }
  foresight_.next = &link;
  foreseen_slot_ = warp.block->slot;
  warp.foresight = &foresight_;
  return true;
}

void KnownEpochs::after_barrier(WarpContext& warp) {
  Cursor& cursor = cursors_[warp.block->slot];
  if (!cursor.tree || cursor.epoch == threads_.shared_epoch(warp.block->slot)) return;
  begin_epoch(warp, cursor);
  if (cursor.mode != Mode::skipping) return;
  auto& openings = cursor.tree->openings;
  cursor.opening = &openings[warp.grid->program->index_of(*warp.current) % openings.size()];
  begin_run(warp, cursor, *cursor.opening);
}

void KnownEpochs::foresee(WarpContext& warp, const MemoryAccess& access, const Cursor& cursor,
                          Step& step) {
  Link* before = step.parent != 0 ? &cursor.tree->steps[step.parent].link : cursor.opening;
  if (!begin_run(warp, cursor, step.link) || before == nullptr || !access.is_fixed ||
      warp.warp->paths.back().depth != 0) {
    return;
  }
  static constexpr std::uint64_t kNoDoubts = 0;
  const std::uint64_t& doubts =
      step.kind == AccessKind::store
          ? kNoDoubts
          : shared_.at(warp.block->slot, step.region).defined.undefined_count();
  static_cast<Foreseen&>(*before) = {warp.current, warp.registers, access.lanes, &doubts,
                                     &step.link};
}

void KnownEpochs::define_stored(const Cursor& cursor, std::uint16_t reached) {
  const Tree& tree = *cursor.tree;
  // A step comes after its predecessors in the tree too.
  for (std::uint16_t at = tree.steps[reached].last_store; at > cursor.step;) {
    const Step& step = tree.steps[at];
    DefinedBytes& defined = shared_.at(foreseen_slot_, step.region).defined;
    if (!defined.all()) defined.define(pattern_of(tree, step));
    at = tree.steps[step.parent].last_store;
  }
}

AccessPattern KnownEpochs::pattern_of(const Tree& tree, const Step& step) {
  return {.offsets =
              step.is_consecutive ? consecutive_offsets(step.size) : tree.shapes[step.shape].data(),
          .origin = step.origin,
          .lanes = step.key.lanes,
          .size = step.size,
          .alignment_bits = step.size,
          .is_consecutive = step.is_consecutive};
}

Touch KnownEpochs::touch_of(const WarpContext& warp, const Step& step) {
  return {.region = &shared_.at(warp.block->slot, step.region),
          .pattern = pattern_of(*cursors_[warp.block->slot].tree, step)};
}

void KnownEpochs::stop_skipping(const WarpContext& warp, const MemoryAccess& access,
                                Cursor& cursor) {
  if (cursor.mode == Mode::skipping && cursor.step != 0) make_up(warp, access, cursor);
  // Until the access has been noted.
  cursor.mode = Mode::checking;
  wants_note_ = is_plain(access) && cursor.tree->steps.size() < kMostSteps;
  conflict_count_ = races_.conflict_count();
}

void KnownEpochs::make_up(const WarpContext& warp, const MemoryAccess& access,
                          const Cursor& cursor) {
  Tree& tree = *cursor.tree;
  path_.clear();
  for (std::uint16_t at = cursor.step; at != 0; at = tree.steps[at].parent)
    path_.push_back(&tree.steps[at]);
  tree.made_up += path_.size();

  ClockedAccess clocked;
  threads_.locate(warp, clocked);
  clocked.lanes = nullptr;
  const Time barrier = clocked.syncs.block;
  for (auto step = path_.rbegin(); step != path_.rend(); ++step) {
    const Step::Key& key = (*step)->key;
    clocked.access.site = clocked.instruction = key.site;
    clocked.access.time = barrier + key.time;
    clocked.access.warp = static_cast<std::uint8_t>(key.warp);
    clocked.access.kind = (*step)->kind;
    clocked.syncs = {barrier, barrier + key.warp_sync, barrier + key.exchange};
    clocked.idle_lanes = (*step)->idle_lanes;
    Touch touch = touch_of(warp, **step);
    races_.enter_skipped(warp, access, clocked, touch);
  }
}

void KnownEpochs::note(const WarpContext& warp, const MemoryAccess& access, const Touch& touch) {
  Cursor& cursor = cursors_[warp.block->slot];
  Tree& tree = *cursor.tree;
  const ClockedAccess& clocked = races_.clocked();
  Step step{.parent = cursor.step,
            .region = static_cast<std::uint32_t>(touch.region - &shared_.at(warp.block->slot, 0)),
            .idle_lanes = clocked.idle_lanes,
            .origin = touch.pattern.origin,
            .size = access.mode.size,
            .kind = access.mode.kind,
            .is_consecutive = access.is_consecutive};
  if (races_.conflict_count() != conflict_count_ || clocked.access.via != Via::generic ||
      !find_key(warp, access, step.key)) {
    return;
  }
  step.sibling = tree.first_after(cursor.step, step.key);
  unsigned alternatives = 0;
  for (std::uint16_t at = step.sibling; at != 0; at = tree.steps[at].sibling) ++alternatives;
  if (alternatives >= kMostAlternatives) return;

  if (!step.is_consecutive) {
    const std::size_t count = tree.shapes.size();
    step.shape = static_cast<std::uint16_t>(count - std::min(count, kRecentShapes));
    while (step.shape != count && !tree.has_shape(step, access)) ++step.shape;
    if (step.shape == count)
      std::copy_n(access.offsets, kWarpSize, tree.shapes.emplace_back().begin());
  }
  cursor.step = static_cast<std::uint16_t>(tree.steps.size());
  cursor.mode = Mode::noting;
  step.link.step = cursor.step;
  step.last_store =
      step.kind == AccessKind::store ? cursor.step : tree.steps[step.parent].last_store;
  step.depth = tree.steps[step.parent].depth + 1;
  (step.parent != 0 ? tree.steps[step.parent].child
                    : tree.roots[step.key.site % tree.roots.size()]) = cursor.step;
  // Links point at the steps.
  if (tree.steps.size() == tree.steps.capacity()) tree.linked_for = 0;
  tree.steps.push_back(step);
}

}  // namespace warpstep::checks

#include "interpreter/checks/blocking/loop_proof.hpp"

#include <utility>

#include "interpreter/device/device.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::checks {
namespace {

using ptx::Space;

constexpr std::uint32_t kNoBlock = ~std::uint32_t{0};
/// The first may have begun before the marks were complete.
constexpr unsigned kSteadyTurns = 2;
constexpr std::size_t kMostWords = std::size_t{1} << 20;

bool same_paths(const std::vector<Path>& a, const std::vector<Path>& b) {
  // The top entry's `next` is out of date while the warp runs.
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](const Path& x, const Path& y) {
    return (&x == &a.back() || x.next == y.next) && x.lanes == y.lanes && x.depth == y.depth &&
           x.wait == y.wait && x.reconvergence == y.reconvergence;
  });
}

void mark_local(std::vector<LaneMask>& local, Span span, LaneMask lanes, bool varies) {
  if (local.size() < span.end) local.resize(span.end);
  for (std::uint64_t at = span.begin; at < span.end; ++at) {
    local[at] = varies ? local[at] | lanes : local[at] & ~lanes;
  }
}

}  // namespace

LaneMask LoopProof::Marks::of(Register reg) const {
  const auto found = registers.find(reg.slot);
  return found == registers.end() ? 0 : found->second;
}

bool LoopProof::Marks::include(const Marks& other) {
  LaneMask added = 0;
  const auto add = [&](LaneMask& mine, LaneMask theirs) {
    added |= theirs & ~mine;
    mine |= theirs;
  };
  for (const auto& [slot, lanes] : other.registers) add(registers[slot], lanes);
  local.resize(std::max(local.size(), other.local.size()));
  for (std::size_t at = 0; at < other.local.size(); ++at) add(local[at], other.local[at]);
  return added != 0;
}

LoopProof::LoopProof(Device& device, CodeSites& sites, TraceBit trace_bit,
                     std::uint64_t longest_turn)
    : device_(device), sites_(sites), trace_bit_(trace_bit), longest_turn_(longest_turn) {
  for (Block& block : device.blocks()) {
    for (const unsigned index : EachLane{block.grid != 0 ? block.live_warps : 0}) {
      loops_[{block.slot, index}] = {.grid = block.grid, .block = block.index};
      trace_bit_.set(block.warps[index]);
    }
  }
}

LoopProof::~LoopProof() {
  for (Block& block : device_.blocks()) {
    for (Warp& warp : block.warps) trace_bit_.clear(warp);
  }
}

LoopProof::Loop* LoopProof::loop_of(const WarpContext& warp) {
  const auto found = loops_.find({warp.block->slot, warp.warp->index});
  failed_ |= found == loops_.end() || found->second.grid != warp.grid->id ||
             found->second.block != warp.block->index;
  return failed_ ? nullptr : &found->second;
}

const Poll* LoopProof::poll_of(WarpRef warp, unsigned lane) const {
  const auto found = loops_.find({warp.block, warp.warp});
  const bool has_polled = found != loops_.end() && found->second.polls[lane].site != 0;
  return has_polled ? &found->second.polls[lane] : nullptr;
}

LaneMask LoopProof::leave_conditionals(Loop& loop, const WarpContext& warp, const Instruction& in) {
  const unsigned depth = warp.warp->paths.back().depth;
  LaneMask inside = 0;
  for (Straying& straying : loop.straying) {
    const LaneMask lanes = straying.lanes & warp.active;
    if (lanes != 0 &&
        (depth < straying.depth || (depth == straying.depth && &in == straying.meeting))) {
      for (const Register reg : straying.conditional->registers)
        loop.marks.registers[reg.slot] |= lanes;
      for (const Span span : straying.conditional->locals)
        mark_local(loop.marks.local, span, lanes, true);
      straying.lanes &= ~lanes;
    }
    inside |= straying.lanes;
  }
  std::erase_if(loop.straying, [](const Straying& straying) { return straying.lanes == 0; });
  return inside & warp.active;
}

bool LoopProof::completes_turn(const Loop& loop, const WarpContext& warp,
                               const Instruction& in) const {
  if (&in != loop.anchor.at || !same_paths(warp.warp->paths, loop.anchor.paths)) return false;
  // Under independent scheduling, every lane that does not wait gets its turn in the end.
  LaneMask due = loop.ran;
  if (device_.options().schedule.simt == Simt::independent) {
    LaneMask waiting = 0;
    for (const Path& path : warp.warp->paths) waiting |= path.wait != Wait::none ? path.lanes : 0;
    due |= warp.warp->live & ~waiting;
  }
  return (due & ~loop.ran_freely) == 0;
}

void LoopProof::mark_changes(Loop& loop, const Warp& warp) {
  const Warp& before = loop.anchor.values;
  for (const auto& [slot, width] : loop.written) {
    for (const unsigned lane : EachLane{warp.live}) {
      if (warp.get({slot, width}, lane) != before.get({slot, width}, lane)) {
        loop.marks.registers[slot] |= lane_bit(lane);
      }
    }
  }
  for (std::size_t at = 0; at < warp.local.size(); ++at) {
    if (before.local.size() == warp.local.size() && before.local[at] == warp.local[at]) continue;
    const std::uint64_t address = at % warp.local_stride;
    mark_local(loop.marks.local, {address, address + 1}, lane_bit(at / warp.local_stride), true);
  }
}

void LoopProof::count_turn(Loop& loop, const WarpContext& warp, const Instruction& in) {
  Anchor& anchor = loop.anchor;
  if (completes_turn(loop, warp, in)) {
    mark_changes(loop, *warp.warp);
    if (anchor.marks.include(loop.marks)) ++version_;
    loop.marks = anchor.marks;
    loop.steady_turns =
        std::exchange(loop.version, version_) == version_ ? loop.steady_turns + 1 : 0;
  } else if (anchor.at == nullptr || ++loop.steps > loop.patience) {
    // The anchor was no part of the loop, or the loop is longer than was thought.
    failed_ |= loop.patience > longest_turn_;
    loop.patience *= 2;
    loop.steady_turns = 0;
    anchor.at = &in;
    anchor.paths = warp.warp->paths;
    anchor.marks = loop.marks;
  } else {
    return;
  }
  anchor.values.registers = warp.warp->registers;
  anchor.values.local = warp.warp->local;
  loop.ran = loop.ran_freely = 0;
  loop.steps = 0;
}

void LoopProof::enter_conditional(Loop& loop, const WarpContext& warp, const Instruction& in,
                                  LaneMask lanes) {
  const std::uint32_t site = sites_.id_at(warp);
  const auto [entry, is_new] = conditionals_.try_emplace(site);
  if (is_new) entry->second = conditional_code_of(sites_, *warp.grid, site);
  failed_ |= !entry->second;
  if (failed_) return;
  loop.straying.push_back(
      {lanes, in.info->reconvergence, warp.warp->paths.back().depth, &*entry->second});
}

void LoopProof::before_instruction(const WarpContext& warp, const Instruction& in) {
  Loop* loop = loop_of(warp);
  if (loop == nullptr) return;
  const LaneMask straying = leave_conditionals(*loop, warp, in);
  count_turn(*loop, warp, in);
  loop->ran |= warp.active;
  loop->ran_freely |= warp.active & ~straying;

  const InstructionInfo& info = *in.info;
  const LaneMask doubtful = info.guard ? loop->marks.of(*info.guard) & warp.active : 0;
  LaneMask lanes = warp.active;
  if (info.guard) lanes &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? kAllLanes : 0);
  lanes |= doubtful;
  LaneMask address = doubtful;
  LaneMask varying = doubtful;
  for (std::size_t index = 0; index < info.sources().size(); ++index) {
    const LaneMask marked = loop->marks.of(info.sources()[index]) & lanes;
    varying |= marked;
    if (index < info.effects.address_count) address |= marked;
  }

  const Effects& effects = info.effects;
  const bool writes = effects.writes_memory() && !effects.changes_device;
  if (writes && lanes != 0) seen_writers_.insert(&in);
  failed_ |= ((writes || effects.control == Control::call ? address : 0) & ~straying) != 0 ||
             (effects.changes_device && varying != 0) || (effects.ends_lanes() && lanes != 0);
  if (effects.is_branch() && (varying & ~straying) != 0) {
    enter_conditional(*loop, warp, in, varying & ~straying);
  }
  varying |= straying;
  if (effects.inputs == Inputs::clock || (effects.crosses_lanes() && varying != 0)) varying = lanes;
  loop->stores_varying = varying;
  for (const Register reg : info.results()) {
    LaneMask& marked = loop->marks.registers[reg.slot];
    marked = (marked & ~lanes) | varying;
    loop->written[reg.slot] = reg.width;
  }
}

bool LoopProof::varies(const MemoryAccess& access, Address address, bool becomes_varying,
                       Poll& poll) {
  const bool is_shared = access.mode.space == Space::shared;
  std::uint32_t value = 0;
  if (is_shared) {
    const SharedBytes& shared = device_.blocks()[access.block].shared;
    if (address + sizeof value > shared.size()) return true;
    std::memcpy(&value, &shared[address], sizeof value);
  } else {
    // Anything but plain device memory may be written by the host or by another process.
    const std::byte* bytes = device_.memory().bytes_at(address, sizeof value);
    if (bytes == nullptr || !is_in_device_arena(address) || device_.memory().is_shared(address)) {
      return true;
    }
    std::memcpy(&value, bytes, sizeof value);
  }
  Word& word =
      words_.try_emplace({is_shared ? access.block : kNoBlock, address}, Word{value}).first->second;
  failed_ |= words_.size() > kMostWords;
  if (!word.varies && (becomes_varying || word.value != value)) {
    word.varies = true;
    ++version_;
  }
  if (address <= poll.address) poll.word = value;
  return word.varies;
}

void LoopProof::on_access(const WarpContext& warp, const MemoryAccess& access) {
  const AccessMode& mode = access.mode;
  Loop* loop = mode.space != Space::param ? loop_of(warp) : nullptr;
  if (loop == nullptr) return;
  LaneMask varying = 0;
  for (const unsigned lane : EachLane{access.lanes}) {
    const Address address = access.address(lane);
    const bool spoils = mode.kind != AccessKind::load && has_lane(loop->stores_varying, lane);
    if (mode.space == Space::local) {
      std::vector<LaneMask>& local = loop->marks.local;
      const Span span{address, std::min<Address>(address + mode.size, warp.warp->local_stride)};
      if (mode.kind == AccessKind::store) mark_local(local, span, lane_bit(lane), spoils);
      for (Address at = span.begin; at < std::min(span.end, local.size()); ++at) {
        varying |= local[at] & lane_bit(lane);
      }
      continue;
    }
    Poll poll{sites_.id_at(warp), mode, address};
    bool any_varies = false;
    for (Address at = address / 4 * 4; at < address + mode.size; at += 4) {
      any_varies |= varies(access, at, spoils, poll);
    }
    if (any_varies) varying |= lane_bit(lane);
    Poll& kept = loop->polls[lane];
    const bool outranks = mode.order != Order::weak || kept.mode.order == Order::weak;
    if (mode.kind != AccessKind::store && !any_varies && outranks) kept = poll;
  }
  const InstructionInfo& info = *warp.current->info;
  if (varying != 0 && info.effects.crosses_lanes()) varying = warp.active;
  for (const Register reg : info.results()) loop->marks.registers[reg.slot] |= varying;
}

LoopProof::Verdict LoopProof::conclude() {
  std::size_t live = 0;
  bool is_steady = true;
  for (const Block& block : device_.blocks()) {
    for (const unsigned index : EachLane{block.grid != 0 ? block.live_warps : 0}) {
      const auto found = loops_.find({block.slot, index});
      if (found == loops_.end() || !trace_bit_.is_set(block.warps[index])) return Verdict::failed;
      const Loop& loop = found->second;
      const bool is_blocked = loop.anchor.at == nullptr && !has_lane(block.ready_warps, index);
      is_steady &= is_blocked || (loop.version == version_ && loop.steady_turns >= kSteadyTurns);
      ++live;
    }
  }
  if (failed_ || live != loops_.size()) return Verdict::failed;
  if (!is_steady) return Verdict::open;
  // A warp that finished its turns early has not seen what the others wrote in theirs.
  if (confirming_ != version_) {
    confirming_ = ++version_;
    return Verdict::open;
  }
  for (const auto& [site, conditional] : conditionals_) {
    for (const Instruction* writer : conditional->writers) {
      if (!seen_writers_.contains(writer)) return Verdict::failed;
    }
  }
  return Verdict::endless;
}

}  // namespace warpstep::checks

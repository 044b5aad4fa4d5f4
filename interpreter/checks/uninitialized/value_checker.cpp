#include "interpreter/checks/uninitialized/value_checker.hpp"

#include <utility>

namespace warpstep::checks {
namespace {

using ptx::Space;

constexpr unsigned kWidestOperands = 32;

/// The bytes of each register, where a lane's registers share its bytes equally; else 0.
unsigned piece_size(const AccessMode& mode, std::size_t registers) {
  if (mode.size > kWidestOperands || registers == 0) return 0;
  const auto piece = static_cast<unsigned>(mode.size / registers);
  return piece <= sizeof(std::uint64_t) ? piece : 0;
}

bool is_lane_by_lane(UndefinedBits rule) {
  return rule >= UndefinedBits::transferred && rule <= UndefinedBits::accumulated;
}

/// A store that is meant for other threads. Scans publish a sum for each tile like that, and the
/// last tile's, which nobody reads, takes in the elements past the input's end.
bool is_message(const AccessMode& mode) {
  return mode.kind == AccessKind::store && mode.order >= Order::relaxed;
}

/// How a message ends for an undefined source in this role.
std::string_view use_of(const Effects& effects, Role role) {
  if (effects.control != Control::next) return "decides a branch";
  if (role == Role::address) return "decides an address";
  if (effects.sync == Sync::tensor) return "decides what is done in tensor memory";
  if (effects.regroups_bytes()) return "decides whether a product accumulates";
  return effects.sync != Sync::none ? "decides how threads synchronise"
                                    : "is passed to the runtime";
}

}  // namespace

TouchedBytes ValueChecker::bytes_of(const WarpContext& warp, const MemoryAccess& access,
                                    const Touch& touch) {
  if (access.mode.space == Space::global) return {touch, nullptr, nullptr};
  if (touch.region != nullptr) return {touch, nullptr, &blocks_[access.block].shared_blames};
  WarpValues& state = state_of(warp);
  if (state.local.size() < warp.warp->local_stride) state.local.resize(warp.warp->local_stride);
  return {touch, state.local.data(), &state.local_blames};
}

void ValueChecker::begin_block(const Block& block, TraceBit trace_bit) {
  trace_bit_ = trace_bit;
  tensors_.begin_block(block);
  if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
  BlockValues& state = blocks_[block.slot];
  state.warps.resize(block.warps.size());
  state.shared_blames.clear();
  if (!state.votes.empty()) state.votes.clear();
  if (!state.carried.empty()) state.carried.clear();
  for (WarpValues& warp : state.warps) {
    if (warp.needs_tracing() || !warp.local_blames.empty()) warp = {};
    warp.local.clear();
  }
}

void ValueChecker::begin_frame(const WarpContext& warp, LaneMask lanes, Address address,
                               std::uint64_t size) {
  WarpValues& state = state_of(warp);
  const Address end = std::min<Address>(address + size, state.local.size());
  for (Address at = address; at < end; ++at) state.local[at] &= ~lanes;
  for (Address at = address; at < end && !state.local_blames.empty(); at += Blames::kGranule) {
    for (const unsigned lane : EachLane{lanes}) {
      state.local_blames.erase(at, lane);
    }
  }
}

bool ValueChecker::needs_tracing(WarpRef warp) const {
  return warp.block < blocks_.size() && warp.warp < blocks_[warp.block].warps.size() &&
         blocks_[warp.block].warps[warp.warp].needs_tracing();
}

void ValueChecker::follow_touch(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                                const Touch& touch) {
  const AccessMode& mode = access.mode;
  if (touch.region != nullptr &&
      (touch.region->other_writer != nullptr || !touch.region->withheld.empty()) &&
      mode.kind != AccessKind::store) {
    touch.pattern.for_each_range([&](std::uint64_t offset, std::uint64_t length) {
      touch.region->catch_up(offset, length);
      touch.region->release_withheld(offset, length);
    });
  }
  if (mode.is_copy()) return copies_.on_touch(warp, access, site, touch);
  // A task of tcgen05 was followed when it was issued.
  if (mode.agent == Agent::tensor_core && sites_[site].effects().sync == Sync::tensor) return;
  const TouchedBytes bytes = bytes_of(warp, access, touch);
  const WarpValues& state = state_of(warp);
  const bool is_tainted =
      mode.kind != AccessKind::load && (!state.stored.empty() || state.has_had_trial);
  if (!is_tainted && mode.kind == AccessKind::store) return bytes.define_all();
  if (!is_tainted && bytes.all_defined()) return;
  reports_.begin_instruction();
  const Effects& effects = warp.current->info->effects;
  if (effects.regroups_bytes()) return follow_regrouped(warp, access, site, touch);
  if (!is_lane_by_lane(effects.undefined) && effects.undefined != UndefinedBits::printed) return;
  for (const unsigned lane : EachLane{touch.pattern.lanes}) {
    if (mode.kind == AccessKind::load) load(warp, access, site, bytes, lane);
    if (mode.kind == AccessKind::store) store(warp, access, bytes, lane);
    if (mode.kind == AccessKind::atomic) update(warp, access, site, bytes, lane);
  }
}

void ValueChecker::follow_regrouped(WarpContext& warp, const MemoryAccess& access,
                                    std::uint32_t site, const Touch& touch) {
  const WarpValues& state = state_of(warp);
  if (access.mode.kind == AccessKind::load) {
    if (!state.has_had_trial) byte_trial_.run(warp, *warp.current, warp.active, site);
    return trace_bit_.set(*warp.warp);
  }
  const TouchedBytes bytes = bytes_of(warp, access, touch);
  for (const unsigned lane : EachLane{touch.pattern.lanes}) {
    std::uint64_t undefined = 0;
    for (unsigned byte = 0; byte < access.mode.size; ++byte) {
      const auto found = state.stored_bytes.find(access.address(lane) + byte);
      if (found == state.stored_bytes.end()) continue;
      if (found->second.computed && access.mode.space == Space::global) {
        reports_.report(warp, lane, found->second, kStoredToGlobal);
      } else {
        undefined |= std::uint64_t{1} << byte;
        bytes.blame(lane, byte, found->second);
      }
    }
    bytes.assign(lane, undefined);
  }
}

void ValueChecker::load(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                        const TouchedBytes& bytes, unsigned lane) {
  const std::uint64_t undefined = bytes.undefined(lane);
  if (undefined == 0) return;
  const auto blame_at = [&](unsigned byte, unsigned size) {
    if (const Blame* earlier = bytes.blame(lane, byte)) return *earlier;
    return Blame{site, thread_of(warp.warp->index, lane), static_cast<std::uint16_t>(size),
                 access.address(lane) + byte / size * size, access.mode.space};
  };
  const InstructionInfo& info = *warp.current->info;
  if (info.effects.undefined == UndefinedBits::printed) {
    return reports_.report(warp, lane, blame_at(std::countr_zero(undefined), access.mode.size),
                           "is printed");
  }
  const unsigned piece = piece_size(access.mode, info.result_count);
  for (unsigned index = 0; piece != 0 && index < info.result_count; ++index) {
    const std::uint64_t bits = bits_of_bytes(undefined >> index * piece, piece);
    if (bits == 0) continue;
    const Blame blame = blame_at(index * piece + std::countr_zero(bits) / 8, piece);
    state_of(warp).registers.set(info.operands[index], lane, bits, blame);
    trace_bit_.set(*warp.warp);
  }
}

void ValueChecker::store(const WarpContext& warp, const MemoryAccess& access,
                         const TouchedBytes& bytes, unsigned lane) {
  const std::vector<Taint>& stored = state_of(warp).stored;
  const unsigned piece = piece_size(access.mode, stored.size());
  if (piece == 0) return bytes.define_all();
  std::uint64_t undefined = 0;
  for (unsigned index = 0; index < stored.size(); ++index) {
    if (!has_lane(stored[index].lanes, lane)) continue;
    const Blame& blame = stored[index].blames[lane];
    const std::uint64_t own = undefined_bytes(stored[index], lane, piece);
    std::function<void()> later;
    if (own != 0 && blame.computed && access.mode.space == Space::global) {
      if (!is_message(access.mode) || !bytes.can_withhold()) {
        reports_.report(warp, lane, blame, kStoredToGlobal);
        continue;
      }
      later = reports_.withhold(warp, lane, blame);
    }
    undefined |= own << index * piece;
    for (unsigned byte = 0; byte < piece; ++byte) {
      if ((own >> byte & 1) == 0) continue;
      bytes.blame(lane, index * piece + byte, blame);
      if (later) bytes.withhold(lane, index * piece + byte, later);
    }
  }
  bytes.assign(lane, undefined);
}

void ValueChecker::update(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                          const TouchedBytes& bytes, unsigned lane) {
  const UndefinedBits rule = warp.current->info->effects.undefined;
  const std::vector<Taint>& stored = state_of(warp).stored;
  const std::uint64_t all = (std::uint64_t{1} << access.mode.size) - 1;
  // Narrow atomics are made of wide ones, which carry their undefined neighbours along.
  const bool may_be_narrow = rule == UndefinedBits::masked;
  const std::uint64_t undefined = bytes.undefined(lane);
  const bool is_undefined = may_be_narrow ? undefined == all : undefined != 0;
  if (undefined == all && rule != UndefinedBits::transferred &&
      warp.current->info->result_count == 0) {
    // An earlier update has left the bytes as this one would.
    const Blame* earlier = bytes.blame(lane, 0);
    if (earlier != nullptr && earlier->computed) return;
  }
  if (is_undefined) load(warp, access, site, bytes, lane);
  if (rule == UndefinedBits::transferred) {
    return stored.empty() ? bytes.assign(lane, 0) : store(warp, access, bytes, lane);
  }

  std::optional<Blame> blame;
  for (const Taint& operand : stored) {
    if (!has_lane(operand.lanes, lane)) continue;
    if (!may_be_narrow || operand.blames[lane].computed) blame = operand.blames[lane];
  }
  if (is_undefined) {
    const Blame* earlier = bytes.blame(lane, 0);
    blame = earlier != nullptr ? *earlier
                               : Blame{site, thread_of(warp.warp->index, lane), access.mode.size,
                                       access.address(lane), access.mode.space};
  }
  if (!blame) return;
  blame->computed = true;
  const bool is_global = access.mode.space == Space::global;
  if (is_global) reports_.report(warp, lane, *blame, kStoredToGlobal);
  bytes.assign(lane, is_global ? 0 : all);
  bytes.blame(lane, 0, *blame);
}

void ValueChecker::on_absent_source(WarpContext& warp, LaneMask lanes) {
  if (warp.current->info->result_count == 0) return;
  const Register result = warp.current->info->operands.front();
  for (const unsigned lane : EachLane{lanes}) {
    state_of(warp).registers.set(result, lane, all_bits(result.width),
                                 {.site = sites_.id_at(warp),
                                  .thread = thread_of(warp.warp->index, lane),
                                  .computed = true});
  }
  trace_bit_.set(*warp.warp);
}

void ValueChecker::demand(const WarpContext& warp, Register reg, LaneMask lanes,
                          std::string_view use) {
  RegisterTaints& registers = state_of(warp).registers;
  const Taint* taint = registers.find(reg, lanes);
  if (taint == nullptr) return;
  const unsigned lane = lowest_lane(taint->lanes & lanes);
  reports_.begin_instruction();
  reports_.report(warp, lane, taint->blames[lane], use);
  registers.clear(reg, lanes);
}

void ValueChecker::demand_sources(const WarpContext& warp, const InstructionInfo& info,
                                  LaneMask lanes) {
  for (const Role role : {Role::address, Role::control}) {
    for (const Register reg : info.sources(role))
      demand(warp, reg, lanes, use_of(info.effects, role));
  }
}

void ValueChecker::follow_data(const WarpContext& warp, const Instruction& in, LaneMask lanes) {
  WarpValues& state = state_of(warp);
  const Effects& effects = in.info->effects;
  const std::span<const Register> data = in.info->sources(Role::data);
  const auto is_tainted = [&](Register reg) { return state.registers.find(reg, lanes) != nullptr; };
  if (effects.regroups_bytes() && std::any_of(data.begin(), data.end(), is_tainted)) {
    return byte_trial_.run(warp, in, lanes, sites_.id_at(warp));
  }
  if (effects.undefined >= UndefinedBits::vote_count) {
    note_votes(warp, *in.info, lanes, blocks_[warp.block->slot]);
  }
  for (std::size_t index = 0; effects.writes_memory() && index < data.size(); ++index) {
    const Taint* taint = state.registers.find(data[index], lanes);
    if (taint == nullptr) continue;
    state.stored.resize(data.size());
    state.stored[index] = *taint;
  }
  propagator_.run(warp, in, lanes, state.registers);
}

void ValueChecker::before_instruction(const WarpContext& warp, const Instruction& in) {
  WarpValues& state = state_of(warp);
  state.stored.clear();
  if (std::exchange(state.has_had_trial, false)) state.stored_bytes.clear();
  if (state.registers.empty()) return;
  const InstructionInfo& info = *in.info;
  LaneMask lanes = warp.active;
  std::optional<Taint> guard;
  if (info.guard) {
    if (!info.effects.is_pure()) demand(warp, *info.guard, lanes, "decides a branch");
    if (const Taint* taint = state.registers.find(*info.guard, lanes)) guard = *taint;
    lanes &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? kAllLanes : 0);
  }
  demand_sources(warp, info, lanes);
  follow_data(warp, in, lanes);
  for (const unsigned lane : EachLane{guard ? guard->lanes & warp.active : 0}) {
    for (const Register reg : info.results()) {
      state.registers.set(reg, lane, all_bits(reg.width), guard->blames[lane]);
    }
  }
  // Recursion puts registers back unseen.
  const bool restores = info.effects.control == Control::ret && !warp.warp->saved.empty();
  if (info.effects.ends_lanes() || restores) state.registers.clear(lanes);
}

}  // namespace warpstep::checks

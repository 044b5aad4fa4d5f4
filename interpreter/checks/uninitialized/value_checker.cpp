#include "interpreter/checks/uninitialized/value_checker.hpp"

#include <utility>

#include "interpreter/checks/analysis/statements.hpp"

namespace warpstep::checks {
namespace {

using ptx::Space;

constexpr unsigned kWidestOperands = 32;
constexpr std::string_view kStored = "is stored to global memory";

/// Bit n of `bytes` becomes byte n.
std::uint64_t widen(std::uint64_t bytes, unsigned count) {
  std::uint64_t bits = 0;
  for (unsigned n = 0; n < count; ++n) bits |= (bytes >> n & 1) * 0xff << 8 * n;
  return bits;
}

/// A byte that is partly defined, as after setting a bit-field, counts as defined.
std::uint64_t narrow(std::uint64_t bits, unsigned count, bool computed) {
  std::uint64_t bytes = 0;
  for (unsigned n = 0; n < count; ++n) {
    const std::uint64_t byte = bits >> 8 * n & 0xff;
    bytes |= static_cast<std::uint64_t>(computed ? byte != 0 : byte == 0xff) << n;
  }
  return bytes;
}

/// The bytes of each register of an ld, st or atom; 0 for any other access.
unsigned piece_size(const AccessMode& mode, std::size_t registers) {
  if (mode.agent != Agent::thread || mode.size > kWidestOperands || registers == 0) return 0;
  const auto piece = static_cast<unsigned>(mode.size / registers);
  return piece <= sizeof(std::uint64_t) ? piece : 0;
}

bool prints(const WarpContext& warp) {
  const Origin& origin = warp.current->info->origin;
  return calls(*origin.statement, *origin.function->definition.unit->ptx, "vprintf");
}

}  // namespace

TouchedBytes ValueChecker::bytes_of(const WarpContext& warp, const MemoryAccess& access,
                                    const Touch& touch) {
  if (access.mode.space == Space::global) return {touch, nullptr, nullptr};
  if (touch.region != nullptr) return {touch, nullptr, &blocks_[access.block].shared_blames};
  WarpState& state = state_of(warp);
  if (state.local.size() < warp.warp->local_stride) state.local.resize(warp.warp->local_stride);
  return {touch, state.local.data(), &state.local_blames};
}

void ValueChecker::begin_block(const Block& block, TraceBit trace_bit) {
  trace_bit_ = trace_bit;
  if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
  BlockState& state = blocks_[block.slot];
  state.warps.resize(block.warps.size());
  if (!state.shared_blames.empty()) state.shared_blames = {};
  for (WarpState& warp : state.warps) {
    if (!warp.registers.empty() || !warp.local_blames.empty()) warp = {};
    warp.stored.clear();
    warp.local.clear();
  }
}

void ValueChecker::begin_frame(const WarpContext& warp, LaneMask lanes, Address address,
                               std::uint64_t size) {
  WarpState& state = state_of(warp);
  const Address end = std::min<Address>(address + size, state.local.size());
  for (Address at = address; at < end; ++at) state.local[at] &= ~lanes;
  for (Address at = address; at < end && !state.local_blames.empty(); at += Blames::kGranule) {
    for (const unsigned lane : EachLane{lanes}) {
      state.local_blames.erase(at, lane);
    }
  }
}

bool ValueChecker::has_taint(WarpRef warp) const {
  if (warp.block >= blocks_.size() || warp.warp >= blocks_[warp.block].warps.size()) return false;
  const WarpState& state = blocks_[warp.block].warps[warp.warp];
  return !state.registers.empty() || !state.stored.empty();
}

void ValueChecker::follow_touch(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                                const Touch& touch) {
  const AccessMode& mode = access.mode;
  if (mode.agent == Agent::async_copy) return follow_copy(access, touch);
  const TouchedBytes bytes = bytes_of(warp, access, touch);
  const bool is_tainted = mode.agent == Agent::thread && mode.kind != AccessKind::load &&
                          !state_of(warp).stored.empty();
  if (!is_tainted && mode.kind == AccessKind::store) return bytes.define_all();
  if (!is_tainted && bytes.all_defined()) return;
  reports_.begin_instruction();
  for (const unsigned lane : EachLane{touch.footprint.lanes}) {
    if (mode.kind == AccessKind::load) load(warp, access, site, bytes, lane);
    if (mode.kind == AccessKind::store) store(warp, access, bytes, lane);
    if (mode.kind == AccessKind::atomic) update(warp, access, site, bytes, lane);
  }
}

void ValueChecker::follow_copy(const MemoryAccess& access, const Touch& touch) {
  if (touch.region == nullptr) return;
  if (access.mode.kind == AccessKind::load) {
    copy_source_.region = touch.region->defined.all() ? nullptr : touch.region;
    copy_source_.footprint.keep(touch.footprint);
    return;
  }
  const Region* source = std::exchange(copy_source_.region, nullptr);
  const Footprint& from = copy_source_.footprint.get();
  const Footprint& to = touch.footprint;
  for (const unsigned lane : EachLane{to.lanes}) {
    if (source != nullptr && touch.region->sees_all_writes && from.size == to.size &&
        has_lane(from.lanes, lane)) {
      touch.region->defined.copy(to.offset(lane), source->defined, from.offset(lane), to.size);
    } else {
      touch.region->defined.define(to.offset(lane), to.size);
    }
  }
}

void ValueChecker::load(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                        const TouchedBytes& bytes, unsigned lane) {
  const std::uint64_t undefined = bytes.undefined(lane);
  if (undefined == 0) return;
  const auto blame_at = [&](unsigned byte, unsigned size) {
    if (const Blame* earlier = bytes.blame(lane, byte)) return *earlier;
    return Blame{site, static_cast<std::uint16_t>(warp.warp->index * kWarpSize + lane),
                 static_cast<std::uint16_t>(size), access.address(lane) + byte / size * size,
                 access.mode.space};
  };
  const InstructionInfo& info = *warp.current->info;
  if (access.mode.agent == Agent::library && prints(warp)) {
    return reports_.report(warp, lane, blame_at(std::countr_zero(undefined), access.mode.size),
                           "is printed");
  }
  const unsigned piece = info.flow == Flow::other ? 0 : piece_size(access.mode, info.result_count);
  for (unsigned index = 0; piece != 0 && index < info.result_count; ++index) {
    const std::uint64_t bits = widen(undefined >> index * piece, piece);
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
    const std::uint64_t own = narrow(stored[index].bits[lane], piece, blame.computed);
    if (own != 0 && blame.computed && access.mode.space == Space::global) {
      reports_.report(warp, lane, blame, kStored);
      continue;
    }
    undefined |= own << index * piece;
    for (unsigned byte = 0; byte < piece; ++byte) {
      if ((own >> byte & 1) != 0) bytes.blame(lane, index * piece + byte, blame);
    }
  }
  bytes.assign(lane, undefined);
}

void ValueChecker::update(WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                          const TouchedBytes& bytes, unsigned lane) {
  if (access.mode.agent != Agent::thread || access.mode.size > kWidestOperands) return;
  const ptx::Instruction& statement = *warp.current->info->origin.statement;
  const std::vector<Taint>& stored = state_of(warp).stored;
  const std::uint64_t all = (std::uint64_t{1} << access.mode.size) - 1;
  // Narrow atomics are made of wide ones, which carry their undefined neighbours along.
  const bool may_be_narrow = has_modifier(statement, "cas") || has_modifier(statement, "and") ||
                             has_modifier(statement, "or") || has_modifier(statement, "xor");
  const std::uint64_t undefined = bytes.undefined(lane);
  const bool is_undefined = may_be_narrow ? undefined == all : undefined != 0;
  if (is_undefined) load(warp, access, site, bytes, lane);
  if (has_modifier(statement, "exch")) {
    return stored.empty() ? bytes.assign(lane, 0) : store(warp, access, bytes, lane);
  }

  std::optional<Blame> blame;
  for (const Taint& operand : stored) {
    if (!has_lane(operand.lanes, lane)) continue;
    if (!may_be_narrow || operand.blames[lane].computed) blame = operand.blames[lane];
  }
  if (is_undefined) {
    const Blame* earlier = bytes.blame(lane, 0);
    blame = earlier != nullptr
                ? *earlier
                : Blame{site, static_cast<std::uint16_t>(warp.warp->index * kWarpSize + lane),
                        access.mode.size, access.address(lane), access.mode.space};
  }
  if (!blame) return;
  blame->computed = true;
  const bool is_global = access.mode.space == Space::global;
  if (is_global) reports_.report(warp, lane, *blame, kStored);
  bytes.assign(lane, is_global ? 0 : all);
  bytes.blame(lane, 0, *blame);
}

void ValueChecker::on_absent_source(WarpContext& warp, LaneMask lanes) {
  if (warp.current->info->result_count == 0) return;
  const Register result = warp.current->info->operands.front();
  for (const unsigned lane : EachLane{lanes}) {
    state_of(warp).registers.set(
        result, lane, all_bits(result.width),
        {.site = sites_.id_at(warp),
         .thread = static_cast<std::uint16_t>(warp.warp->index * kWarpSize + lane),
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

void ValueChecker::before_instruction(const WarpContext& warp, const Instruction& in) {
  WarpState& state = state_of(warp);
  state.stored.clear();
  if (state.registers.empty()) return;
  const InstructionInfo& info = *in.info;
  LaneMask lanes = warp.active;
  std::optional<Taint> guard;
  if (info.guard) {
    if (!is_pure(info.flow)) demand(warp, *info.guard, lanes, "decides a branch");
    if (const Taint* taint = state.registers.find(*info.guard, lanes)) guard = *taint;
    lanes &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? kAllLanes : 0);
  }
  const std::span<const Register> sources = info.sources();
  const bool branches = info.flow == Flow::branch || info.flow == Flow::call;
  const bool all_decide = info.flow == Flow::branch || info.flow == Flow::load;
  for (const Register reg : sources.first(all_decide ? sources.size() : info.address_count)) {
    demand(warp, reg, lanes, branches ? "decides a branch" : "decides an address");
  }
  if (info.flow == Flow::store || info.flow == Flow::atomic) {
    const std::span<const Register> data = sources.subspan(info.address_count);
    for (std::size_t index = 0; index < data.size(); ++index) {
      const Taint* taint = state.registers.find(data[index], lanes);
      if (taint == nullptr) continue;
      state.stored.resize(data.size());
      state.stored[index] = *taint;
    }
  }
  propagator_.run(warp, in, lanes, state.registers);
  for (const unsigned lane : EachLane{guard ? guard->lanes & warp.active : 0}) {
    for (const Register reg : info.results()) {
      state.registers.set(reg, lane, all_bits(reg.width), guard->blames[lane]);
    }
  }
  // Recursion puts registers back unseen.
  const bool restores = info.flow == Flow::ret && !warp.warp->saved.empty();
  if (info.flow == Flow::exit || restores) state.registers.clear(lanes);
}

}  // namespace warpstep::checks

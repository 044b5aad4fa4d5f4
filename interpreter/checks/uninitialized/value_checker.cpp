#include "interpreter/checks/uninitialized/value_checker.hpp"

#include <fmt/core.h>

#include <utility>

#include "interpreter/checks/analysis/statements.hpp"

namespace warpstep::checks {
namespace {

using ptx::Space;

constexpr unsigned kWidestOperands = 32;
constexpr std::uint64_t kBlameGranule = 4;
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

/// The definedness of what one Touch covers, in any space.
class ValueChecker::Bytes {
 public:
  Bytes(ValueChecker& checker, const WarpContext& warp, const MemoryAccess& access,
        const Touch& touch)
      : touch_(touch), access_(access), size_(touch.footprint.size) {
    if (access.mode.space == Space::shared) blames_ = &checker.blocks_[access.block].shared_blames;
    if (touch.region != nullptr) return;
    WarpState& state = checker.state_of(warp);
    if (state.local.size() < warp.warp->local_stride) state.local.resize(warp.warp->local_stride);
    local_ = state.local.data();
    blames_ = &state.local_blames;
  }

  /// A quick test, which may say no though they are.
  [[nodiscard]] bool all_defined() const {
    const Footprint& footprint = touch_.footprint;
    if (local_ == nullptr) {
      const DefinedBytes& defined = touch_.region->defined;
      return defined.all() || (footprint.is_run && defined.all(footprint.first_offset(),
                                                               size_ * footprint.run_lanes()));
    }
    if (!is_uniform()) return false;
    LaneMask defined = kAllLanes;
    for (unsigned n = 0; n < size_; ++n) defined &= local_[footprint.first_offset() + n];
    return (footprint.lanes & ~defined) == 0;
  }

  void define_all() const {
    const Footprint& footprint = touch_.footprint;
    if (local_ != nullptr && is_uniform())
      return define_local(footprint.first_offset(), footprint.lanes);
    if (local_ == nullptr && footprint.is_run) {
      return touch_.region->defined.define(footprint.first_offset(), size_ * footprint.run_lanes());
    }
    for (const unsigned lane : EachLane{footprint.lanes}) {
      if (local_ != nullptr) define_local(footprint.offset(lane), lane_bit(lane));
      if (local_ == nullptr) touch_.region->defined.define(footprint.offset(lane), size_);
    }
  }

  /// Of a lane's first bytes, as many as fit in a mask.
  [[nodiscard]] std::uint64_t undefined(unsigned lane) const {
    const std::uint64_t offset = touch_.footprint.offset(lane);
    const auto count =
        static_cast<unsigned>(std::min<std::uint64_t>(size_, DefinedBytes::kMaskBytes));
    if (local_ == nullptr) return touch_.region->defined.undefined(offset, count);
    std::uint64_t bytes = 0;
    for (unsigned n = 0; n < count; ++n) {
      bytes |= static_cast<std::uint64_t>(!has_lane(local_[offset + n], lane)) << n;
    }
    return bytes;
  }

  void assign(unsigned lane, std::uint64_t undefined) const {
    const std::uint64_t offset = touch_.footprint.offset(lane);
    if (local_ == nullptr) {
      if (touch_.region->sees_all_writes) touch_.region->defined.assign(offset, size_, undefined);
      return;
    }
    for (unsigned n = 0; n < size_; ++n) {
      LaneMask& defined = local_[offset + n];
      defined = (undefined >> n & 1) != 0 ? defined & ~lane_bit(lane) : defined | lane_bit(lane);
    }
  }

  /// Global memory keeps no blame: only copies get there, and their next load is named.
  void blame(unsigned lane, unsigned byte, const Blame& blame) const {
    if (blames_ != nullptr) (*blames_)[key(lane, byte)] = blame;
  }
  [[nodiscard]] const Blame* blame(unsigned lane, unsigned byte) const {
    if (blames_ == nullptr) return nullptr;
    const auto found = blames_->find(key(lane, byte));
    return found != blames_->end() ? &found->second : nullptr;
  }

 private:
  [[nodiscard]] std::uint64_t key(unsigned lane, unsigned byte) const {
    return (access_.address(lane) + byte) / kBlameGranule * kWarpSize +
           (local_ != nullptr ? lane : 0);
  }

  [[nodiscard]] bool is_uniform() const {
    const Footprint& footprint = touch_.footprint;
    std::uint32_t common = ~std::uint32_t{0};
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      common &= footprint.offsets[lane];
    }
    if (common == footprint.offset_bits) return true;
    for (const unsigned lane : EachLane{footprint.lanes}) {
      if (footprint.offsets[lane] != footprint.offset_bits) return false;
    }
    return true;
  }

  void define_local(std::uint64_t offset, LaneMask lanes) const {
    for (unsigned n = 0; n < size_; ++n) local_[offset + n] |= lanes;
  }

  const Touch& touch_;
  const MemoryAccess& access_;
  std::uint64_t size_;
  LaneMask* local_ = nullptr;
  std::unordered_map<std::uint64_t, Blame>* blames_ = nullptr;
};

void ValueChecker::begin_block(const Block& block) {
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
  for (Address at = address; at < end && !state.local_blames.empty(); at += kBlameGranule) {
    for (const unsigned lane : EachLane{lanes}) {
      state.local_blames.erase(at / kBlameGranule * kWarpSize + lane);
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
  Bytes bytes(*this, warp, access, touch);
  const bool is_tainted = mode.agent == Agent::thread && mode.kind != AccessKind::load &&
                          !state_of(warp).stored.empty();
  if (!is_tainted && mode.kind == AccessKind::store) return bytes.define_all();
  if (!is_tainted && bytes.all_defined()) return;
  last_blamed_ = 0;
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
    copy_source_.footprint = touch.footprint;
    return;
  }
  const Region* source = std::exchange(copy_source_.region, nullptr);
  const Footprint& from = copy_source_.footprint;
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
                        Bytes& bytes, unsigned lane) {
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
    return report(warp, lane, blame_at(std::countr_zero(undefined), access.mode.size),
                  "is printed");
  }
  const unsigned piece = info.flow == Flow::other ? 0 : piece_size(access.mode, info.result_count);
  for (unsigned index = 0; piece != 0 && index < info.result_count; ++index) {
    const std::uint64_t bits = widen(undefined >> index * piece, piece);
    if (bits == 0) continue;
    const Blame blame = blame_at(index * piece + std::countr_zero(bits) / 8, piece);
    state_of(warp).registers.set(info.operands[index], lane, bits, blame);
    warp.warp->traced = true;
  }
}

void ValueChecker::store(const WarpContext& warp, const MemoryAccess& access, Bytes& bytes,
                         unsigned lane) {
  const std::vector<Taint>& stored = state_of(warp).stored;
  const unsigned piece = piece_size(access.mode, stored.size());
  if (piece == 0) return bytes.define_all();
  std::uint64_t undefined = 0;
  for (unsigned index = 0; index < stored.size(); ++index) {
    if (!has_lane(stored[index].lanes, lane)) continue;
    const Blame& blame = stored[index].blames[lane];
    const std::uint64_t own = narrow(stored[index].bits[lane], piece, blame.computed);
    if (own != 0 && blame.computed && access.mode.space == Space::global) {
      report(warp, lane, blame, kStored);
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
                          Bytes& bytes, unsigned lane) {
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
  if (is_global) report(warp, lane, *blame, kStored);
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
  warp.warp->traced = true;
}

void ValueChecker::demand(const WarpContext& warp, Register reg, LaneMask lanes,
                          std::string_view use) {
  RegisterTaints& registers = state_of(warp).registers;
  const Taint* taint = registers.find(reg, lanes);
  if (taint == nullptr) return;
  const unsigned lane = lowest_lane(taint->lanes & lanes);
  last_blamed_ = 0;
  report(warp, lane, taint->blames[lane], use);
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

const Object* ValueChecker::object_of(const WarpContext& warp, const Blame& blame) {
  if (blame.space == Space::local) return bounds_.local_object_at(blame.site);
  if (blame.space == Space::global) {
    const Region* region = regions_.global_at(blame.address);
    return region != nullptr ? region->object : nullptr;
  }
  for (const Object& object : regions_.shared_objects(*warp.grid)) {
    if (object.holds(blame.address, 1)) return &object;
  }
  return nullptr;
}

void ValueChecker::report(const WarpContext& warp, unsigned lane, const Blame& blame,
                          std::string_view use) {
  const Kind kind = blame.is_shuffle() ? Kind::warp_mask : Kind::uninitialized;
  if (!reporter_.wants(kind) || std::exchange(last_blamed_, blame.site) == blame.site) return;
  // One undefined value has many uses, so findings fold by where it came from.
  reporter_.report({kind, {blame.site}, {}, 1}, {warp.ref(), lane}, [&] {
    Finding finding{.sites = {reporter_.device_site(fmt::format("the value {}", use), warp, lane),
                              reporter_.device_site(
                                  blame.is_shuffle() ? "shuffle" : "uninitialised read", blame.site,
                                  warp.block->index, warp.launch().block.index_at(blame.thread))}};
    if (blame.is_shuffle()) {
      finding.message =
          fmt::format("a value shuffled from a lane that takes no part in the shuffle {}", use);
      finding.fix = "Keep every source lane running and in the mask, or ignore what it gives.";
      return finding;
    }
    const Spot spot{object_of(warp, blame), blame.address, blame.size, &warp.launch()};
    finding.message = fmt::format(
        "a value {} uninitialised {} {}", blame.computed ? "computed from" : "read from",
        spot.object != nullptr ? spot.text() : fmt::format("{} memory", ptx::name_of(blame.space)),
        use);
    finding.fix = blame.space == Space::global
                      ? "Fill the allocation first, with cudaMemset, a copy or a kernel."
                      : "Give every element a value before it is read.";
    if (spot.object != nullptr) spot.annotate(finding, reporter_);
    return finding;
  });
}

}  // namespace warpstep::checks

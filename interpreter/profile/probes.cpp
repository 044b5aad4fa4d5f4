#include "interpreter/profile/probes.hpp"

#include "interpreter/access/addressing.hpp"
#include "interpreter/access/key_vectors.hpp"
#include "interpreter/execution/handler_set.hpp"
#include "interpreter/lowering/passes.hpp"
#include "interpreter/memory/address_map.hpp"
#include "interpreter/profile/requests.hpp"
#include "text/text.hpp"

namespace warpstep::profile {
namespace {

using ptx::Space;

constexpr Effects kProbe = [] {
  Effects effects = Effects::query(UndefinedBits::none);
  effects.is_probe = true;
  return effects;
}();

struct CountRun {
  template <class Isa>
  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const Counters& all = warp.environment->counters;
    if (all.values == nullptr) return &in + 1;
    std::uint64_t* counters = all.values + (in.immediate - all.first);
    ++counters[0];
    counters[1] += lane_count(warp.active);
    return &in + 1;
  }
};

/// As lane_addresses, but compiled for the probe's vector ISA. Only the low half of a shared
/// address counts.
template <AddressForm Form>
void fill_addresses(const WarpContext& warp, const Instruction& in, Lanes<Address>& addresses) {
  const Keys<Form> keys(warp, in, in.slots.data(), in.mode<Addressing>().size_shift);
  WARPSTEP_LANE_LOOP
  for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses[lane] = keys.address(lane);
}

/// Its mode is an Addressing, and its detail a Request.
struct CountAnyPattern {
  template <class Isa>
  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    using enum AddressForm;
    const AddressForm form = in.mode<Addressing>().form;
    alignas(64) Lanes<Address> addresses;
    if (form == word) fill_addresses<word>(warp, in, addresses);
    if (form == wide) fill_addresses<wide>(warp, in, addresses);
    if (form == signed_index) fill_addresses<signed_index>(warp, in, addresses);
    if (form == unsigned_index) fill_addresses<unsigned_index>(warp, in, addresses);
    count_request({warp, in}, in.detail<Request>(), addresses, warp.active);
    return &in + 1;
  }
};

template <class Isa>
constexpr Handler kAnyPattern = up_to_avx2<CountAnyPattern>[Isa::kHasAvx2];

/// For an access to global memory, or a generic one.
template <AddressForm Form>
struct CountSectors {
  template <class Isa>
  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const auto addressing = in.mode<Addressing>();
    const unsigned shift = addressing.size_shift;
    const Keys<Form> keys(warp, in, in.slots.data(), shift);
    const unsigned bytes = lane_count(warp.active) << shift;
    const unsigned first = lowest_lane(warp.active);
    const bool is_row = warp.active >> first == first_lanes(bytes >> shift) &&
                        steps_by<Isa>(keys.row, 1U << (shift - keys.shift));
    const Address start = keys.address(first);
    if (addressing.space != Space::global && (!is_row || space_of(start) != Space::global))
      return kAnyPattern<Isa>(warp, in);
    const unsigned sectors = is_row
                                 ? (start % kSectorBytes + bytes + kSectorBytes - 1) / kSectorBytes
                                 : count_sectors(sectors_at(warp, in, keys), warp.active);
    CostCounters(warp, in.slots[1 + is_indexed(Form)]).add_global(sectors, bytes);
    return &in + 1;
  }

  static Words sectors_at(const WarpContext& warp, const Instruction& in, const Keys<Form>& keys) {
    if constexpr (is_indexed(Form)) {
      const auto before = static_cast<std::uint32_t>(keys.start % kSectorBytes >> keys.shift);
      const unsigned in_sector = std::countr_zero(kSectorBytes) - keys.shift;
      const auto* indices = reinterpret_cast<const EightWords*>(keys.row);
      Words sectors;
      for_each_eight([&](std::size_t i, const EightWords& /*bits*/) {
        sectors.eights[i] = (indices[i] + before) >> in_sector;
      });
      return sectors;
    } else {
      alignas(64) Lanes<Address> addresses;
      fill_addresses<Form>(warp, in, addresses);
      return sectors_of(addresses);
    }
  }
};

/// The commonest load or store of shared words: all lie within a wavefront's bytes of the first.
struct CountNeighbours {
  template <class Isa>
  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const auto* keys = warp.row<EightWords>(in.slots[0]);
    const std::uint32_t first = keys[0][0];
    const EightWords distances =
        (keys[0] - first) | (keys[1] - first) | (keys[2] - first) | (keys[3] - first);
    if (!is_zero(distances & ~(kWavefrontBytes - 4), Isa{})) return kAnyPattern<Isa>(warp, in);
    CostCounters(warp, in.slots[1]).add_shared(1, kWavefrontBytes);
    return &in + 1;
  }
};

/// The commonest atomic on shared memory. An offset only turns all banks alike.
struct CountTurns {
  template <class Isa>
  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const auto* keys = warp.row<EightWords>(in.slots[0]);
    Words banks;
    for_each_eight([&](std::size_t i, const EightWords& /*bits*/) {
      banks.eights[i] = keys[i] / 4 % kWarpSize;
    });
    const Lanes<std::uint8_t> turns = turns_at_banks(banks, warp.active);
    CostCounters(warp, in.slots[1]).add_shared(most_of(turns.data(), kWarpSize), kWavefrontBytes);
    return &in + 1;
  }
};

Banking atomic_banking(const Operation& access, const AccessDetail& detail) {
  if (has_modifier(access, "cas")) return Banking::compare_and_swap;
  if (has_modifier(access, "exch")) return Banking::serial;
  const bool has_integers =
      has_modifier(access, "u32") || has_modifier(access, "s32") || has_modifier(access, "b32");
  if (!has_integers) return Banking::swap_loop;
  // Where nothing reads the result, one instruction adds the number of lanes at each address.
  const ptx::Operand& addend = access.origin.statement->operands.back();
  const bool counts_lanes = detail.adds_integers && !detail.may_poll &&
                            addend.kind == ptx::Operand::Kind::integer && addend.bits == 1;
  return counts_lanes ? Banking::broadcast : Banking::serial;
}

const HandlerSet& handlers_for(const Request& request, AddressForm form) {
  if (request.space == Space::shared) {
    if (form != AddressForm::word || request.size > 4 || request.banking > Banking::serial)
      return up_to_avx2<CountAnyPattern>;
    return request.banking == Banking::serial ? up_to_avx2<CountTurns>
                                              : up_to_avx2<CountNeighbours>;
  }
  if (form == AddressForm::wide) return up_to_avx2<CountSectors<AddressForm::wide>>;
  return form == AddressForm::signed_index ? up_to_avx2<CountSectors<AddressForm::signed_index>>
                                           : up_to_avx2<CountSectors<AddressForm::unsigned_index>>;
}

std::optional<Operation> routed_probe(VectorIsa isa, const Operation& access) {
  const auto& detail = access.detail_as<AccessDetail>();
  const AccessMode mode = detail.mode;
  if (mode.space != Space::global && mode.space != Space::shared && mode.space != Space::generic)
    return std::nullopt;
  Request request{mode.space, mode.size};
  if (mode.kind == AccessKind::atomic) request.banking = atomic_banking(access, detail);
  // A generic load does without pairing.
  if (mode.kind == AccessKind::load && mode.space == Space::shared)
    request.banking = Banking::pairing;
  const auto addressing = mode_of<Addressing>(access);
  const Handler run = handlers_for(request, addressing.form)[static_cast<unsigned>(isa)];
  return probe_of(access, run, access.effects.address_count)
      .with_mode(addressing)
      .with_detail(request);
}

/// For ldmatrix and stmatrix. Each register stands for 8 rows, whose addresses 8 lanes give.
Operation tile_probe(VectorIsa isa, const Operation& access) {
  const std::size_t tiles = access.results.size() + access.sources.size() - 1;
  const Request request{Space::shared, 16, Banking::broadcast, first_lanes(8 * tiles)};
  return probe_of(access, up_to_avx2<CountAnyPattern>[static_cast<unsigned>(isa)], 1)
      .with_mode(Addressing{})
      .with_detail(request);
}

}  // namespace

void count_request(const CostCounters& counters, const Request& request,
                   const Lanes<Address>& addresses, LaneMask active) {
  const LaneMask lanes = active & request.lanes;
  LaneMask shared = request.space == Space::shared ? lanes : 0;
  LaneMask global = request.space == Space::global ? lanes : 0;
  if (request.space == Space::generic) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const auto window = static_cast<std::uint32_t>(addresses[lane] / kWindowSize) -
                          static_cast<std::uint32_t>(kSharedWindow / kWindowSize);
      shared |= window == 0 ? lanes & kLaneBits[lane] : 0;
      global |= window >= (kCodeWindow - kSharedWindow) / kWindowSize ? lanes & kLaneBits[lane] : 0;
    }
  }
  if (global != 0)
    counters.add_global(count_sectors(sectors_of(addresses), global),
                        lane_count(global) * request.size);
  if (shared != 0) {
    counters.add_shared(BankedAccess(addresses, request.size).wavefronts(shared, request.banking),
                        lane_count(shared) * request.size);
  }
}

Operation probe_of(const Operation& access, Handler run, std::size_t sources) {
  return {.run = run,
          .effects = kProbe,
          .sources = {access.sources.begin(),
                      access.sources.begin() + static_cast<std::ptrdiff_t>(sources)},
          .guard = access.guard,
          .guard_negated = access.guard_negated};
}

bool has_modifier(const Operation& access, std::string_view modifier) {
  return std::ranges::count(split(access.origin.statement->name, '.'), modifier) != 0;
}

Operation run_probe(VectorIsa isa, std::uint32_t counter) {
  return {.run = up_to_avx2<CountRun>[static_cast<unsigned>(isa)],
          .effects = kProbe,
          .immediate = counter};
}

std::optional<Operation> cost_probe(VectorIsa isa, const Operation& access) {
  if (access.effects.memory == MemoryUse::none) return std::nullopt;
  if (access.idiom == Idiom::load_or_store || access.idiom == Idiom::atomic)
    return routed_probe(isa, access);
  const std::string_view opcode = access.origin.statement->opcode();
  if (opcode == "ldmatrix" || opcode == "stmatrix") return tile_probe(isa, access);
  if (opcode == "wmma") return fragment_probe(access);
  if (opcode == "cp" && (has_modifier(access, "ca") || has_modifier(access, "cg")))
    return copy_probe(access);
  return std::nullopt;
}

}  // namespace warpstep::profile

#include "interpreter/instructions/core/addressing.hpp"

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/executor.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

/// Until a block has gone round some loop, none of its reads can be polling.
bool has_looped(const Block& block) { return block.quantum != kQuantum || block.quanta != 0; }

/// A sum, so that no lane's multiplication waits for the one before.
template <class Cell>
std::uint64_t with_cells(std::uint64_t digest, const Cell* cells, LaneMask lanes) {
  static constexpr Lanes<std::uint64_t> kWeights = [] {
    Lanes<std::uint64_t> weights{};
    for (unsigned lane = 0; lane < kWarpSize; ++lane) weights[lane] = mix_bits(lane + 1) | 1;
    return weights;
  }();
  digest = mix_bits(digest);
  for (const unsigned lane : EachLane{lanes}) digest += cells[lane] * kWeights[lane];
  return digest;
}

}  // namespace

Value decode_address(Decoder& decoder, const ptx::Operand& operand, AccessMode mode,
                     Addressing& addressing) {
  const ptx::Space space = mode.space;
  auto [base, offset] = decoder.address_parts(operand, space);
  addressing.space = space;
  addressing.size_shift = std::countr_zero(mode.size);
  if (base.width == Width::word && space == ptx::Space::shared) {
    addressing.form = AddressForm::word;
  } else if (base.width == Width::word || offset != static_cast<std::int32_t>(offset)) {
    base = decoder.address(operand, space);
    offset = 0;
  }
  addressing.offset = static_cast<std::int32_t>(offset);
  return base;
}

void take_order_and_scope(Decoder& decoder, AccessMode& mode) {
  mode.order = decoder
                   .take<Order>({{"weak", Order::weak},
                                 {"volatile", Order::is_volatile},
                                 {"relaxed", Order::relaxed},
                                 {"acquire", Order::acquire},
                                 {"release", Order::release},
                                 {"acq_rel", Order::acq_rel},
                                 {"sc", Order::seq_cst}})
                   .value_or(mode.order);
  mode.scope = decoder
                   .take<Scope>({{"cta", Scope::block},
                                 {"cluster", Scope::cluster},
                                 {"gpu", Scope::gpu},
                                 {"sys", Scope::system}})
                   .value_or(mode.order == Order::is_volatile ? Scope::system : mode.scope);
}

bool take_cache_hints(Decoder& decoder) {
  const bool has_policy = decoder.take("L2::cache_hint");
  for (const char* hint : {"ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "mmio", "unified"}) {
    decoder.take(hint);
  }
  const std::vector<std::string_view> rest(decoder.modifiers().begin(), decoder.modifiers().end());
  for (const std::string_view hint : rest) {
    if (hint.starts_with("L1::") || hint.starts_with("L2::")) decoder.take(hint);
  }
  return has_policy;
}

Lanes<Address> lane_addresses(const WarpContext& warp, const Instruction& in) {
  const auto addressing = in.mode<Addressing>();
  const Register* parts = in.info->sources().data();
  const auto offset = static_cast<Address>(addressing.offset);
  Lanes<Address> addresses;
  const auto fill = [&]<class Key>(const Key* keys, auto address_of) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses[lane] = address_of(keys[lane]);
  };
  if (addressing.form == AddressForm::word) {
    fill(warp.row<std::uint32_t>(parts[0].slot),
         [&](std::uint32_t key) { return key + static_cast<std::uint32_t>(offset); });
  } else if (addressing.form == AddressForm::wide) {
    fill(warp.row<Address>(parts[0].slot), [&](Address key) { return key + offset; });
  } else {
    const Address start = *warp.row<Address>(parts[0].slot) + offset;
    const int shift = addressing.size_shift;
    const auto indexed = [&](auto key) { return start + (static_cast<Address>(key) << shift); };
    addressing.form == AddressForm::signed_index
        ? fill(warp.row<std::int32_t>(parts[1].slot), indexed)
        : fill(warp.row<std::uint32_t>(parts[1].slot), indexed);
  }
  return addresses;
}

const Instruction* run_polled(WarpContext& warp, const Instruction& in, Handler read) {
  if (!has_looped(*warp.block)) return read(warp, in);
  const Lanes<Address> addresses = lane_addresses(warp, in);
  read(warp, in);
  std::uint64_t digest = with_cells(warp.active, addresses.data(), warp.active);
  for (const Register result : in.info->results()) {
    digest = result.width == Width::wide
                 ? with_cells(digest, warp.row<std::uint64_t>(result.slot), warp.active)
                 : with_cells(digest, warp.row<std::uint32_t>(result.slot), warp.active);
  }
  warp.note_poll(in, digest);
  const Address first = addresses[lowest_lane(warp.active)];
  const ptx::Space space = in.mode<Addressing>().space;
  const bool is_global = space == ptx::Space::global ||
                         (space == ptx::Space::generic && space_of(first) == ptx::Space::global);
  if (is_global && !is_in_device_arena(first)) warp.environment->polled_host_memory = true;
  return &in + 1;
}

}  // namespace warpstep

#include "interpreter/instructions/core/memory_operands.hpp"

namespace warpstep {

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
  for (const char* hint : {"ca", "cg", "cs", "lu", "cv", "wb", "wt", "mmio", "unified"}) {
    decoder.take(hint);
  }
  for (const char* hint :
       {"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
        "L1::no_allocate", "L2::evict_normal", "L2::evict_unchanged", "L2::evict_first",
        "L2::evict_last", "L2::64B", "L2::128B", "L2::256B"}) {
    // createpolicy names two priorities, which may be the same.
    while (decoder.take(hint)) {
    }
  }
  return has_policy;
}

Operation& emit_routed(Decoder& decoder, const AccessDetail& access, Addressing addressing,
                       MemoryUse use, UndefinedBits rule, Values results, Values sources) {
  const Order order = access.mode.order;
  const Sync sync = order == Order::weak      ? Sync::none
                    : order == Order::acquire ? Sync::acquire
                    : order >= Order::release ? Sync::release
                                              : Sync::strong_access;
  Effects effects = Effects::query(rule).touching(use).synchronizing(sync).with_roles(1);
  effects.element_bytes = static_cast<std::uint8_t>(access.mode.size / addressing.count);
  effects.is_private = access.mode.space == ptx::Space::local;
  Operation& operation =
      decoder.emit(Handler{nullptr}, effects, std::move(results), std::move(sources));
  operation.idiom = access.mode.kind == AccessKind::atomic ? Idiom::atomic : Idiom::load_or_store;
  return operation.with_mode(addressing).with_detail(access);
}

}  // namespace warpstep

// Decodes ld and st. Parameters mostly live in registers, and then these are moves.
#include "interpreter/instructions/core/loads_and_stores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/core/memory_operands.hpp"
#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

using ptx::Space;
using ptx::Type;

struct Form {
  AccessMode mode;
  Type type = Type::b32;
  unsigned count = 1;
  /// Bytes in each register.
  unsigned size = 4;
  Proxy proxy = Proxy::generic;
};

Form take_form(Decoder& decoder, AccessKind kind) {
  Form form{{.space = decoder.take_space(), .kind = kind}};
  take_order_and_scope(decoder, form.mode);
  if (kind == AccessKind::load && (decoder.take("nc") || decoder.take("proxy::readonly")))
    form.proxy = Proxy::read_only;
  decoder.expect_operands(take_cache_hints(decoder) ? 3 : 2);
  form.count = decoder.take<unsigned>({{"v2", 2}, {"v4", 4}, {"v8", 8}}).value_or(1);
  form.type = decoder.take_type();
  if (form.type == Type::pred) decoder.reject("a predicate cannot be loaded or stored");
  const unsigned bytes = form.count * ptx::size_of(form.type);
  if (bytes > 32) decoder.reject("it moves more than 32 bytes");
  form.mode.size = form.mode.alignment = static_cast<std::uint8_t>(bytes);
  form.size = std::min(ptx::size_of(form.type), 8U);
  form.count = bytes / form.size;
  return form;
}

/// A parameter that an address names directly, and the offset into it.
struct NamedParameter {
  ptx::Symbol symbol;
  unsigned offset = 0;
};

std::optional<NamedParameter> named_parameter(Decoder& decoder, const ptx::Operand& address,
                                              const Form& form) {
  if (address.kind != ptx::Operand::Kind::address || address.elements.empty()) return {};
  const ptx::Operand& base = address.elements.front();
  if (base.kind != ptx::Operand::Kind::symbol) return {};
  const ptx::Variable* variable = decoder.function().variable(base.symbol);
  if (variable == nullptr || variable->space != Space::param) return {};
  const std::uint64_t offset = address.bits + base.bits;
  if (offset >= variable->size || offset + form.mode.size > round_up(variable->size, 4)) {
    decoder.reject("it reaches outside its parameter");
  }
  if (offset % std::min(form.size, 4U) != 0) decoder.reject("its offset is misaligned");
  return NamedParameter{base.symbol, static_cast<unsigned>(offset)};
}

unsigned bytes_in(Value value) { return value.width == Width::wide ? 8 : 4; }

void load_from_chunks(Decoder& decoder, const Values& chunks, unsigned offset, unsigned size,
                      bool is_signed, Value to) {
  const unsigned chunk = bytes_in(chunks.front());
  if (offset % chunk + size <= chunk) {
    return emit_extract(decoder, to, chunks[offset / chunk], offset % chunk, size, is_signed);
  }
  const Value low = decoder.temporary(Width::wide);
  const Value high = decoder.temporary(Width::word);
  emit_extract(decoder, low, chunks[offset / chunk], offset % chunk, 4);
  emit_extract(decoder, high, chunks[(offset + 4) / chunk], (offset + 4) % chunk, 4);
  emit_insert(decoder, to, low, high, 4, 4);
}

void store_to_chunks(Decoder& decoder, const Values& chunks, unsigned offset, unsigned size,
                     Value from) {
  const unsigned chunk = bytes_in(chunks.front());
  if (size == chunk && offset % chunk == 0) return decoder.emit_copy(chunks[offset / chunk], from);
  for (unsigned done = 0; done < size; done += 4) {
    const Value part = decoder.temporary(Width::word);
    emit_extract(decoder, part, from, done, 4);
    const Value to = chunks[(offset + done) / chunk];
    emit_insert(decoder, to, to, part, (offset + done) % chunk, std::min(size, 4U));
  }
}

struct Argument {
  std::uint32_t offset;
  std::uint8_t size;
  bool is_signed;
};

void read_argument(WarpContext& warp, const Instruction& in) {
  const auto argument = in.mode<Argument>();
  const std::vector<std::byte>& arguments = warp.launch().arguments;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &arguments[argument.offset],
              std::min<std::size_t>(argument.size, arguments.size() - argument.offset));
  const std::uint64_t sign = std::uint64_t{argument.is_signed} << (8 * argument.size - 1);
  fill_register(warp, in.info->operands.front(), (bits ^ sign) - sign);
}

Value kernel_argument(Draft& draft, Argument argument) {
  const std::uint64_t key =
      std::uint64_t{argument.offset} << 8 | argument.size << 1 | argument.is_signed;
  return draft.prologue_value(
      {nullptr, key}, {width_of(argument.size), Storage::launch, true},
      Operation{.run = straight<read_argument>, .effects = Effects::query(UndefinedBits::none)}
          .with_mode(argument));
}

Operation& emit_transfer(Decoder& decoder, AccessMode mode, Addressing addressing, Value address,
                         const Values& data) {
  const bool loads = mode.kind == AccessKind::load;
  Values sources = {address};
  if (!loads) sources.insert(sources.end(), data.begin(), data.end());
  return emit_routed(decoder, {.mode = mode, .may_poll = loads && mode.order != Order::weak},
                     addressing, loads ? MemoryUse::load : MemoryUse::store,
                     UndefinedBits::transferred, loads ? data : Values{}, std::move(sources));
}

/// A vector of 32 bytes leaves the memory of its sinks alone, so each other element goes by itself.
void emit_with_gaps(Decoder& decoder, const Form& form, const ptx::Operand& where,
                    const std::vector<ptx::Operand>& elements) {
  if (elements.size() != form.count) decoder.reject("its vector has the wrong length");
  const Value address = decoder.temporary(Width::wide);
  decoder.emit_copy(address, decoder.address(where, form.mode.space));
  AccessMode mode = form.mode;
  mode.size = static_cast<std::uint16_t>(form.size);
  for (unsigned i = 0; i < form.count; ++i) {
    if (elements[i].kind == ptx::Operand::Kind::sink) continue;
    mode.alignment =
        static_cast<std::uint8_t>(1U << std::countr_zero(i * form.size | form.mode.size));
    Addressing addressing{static_cast<std::int32_t>(i * form.size), mode.space};
    addressing.size_shift = std::countr_zero(form.size);
    const Value data = mode.kind == AccessKind::load ? decoder.destination(elements[i], form.type)
                                                     : decoder.source(elements[i], form.type);
    emit_transfer(decoder, mode, addressing, address, {data}).effects.proxy = form.proxy;
  }
}

bool has_gaps(const Form& form, const ptx::Operand& vector) {
  return form.mode.size == 32 && form.type != Type::b128 &&
         std::ranges::count(vector.elements, ptx::Operand::Kind::sink, &ptx::Operand::kind) != 0;
}

void emit_memory_access(Decoder& decoder, Form form, const ptx::Operand& where,
                        const Values& data) {
  // Outside a kernel, a parameter that is reached by address lives in the frame.
  if (form.mode.space == Space::param && !decoder.function().signature().is_kernel) {
    form.mode.space = Space::local;
  }
  Addressing addressing{.count = static_cast<std::uint8_t>(form.count),
                        .is_signed = ptx::is_signed(form.type)};
  const Value address = decode_address(decoder, where, form.mode, addressing);
  emit_transfer(decoder, form.mode, addressing, address, data).effects.proxy = form.proxy;
}

void decode_ld(Decoder& decoder) {
  const Form form = take_form(decoder, AccessKind::load);
  decoder.passes_pointers(form.size == 8 ? PointerFlow::loaded : PointerFlow::scaled);
  if (has_gaps(form, decoder.operand(0))) {
    return emit_with_gaps(decoder, form, decoder.operand(1), decoder.operand(0).elements);
  }
  const Values data = decoder.destinations(decoder.operand(0), form.type);
  if (data.size() != form.count) decoder.reject("its vector has the wrong length");
  FunctionBuilder& function = decoder.function();
  const std::optional<NamedParameter> parameter =
      named_parameter(decoder, decoder.operand(1), form);
  const Values* chunks = parameter ? function.chunks(parameter->symbol) : nullptr;
  if (chunks == nullptr && !(parameter && function.signature().is_kernel)) {
    return emit_memory_access(decoder, form, decoder.operand(1), data);
  }
  const bool is_signed = ptx::is_signed(form.type) && form.size < 4;
  for (unsigned i = 0; i < form.count; ++i) {
    const unsigned offset = parameter->offset + i * form.size;
    if (chunks != nullptr) {
      load_from_chunks(decoder, *chunks, offset, form.size, is_signed, data[i]);
    } else {
      const auto start = static_cast<std::uint32_t>(function.address_of(parameter->symbol).offset);
      const Argument argument{start + offset, static_cast<std::uint8_t>(form.size), is_signed};
      decoder.emit_copy(data[i], kernel_argument(function.draft, argument));
    }
  }
}

void decode_st(Decoder& decoder) {
  const Form form = take_form(decoder, AccessKind::store);
  if (form.mode.order != Order::is_volatile) decoder.passes_pointers(PointerFlow::stored);
  if (form.mode.space == Space::constant) decoder.reject("constant memory cannot be written");
  if (has_gaps(form, decoder.operand(1))) {
    return emit_with_gaps(decoder, form, decoder.operand(0), decoder.operand(1).elements);
  }
  const Values data = decoder.sources(decoder.operand(1), form.type);
  if (data.size() != form.count) decoder.reject("its vector has the wrong length");
  const std::optional<NamedParameter> parameter =
      named_parameter(decoder, decoder.operand(0), form);
  const Values* chunks = parameter ? decoder.function().chunks(parameter->symbol) : nullptr;
  if (chunks == nullptr) return emit_memory_access(decoder, form, decoder.operand(0), data);
  for (unsigned i = 0; i < form.count; ++i) {
    store_to_chunks(decoder, *chunks, parameter->offset + i * form.size, form.size, data[i]);
  }
}

/// The sources are the address and the size.
void clear_in_bulk(WarpContext& warp, const Instruction& in) {
  constexpr std::uint64_t kLongest = 256;
  constexpr std::uint8_t kUnit = 8;
  std::vector<std::span<std::byte>> pieces;
  for (const unsigned lane : EachLane{warp.active}) {
    const Address address = warp.get(in, 0, lane);
    const std::uint64_t size = warp.get(in, 1, lane);
    if (in.mode<Space>() == Space::generic && space_of(address) != Space::shared) {
      warp.fault(Fault::Kind::illegal_address, lane, "st.bulk needs shared memory", address);
    }
    if (size % kUnit != 0) {
      warp.fault(Fault::Kind::misaligned_address, lane,
                 fmt::format("st.bulk of {} bytes, which is not a multiple of 8", size), address);
    }
    // One that is too long has left shared memory by then.
    for (std::uint64_t at = 0; at < std::min(size, warp.block->shared.size() + 1); at += kLongest) {
      const AccessMode mode{.space = in.mode<Space>(),
                            .kind = AccessKind::store,
                            .alignment = kUnit,
                            .size = static_cast<std::uint16_t>(std::min(size - at, kLongest))};
      pieces.emplace_back(access_lane(warp, mode, lane, address + at), mode.size);
    }
  }
  for (const std::span<std::byte> piece : pieces) std::ranges::fill(piece, std::byte{0});
}

void decode_st_bulk(Decoder& decoder) {
  decoder.take("weak");
  const Space space = decoder.take("shared::cta") ? Space::shared : Space::generic;
  decoder.expect_operands(3);
  if (decoder.integer(decoder.operand(2)) != 0) decoder.reject("it can store only zeros");
  const ptx::Operand& size = decoder.operand(1);
  const bool is_wide = size.kind != ptx::Operand::Kind::reg ||
                       decoder.function().reg(size.index).width == Width::wide;
  constexpr Effects kEffects =
      Effects::query(UndefinedBits::none).touching(MemoryUse::store).with_roles(2);
  decoder
      .emit(straight<clear_in_bulk>, kEffects, {},
            {decoder.address(decoder.operand(0), space),
             decoder.source(size, is_wide ? Type::u64 : Type::u32)})
      .with_mode(space);
}

void decode_cache_control(Decoder& decoder) {
  decoder.take_space();
  take_cache_hints(decoder);
  for (const char* modifier : {"L1", "L1::32B", "L2", "tensormap", "valid_addr"})
    decoder.take(modifier);
}

constexpr std::uint32_t kDiscardedBytes = 128;

/// A GPU may keep the values too, so only the checkers hear of it.
void discard(WarpContext& warp, const Instruction& in) {
  if (!warp.reports_sync) return;
  require_direct_memory(warp);
  for (const unsigned lane : EachLane{warp.active}) {
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::discard,
                          .lanes = lane_bit(lane),
                          .address = warp.get(in, 0, lane),
                          .size = kDiscardedBytes});
  }
}

void decode_discard(Decoder& decoder) {
  decode_cache_control(decoder);
  decoder.expect_operands(2);
  decoder.emit(straight<discard>, Effects::action(UndefinedBits::none).with_roles(1), {},
               {decoder.address(decoder.operand(0), Space::global)});
}

void decode_createpolicy(Decoder& decoder) {
  decode_cache_control(decoder);
  for (const char* modifier : {"range", "fractional", "cvt"}) decoder.take(modifier);
  decoder.take_type({Type::b64});
  decoder.emit_copy(decoder.destination(0, Type::b64), decoder.constant(0, Width::wide));
}

constexpr std::array kInstructions = {
    InstructionSpec{
        "ld", decode_ld,
        "every space, type, order and scope; up to 32 bytes; .nc; cache hints have no effect"},
    InstructionSpec{"ldu", decode_ld, "as ld"},
    InstructionSpec{
        "st", decode_st,
        "every space, type, order and scope; up to 32 bytes; cache hints have no effect"},
    InstructionSpec{"st.bulk", decode_st_bulk, "all forms"},
    InstructionSpec{"prefetch", decode_cache_control, "no effect"},
    InstructionSpec{"prefetchu", decode_cache_control, "no effect"},
    InstructionSpec{"applypriority", decode_cache_control, "no effect"},
    InstructionSpec{"discard", decode_discard,
                    "the bytes keep their values, and count as unwritten"},
    InstructionSpec{"createpolicy", decode_createpolicy, "gives a policy that has no effect"},
};

}  // namespace

void emit_local_store(Decoder& decoder, Value address, std::int32_t offset, Value data) {
  const auto size = static_cast<std::uint8_t>(bytes_in(data));
  const AccessMode mode{
      .space = Space::local, .kind = AccessKind::store, .alignment = size, .size = size};
  Addressing addressing{offset, Space::local};
  addressing.size_shift = std::countr_zero(size);
  emit_transfer(decoder, mode, addressing, address, {data});
}

std::span<const InstructionSpec> load_and_store_instructions() { return kInstructions; }

}  // namespace warpstep

// mov, and the instructions that convert and test addresses.
#include "interpreter/instructions/core/moves.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/special_registers.hpp"
#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/instructions/lanewise.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

using ptx::Space;
using ptx::Type;
using Word = std::uint32_t;
using Wide = std::uint64_t;

struct Field {
  std::uint8_t shift;
  std::uint8_t bits;
  bool is_signed;
};

template <class T>
T same(T a) {
  return a;
}

template <class To, class From>
To resized(From a) {
  return static_cast<To>(a);
}

template <class To, class From>
To extract(From a, Field field) {
  const To sign = To{field.is_signed} << (field.bits - 1);
  const To bits = static_cast<To>(a >> field.shift) & (~To{0} >> (8 * sizeof(To) - field.bits));
  return (bits ^ sign) - sign;
}

template <class T>
T insert(T base, Word part, Field field) {
  const T mask = (~T{0} >> (8 * sizeof(T) - field.bits)) << field.shift;
  return (base & ~mask) | ((T{part} << field.shift) & mask);
}

Wide sum(Wide a, Wide b) { return a + b; }

template <class Index, class Base = Wide>
Base element_address(Base base, Index index, Scaling scaling) {
  return base + (static_cast<Base>(index) << scaling.shift);
}

bool points_into(Wide generic, Space space) { return space_of(generic) == space; }

template <bool Invert>
void copy_predicate(WarpContext& warp, const Instruction& in) {
  const LaneMask value = warp.predicate(in.slots[1]) ^ (Invert ? kAllLanes : 0);
  LaneMask& result = warp.predicate(in.slots[0]);
  result = (result & ~warp.active) | (value & warp.active);
}

void fill_constant(WarpContext& warp, const Instruction& in) {
  fill_register(warp, in.info->operands.front(), in.immediate);
}

template <class Cell>
struct ToOtherWarps {
  template <class Rows>
  static const Instruction* run(WarpContext& context, const Instruction& in) {
    const Slot slot = in.slots[0];
    const Cell* cells = context.row<Cell>(slot);
    for (Warp& warp : std::span(context.block->warps).subspan(1)) {
      if constexpr (std::is_same_v<Cell, bool>) {
        *warp.row<LaneMask>(slot) = context.predicate(slot);
      } else {
        Rows::copy(warp.row<Cell>(slot), cells);
      }
    }
    return &in + 1;
  }
};

ThreadView thread(const WarpContext& warp, unsigned lane) {
  return {*warp.grid, *warp.block, warp.warp->index, lane};
}

/// A block's prologue runs it, and the next instruction reads the row in vectors as wide.
struct ReadUniformSpecial {
  template <class Rows>
  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const auto* reg = in.mode<const SpecialRegister*>();
    const std::uint64_t bits = reg->read(thread(warp, 0));
    if (reg->width == Width::word) {
      std::fill_n(warp.row<Word>(in.slots[0]), kWarpSize, static_cast<Word>(bits));
    } else {
      fill_register(warp, in.info->operands.front(), bits);
    }
    return &in + 1;
  }
};

void read_special(WarpContext& warp, const Instruction& in) {
  const auto* reg = in.mode<const SpecialRegister*>();
  for (const unsigned lane : EachLane{warp.active}) {
    warp.set(in, 0, lane, reg->read(thread(warp, lane)));
  }
}

void read_clock(WarpContext& warp, const Instruction& in) {
  constexpr std::uint64_t kCyclesPerRead = 16;
  warp.block->clock += kCyclesPerRead;
  const std::uint64_t now = in.mode<const SpecialRegister*>()->read(thread(warp, 0));
  if ((warp.active | in.spare_lanes) == kAllLanes)
    return fill_register(warp, in.info->operands.front(), now);
  for (const unsigned lane : EachLane{warp.active}) warp.set(in, 0, lane, now);
}

void test_constant_space(WarpContext& warp, const Instruction& in) {
  for (const unsigned lane : EachLane{warp.active}) {
    const Address address = warp.get(in, 1, lane);
    const Allocation* allocation = warp.environment->memory->find(address);
    const bool is_constant = allocation != nullptr && allocation->kind == MemoryKind::constant;
    const bool is_global =
        !is_constant && space_of(address) != Space::shared && space_of(address) != Space::local;
    warp.set(in, 0, lane, (in.mode<Space>() == Space::constant ? is_constant : is_global) ? 1 : 0);
  }
}

bool in_own_shared(Wide generic, Wide own) {
  const Wide tag = tag_in(generic - kSharedWindow);
  return tag == 0 || tag == own;
}

/// A tag takes an access off the quick routes, so only a pair's odd block gets one.
void read_own_tag(WarpContext& warp, const Instruction& in) {
  const std::uint32_t rank = warp.block->cluster_rank;
  fill_register(warp, in.info->operands.front(), rank % 2 != 0 ? tag_of_rank(rank) : 0);
}

Value own_tag(Decoder& decoder) {
  static constexpr char kKey = 0;
  if (!works_in_pairs(decoder)) return decoder.constant(0, Width::wide);
  return decoder.function().draft.prologue_value(
      {&kKey, 0}, {Width::wide, Storage::block, true},
      {.run = straight<read_own_tag>, .effects = Effects::query(UndefinedBits::none)});
}

/// The part of a shared address, or of a generic one, that names a block of the cluster.
constexpr Wide kRankField = Wide{0xff} << kClusterRankShift;

void map_address(WarpContext& warp, const Instruction& in) {
  for (const unsigned lane : EachLane{warp.active}) {
    const Wide rank = warp.get(in, 2, lane);
    const Wide tag = rank == warp.block->cluster_rank ? warp.get(in, 3, lane) : tag_of_rank(rank);
    warp.set(in, 0, lane, (warp.get(in, 1, lane) & ~kRankField) | (tag & kRankField));
  }
}

void rank_of_address(WarpContext& warp, const Instruction& in) {
  for (const unsigned lane : EachLane{warp.active}) {
    const Wide tag = warp.get(in, 1, lane) & kRankField;
    warp.set(in, 0, lane, rank_named_by(tag, warp.block->cluster_rank));
  }
}

/// The type of each of `count` equal parts of `whole`.
Type part_type(const Decoder& decoder, Type whole, std::size_t count) {
  for (const Type type : {Type::b8, Type::b16, Type::b32, Type::b64}) {
    if (ptx::size_of(type) * count == ptx::size_of(whole)) return type;
  }
  decoder.reject("its vector does not divide the type evenly");
}

void decode_pack(Decoder& decoder, Type type) {
  const Type part = part_type(decoder, type, decoder.operand(1).elements.size());
  const unsigned size = ptx::size_of(part);
  const Values parts = decoder.sources(decoder.operand(1), part);
  auto next = parts.begin();
  for (const Value whole : decoder.destinations(decoder.operand(0), type)) {
    const unsigned bytes = std::min(ptx::size_of(type), 8U);
    Value packed = size == bytes ? *next++ : decoder.constant(0, whole.width);
    for (unsigned first = 0; size != bytes && first < bytes; first += size) {
      const Value more = decoder.temporary(whole.width);
      emit_insert(decoder, more, packed, *next++, first, size);
      packed = more;
    }
    decoder.emit_copy(whole, packed);
  }
}

void decode_unpack(Decoder& decoder, Type type) {
  const Type part = part_type(decoder, type, decoder.operand(0).elements.size());
  const unsigned size = ptx::size_of(part);
  Values wholes;
  for (const Value whole : decoder.sources(decoder.operand(1), type)) {
    wholes.push_back(decoder.temporary(whole.width));
    decoder.emit_copy(wholes.back(), whole);
  }
  unsigned first = 0;
  for (const Value to : decoder.destinations(decoder.operand(0), part)) {
    emit_extract(decoder, to, wholes[first / 8], first % 8, size);
    first += size;
  }
}

void decode_mov(Decoder& decoder) {
  const bool whole_vectors = decoder.take("v2") || decoder.take("v4");
  const Type type = decoder.take_type();
  decoder.expect_operands(2);
  const auto is_vector = [&](std::size_t index) {
    return !whole_vectors && decoder.operand(index).kind == ptx::Operand::Kind::vector;
  };
  if (is_vector(0) != is_vector(1)) {
    return is_vector(1) ? decode_pack(decoder, type) : decode_unpack(decoder, type);
  }
  if (decoder.operand(1).elements.empty()) decoder.passes_pointers(PointerFlow::copied);
  Values from = decoder.sources(decoder.operand(1), type);
  const Values to = decoder.destinations(decoder.operand(0), type);
  if (from.size() != to.size()) decoder.reject("its operands differ in length");
  if (from.size() > 1) {
    for (Value& value : from) {
      const Value held = decoder.temporary(value.width);
      decoder.emit_copy(held, std::exchange(value, held));
    }
  }
  for (std::size_t i = 0; i < to.size(); ++i) decoder.emit_copy(to[i], from[i]);
}

void decode_cvta(Decoder& decoder) {
  const bool to_space = decoder.take("to");
  Space space = decoder.take_space();
  if (space == Space::generic) decoder.reject("it names no state space");
  decoder.take_type({Type::u64});
  decoder.expect_operands(2);
  // A function's parameter whose address is taken lives in its frame.
  if (space == Space::param && !to_space && !decoder.function().signature().is_kernel) {
    space = Space::local;
  }
  decoder.passes_pointers(to_space && space == Space::shared ? PointerFlow::to_shared
                                                             : PointerFlow::copied);
  const Address window = window_of(space);
  const Value address =
      emit_offset(decoder, decoder.source(1, Type::u64), to_space ? -window : window);
  decoder.emit_copy(decoder.destination(0, Type::u64), address);
}

void decode_isspacep(Decoder& decoder) {
  const bool in_cluster = decoder.take("shared::cluster");
  const Space space = in_cluster ? Space::shared : decoder.take_space();
  if (space == Space::generic) decoder.reject("it names no state space");
  if (space == Space::global || space == Space::constant) {
    decoder.expect_operands(2);
    decoder
        .emit(straight<test_constant_space>, Effects::query(UndefinedBits::spread),
              {decoder.destination(0, Type::pred)}, {decoder.source(1, Type::u64)})
        .with_mode(space);
  } else if (space == Space::shared && !in_cluster) {
    decoder.expect_operands(2);
    decoder.emit(per_lane<in_own_shared>, Effects::pure(UndefinedBits::spread),
                 {decoder.destination(0, Type::pred)},
                 {decoder.source(1, Type::u64), own_tag(decoder)});
  } else {
    decoder.emit_computation(per_lane<points_into>, {Type::pred, Type::u64}).with_mode(space);
  }
}

void decode_mapa(Decoder& decoder) {
  decoder.take("shared::cluster");
  const Type type = decoder.take_type({Type::u32, Type::u64});
  decoder.expect_operands(3);
  decoder.emit(straight<map_address>, Effects::query(UndefinedBits::spread),
               {decoder.destination(0, type)},
               {decoder.source(1, type), decoder.source(2, Type::u32), own_tag(decoder)});
}

void decode_getctarank(Decoder& decoder) {
  decoder.take("shared::cluster");
  const Type type = decoder.take_type({Type::u32, Type::u64});
  decoder.expect_operands(2);
  decoder.emit(straight<rank_of_address>, Effects::query(UndefinedBits::spread),
               {decoder.destination(0, Type::u32)}, {decoder.source(1, type)});
}

constexpr std::array kInstructions = {
    InstructionSpec{"mov", decode_mov,
                    "every type; addresses, special registers; packs and unpacks up to .b128"},
    InstructionSpec{"cvta", decode_cvta, "to and from every space; .u64"},
    InstructionSpec{"isspacep", decode_isspacep, "every space"},
    InstructionSpec{"mapa", decode_mapa, "generic and .shared::cluster; .u32 .u64"},
    InstructionSpec{"getctarank", decode_getctarank, "generic and .shared::cluster; .u32 .u64"},
};

Field field_of(unsigned first, unsigned bytes, bool is_signed) {
  return {static_cast<std::uint8_t>(8 * first), static_cast<std::uint8_t>(8 * bytes), is_signed};
}

}  // namespace

Operation copy_operation(VectorIsa isa, Value to, Value from) {
  const auto index = static_cast<unsigned>(isa);
  const Handler run = to.width == Width::predicate ? straight<copy_predicate<false>>
                      : to.width == Width::word    ? vectorized<same<Word>>[index]
                                                   : vectorized<same<Wide>>[index];
  return {.run = run,
          .effects = Effects::pure(UndefinedBits::copied),
          .results = {to},
          .sources = {from}};
}

void emit_extract(Decoder& decoder, Value to, Value from, unsigned first, unsigned bytes,
                  bool is_signed) {
  const bool to_wide = to.width == Width::wide;
  const bool from_wide = from.width == Width::wide;
  if (to_wide == from_wide && bytes == (to_wide ? 8 : 4)) return decoder.emit_copy(to, from);
  if (to_wide != from_wide && first == 0 && bytes == 4) {
    const HandlerSet& run = from_wide   ? vectorized<resized<Word, Wide>>
                            : is_signed ? vectorized<resized<std::int64_t, std::int32_t>>
                                        : vectorized<resized<Wide, Word>>;
    Operation& resize = decoder.emit(run, Effects::pure(UndefinedBits::moved), {to}, {from});
    if (to_wide) resize.idiom = is_signed ? Idiom::widen_signed : Idiom::widen_unsigned;
    return;
  }
  const HandlerSet& run =
      to_wide ? (from_wide ? per_lane<extract<Wide, Wide>> : per_lane<extract<Wide, Word>>)
              : (from_wide ? vectorized<extract<Word, Wide>> : vectorized<extract<Word, Word>>);
  decoder.emit(run, Effects::pure(UndefinedBits::moved), {to}, {from})
      .with_mode(field_of(first, bytes, is_signed));
}

void emit_insert(Decoder& decoder, Value to, Value base, Value part, unsigned first,
                 unsigned bytes) {
  decoder
      .emit(to.width == Width::wide ? vectorized<insert<Wide>> : vectorized<insert<Word>>,
            Effects::pure(UndefinedBits::moved), {to}, {base, part})
      .with_mode(field_of(first, bytes, false));
}

Value emit_offset(Decoder& decoder, Value base, std::uint64_t offset) {
  if (base.width == Width::word) {
    const Value wide = decoder.temporary(Width::wide);
    emit_extract(decoder, wide, base, 0, 4);
    base = wide;
  }
  if (offset == 0) return base;
  const Value result = decoder.temporary(Width::wide);
  // A pointer that is only put in another space is still a copy.
  decoder
      .emit(vectorized<sum>, Effects::pure(UndefinedBits::moved), {result},
            {base, decoder.constant(offset, Width::wide)})
      .idiom = Idiom::add64;
  return result;
}

Value emit_not(Decoder& decoder, Value predicate) {
  const Value result = decoder.temporary(Width::predicate);
  decoder
      .emit(straight<copy_predicate<true>>, Effects::pure(UndefinedBits::mixed), {result},
            {predicate})
      .idiom = Idiom::negate;
  return result;
}

Value special_value(Decoder& decoder, std::string_view name) {
  using Varies = SpecialRegister::Varies;
  const SpecialRegister* reg = find_special_register(name);
  if (reg == nullptr) decoder.reject(fmt::format("there is no special register {}", name));
  decoder.function().draft.program.uses_reserved_shared |= name.starts_with("%reserved_smem");
  if (reg->varies == Varies::by_time) {
    const Value now = decoder.temporary(reg->width);
    decoder.emit(straight<read_clock>, Effects::clock(), {now}, {}).with_mode(reg);
    return now;
  }
  const bool uniform = reg->varies != Varies::by_thread;
  const auto isa = static_cast<unsigned>(decoder.isa());
  Operation read{.run = uniform ? for_each_isa<ReadUniformSpecial>[isa] : straight<read_special>,
                 .effects = uniform ? Effects::query(UndefinedBits::none) : Effects::place()};
  const Storage storage = reg->varies == Varies::by_block ? Storage::block : Storage::launch;
  ValueInfo info{reg->width, storage, uniform};
  if (name.starts_with("%tid.")) info.lane_step = name == "%tid.x" ? 1 : 0;
  return decoder.function().draft.prologue_value({reg, 0}, info, read.with_mode(reg));
}

bool works_in_pairs(Decoder& decoder) {
  struct Answer : std::optional<bool> {};
  auto& answer = decoder.function_state().get<Answer>();
  const ptx::Module& module = decoder.module();
  if (!answer) {
    answer.emplace(module.target.number >= 100 &&
                   module.text.find("cta_group::2") != std::string::npos);
  }
  return *answer;
}

Value tagged_as_own(Decoder& decoder, Value address) {
  const Value tagged = decoder.temporary(Width::wide);
  decoder.emit(vectorized<sum>, Effects::pure(UndefinedBits::moved), {tagged},
               {address, own_tag(decoder)});
  return tagged;
}

void fill_register(WarpContext& warp, Register reg, std::uint64_t bits) {
  if (reg.width == Width::predicate) warp.predicate(reg.slot) = bits != 0 ? kAllLanes : 0;
  if (reg.width == Width::word) std::fill_n(warp.row<Word>(reg.slot), kWarpSize, bits);
  if (reg.width == Width::wide) std::fill_n(warp.row<Wide>(reg.slot), kWarpSize, bits);
}

Handler element_address_handler(VectorIsa isa, bool is_signed) {
  return (is_signed ? vectorized<element_address<std::int32_t>>
                    : vectorized<element_address<Word>>)[static_cast<unsigned>(isa)];
}

Handler shifted_sum_handler(VectorIsa isa, Width width) {
  const HandlerSet& handlers = width == Width::wide ? vectorized<element_address<Wide, Wide>>
                                                    : vectorized<element_address<Word, Word>>;
  return handlers[static_cast<unsigned>(isa)];
}

Handler spreading_handler(VectorIsa isa, Width width) {
  const HandlerSet& handlers = width == Width::word   ? for_each_isa<ToOtherWarps<Word>>
                               : width == Width::wide ? for_each_isa<ToOtherWarps<Wide>>
                                                      : up_to_avx2<ToOtherWarps<bool>>;
  return handlers[static_cast<unsigned>(isa)];
}

Handler fill_handler() { return straight<fill_constant>; }

std::span<const InstructionSpec> move_instructions() { return kInstructions; }

}  // namespace warpstep

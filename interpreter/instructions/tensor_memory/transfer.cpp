// tcgen05.ld, st and wait. A load has its values at once, since a GPU makes their users wait.
#include "interpreter/instructions/tensor_memory/transfer.hpp"

#include <fmt/core.h>

#include <cmath>

#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/tensor_memory/event.hpp"
#include "interpreter/instructions/tensor_memory/forms.hpp"

namespace warpstep::tmem {
namespace {

using Kind = TensorEvent::Kind;
using Shape = Transfer::Shape;
using ptx::Type;

/// A kernel that never waits must not take ever more memory.
constexpr std::size_t kMostPendingStores = 1024;
constexpr unsigned kMostRegisters = 128;

/// Of the registers that one thread loads.
struct Reduction {
  Type type = Type::f32;
  bool takes_greatest = false;
  bool takes_magnitudes = false;
  bool keeps_nan = false;

  [[nodiscard]] std::uint32_t of(std::span<const std::uint32_t> words) const {
    std::optional<std::uint32_t> best;
    for (std::uint32_t word : words) {
      if (takes_magnitudes) word &= INT32_MAX;
      if (type == Type::f32 && std::isnan(numeric::float_of(word))) {
        if (keeps_nan) return numeric::bits_of(numeric::kNan32);
      } else if (!best || (rank(word) > rank(*best)) == takes_greatest) {
        best = word;
      }
    }
    return best.value_or(numeric::bits_of(numeric::kNan32));
  }

 private:
  /// In the order of the values, with -0 below +0.
  [[nodiscard]] std::uint32_t rank(std::uint32_t word) const {
    constexpr std::uint32_t kSign = 1U << 31;
    if (type == Type::u32) return word;
    return type == Type::f32 && (word & kSign) != 0 ? ~word : word ^ kSign;
  }
};

struct Form {
  Transfer transfer;
  std::optional<Reduction> reduction;
};

/// A GPU takes the quarter from the warp, whatever the address says, and libraries rely on that.
Place start_of(WarpContext& warp, const Instruction& in, const Transfer& transfer) {
  const unsigned thread = lowest_lane(warp.active);
  const Place named = Place::of(uniform_source(warp, in, 0));
  const unsigned own = warp.warp->index % kQuarters * kWarpSize;
  const Place start{own + named.lane % kWarpSize, named.column};
  if (named.lane % kWarpSize + transfer.lanes() > kWarpSize) {
    warp.fault(Fault::Kind::illegal_address, thread,
               fmt::format("access to lanes {} to {} of tensor memory by a warp that reaches only "
                           "lanes {} to {}",
                           named.lane, named.lane + transfer.lanes() - 1, own, own + 31));
  }
  if (named.lane != start.lane) {
    const bool names_none = named.lane < kWarpSize || named.lane % kLanes == start.lane;
    report(warp,
           {names_none ? Misuse::Kind::tensor_lane_implied : Misuse::Kind::tensor_lane_foreign,
            Party::at(warp, in, thread),
            {},
            named.lane});
  }
  return start;
}

/// The running instruction's transfer, checked.
class Access {
 public:
  Access(WarpContext& warp, const Instruction& in, bool writes)
      : transfer(in.detail<Form>().transfer) {
    check_is_whole_warp(warp, in);
    transfer.start = start_of(warp, in, transfer);
    const unsigned halves = transfer.shape == Shape::s16x32x2 ? 2 : 1;
    Area area{.rank = warp.block->cluster_rank,
              .column = transfer.start.column,
              .columns = transfer.registers * kWarpSize / transfer.lanes() / halves *
                         (transfer.is_packed ? 2 : 1),
              .writes = writes};
    area.lanes[transfer.start.lane / kWarpSize] = first_lanes(transfer.lanes())
                                                  << transfer.start.lane % kWarpSize;
    areas_ = {area, area};
    areas_[1].column += transfer.split;
    count_ = halves;
    check_areas(warp, in, lowest_lane(warp.active), std::span(areas_).first(count_));
  }

  [[nodiscard]] TensorEvent event(Kind kind) const {
    return {.kind = kind, .areas = std::span(areas_).first(count_), .transfer = &transfer};
  }

  Transfer transfer;

 private:
  std::array<Area, 2> areas_;
  std::size_t count_ = 0;
};

void load(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return;
  const Access access(warp, in, false);
  const Transfer transfer = access.transfer;
  const Cells& cells = memory_of(*warp.block).cells;
  for (unsigned reg = 0; reg < transfer.registers; ++reg) {
    auto* row = warp.row<std::uint32_t>(in.slot(reg));
    for (const unsigned thread : EachLane{warp.active}) {
      row[thread] = transfer.read(cells, thread, reg);
    }
  }
  const std::optional<Reduction>& reduction = in.detail<Form>().reduction;
  for (const unsigned thread : EachLane{reduction ? warp.active : 0}) {
    const Place first = transfer.place_of(thread, 0);
    warp.set(in, transfer.registers, thread,
             reduction->of({&cells.at(first.lane, first.column), transfer.registers}));
  }
  notify(warp, access.event(Kind::load));
}

template <class Choose>
void finish_stores(Block& block, Choose is_due) {
  auto* pending = block.attachments.find<PendingStores>();
  if (pending == nullptr) return;
  Cells& cells = memory_of(block).cells;
  std::erase_if(*pending, [&](const PendingStore& store) {
    if (!is_due(store)) return false;
    for (unsigned reg = 0; reg < store.values.size(); ++reg) {
      for (const unsigned thread : EachLane{store.lanes}) {
        store.transfer.write(cells, thread, reg, store.values[reg][thread]);
      }
    }
    return true;
  });
}

void store(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return;
  const Access access(warp, in, true);
  auto& pending = warp.block->attachments.get<PendingStores>();
  if (pending.size() == kMostPendingStores) finish_all_stores(*warp.block);
  PendingStore& added = pending.emplace_back(
      PendingStore{Party::at(warp, in, lowest_lane(warp.active)), warp.active, access.transfer});
  added.values.reserve(access.transfer.registers);
  for (const Register reg : in.info->sources(Role::data)) {
    added.values.push_back(*warp.row<Lanes<std::uint32_t>>(reg.slot));
  }
  notify(warp, access.event(Kind::store));
}

void wait(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return;
  check_is_whole_warp(warp, in);
  if (in.mode<Kind>() == Kind::wait_stores) {
    finish_stores(*warp.block, [&](const PendingStore& each) {
      return each.issuer.thread / kWarpSize == warp.warp->index;
    });
  }
  notify(warp, {.kind = in.mode<Kind>()});
}

Transfer take_transfer(Decoder& decoder, std::string_view packing) {
  const auto shape = decoder.take<Shape>({{"32x32b", Shape::s32x32},
                                          {"16x64b", Shape::s16x64},
                                          {"16x128b", Shape::s16x128},
                                          {"16x256b", Shape::s16x256},
                                          {"16x32bx2", Shape::s16x32x2}});
  const auto repeats = decoder.take<unsigned>({{"x1", 1},
                                               {"x2", 2},
                                               {"x4", 4},
                                               {"x8", 8},
                                               {"x16", 16},
                                               {"x32", 32},
                                               {"x64", 64},
                                               {"x128", 128}});
  if (!shape || !repeats) decoder.reject("it needs a shape, and a count such as .x4");
  const unsigned registers = *repeats * (shape == Shape::s16x256   ? 4
                                         : shape == Shape::s16x128 ? 2
                                                                   : 1);
  if (registers > kMostRegisters) decoder.reject("its count is too large for its shape");
  matrix::take_sync(decoder);
  return {.shape = *shape, .is_packed = decoder.take(packing), .registers = registers};
}

/// Reads the split, if the shape has one, from this operand. Returns how many operands that takes.
std::size_t take_split(const Decoder& decoder, Transfer& transfer, std::size_t operand) {
  if (transfer.shape != Shape::s16x32x2) return 0;
  transfer.split = Place::of(decoder.integer(decoder.operand(operand))).column;
  return 1;
}

void expect_registers(const Decoder& decoder, const Values& values, const Transfer& transfer) {
  if (values.size() == transfer.registers) return;
  decoder.reject(
      fmt::format("its vector has {} registers instead of {}", values.size(), transfer.registers));
}

Reduction take_reduction(Decoder& decoder, const Transfer& transfer) {
  const auto takes_greatest = decoder.take<bool>({{"min", false}, {"max", true}});
  if (!takes_greatest) decoder.reject("it needs .min or .max");
  if (transfer.is_packed ||
      (transfer.shape != Shape::s32x32 && transfer.shape != Shape::s16x32x2)) {
    decoder.reject("this shape cannot be reduced");
  }
  const Type type = decoder.take_type({Type::f32, Type::u32, Type::s32});
  return {type, *takes_greatest, type == Type::f32 && decoder.take("abs"),
          type == Type::f32 && decoder.take("NaN")};
}

void decode_load(Decoder& decoder) {
  Form form{take_transfer(decoder, "pack::16b")};
  if (decoder.take("red")) {
    form.reduction = take_reduction(decoder, form.transfer);
  } else {
    decoder.take_type({Type::b32});
  }
  const std::size_t address = form.reduction ? 2 : 1;
  decoder.expect_operands(address + 1 + take_split(decoder, form.transfer, address + 1));
  Values results = decoder.destinations(decoder.operand(0), Type::b32);
  expect_registers(decoder, results, form.transfer);
  if (form.reduction) results.push_back(decoder.destination(1, Type::b32));
  Values sources = {tensor_address(decoder, address)};
  decoder.emit(straight<load>, kAction.with_roles(1), std::move(results), std::move(sources))
      .with_detail(form);
}

void decode_store(Decoder& decoder) {
  Form form{take_transfer(decoder, "unpack::16b")};
  decoder.take_type({Type::b32});
  const std::size_t vector = 1 + take_split(decoder, form.transfer, 1);
  decoder.expect_operands(vector + 1);
  Values sources = decoder.sources(decoder.operand(vector), Type::b32);
  expect_registers(decoder, sources, form.transfer);
  sources.insert(sources.begin(), tensor_address(decoder, 0));
  decoder.emit(straight<store>, kAction.with_roles(1), {}, std::move(sources)).with_detail(form);
}

template <Kind Which>
void decode_wait(Decoder& decoder) {
  decoder.expect_operands(0);
  matrix::take_sync(decoder);
  decoder.emit(straight<wait>, kAction, {}, {}).with_mode(Which);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"tcgen05.ld", decode_load, "every shape; .pack::16b, .red; its registers are ready at once"},
    {"tcgen05.st", decode_store, "every shape; .unpack::16b"},
    {"tcgen05.wait::ld", decode_wait<Kind::wait_loads>, "all forms"},
    {"tcgen05.wait::st", decode_wait<Kind::wait_stores>, "all forms"},
});

}  // namespace

void finish_all_stores(Block& block) {
  finish_stores(block, [](const PendingStore& /*store*/) { return true; });
}

std::span<const InstructionSpec> transfer_instructions() { return kInstructions; }

}  // namespace warpstep::tmem

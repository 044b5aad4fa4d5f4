// wgmma. Each of the four warps computes its 16 rows at once; only for observers does the reading
// of shared memory go on until the wait.
#include "interpreter/execution/convoy.hpp"
#include "interpreter/instructions/async/pending_copies.hpp"
#include "interpreter/instructions/matrix/product.hpp"
#include "interpreter/instructions/matrix/shared_matrix.hpp"
#include "interpreter/instructions/matrix/tables.hpp"
#include "interpreter/instructions/matrix/warpgroup_rules.hpp"

namespace warpstep::matrix {
namespace {

using Kind = AsyncEvent::Kind;
using ptx::Type;

constexpr unsigned kMaxColumnStrips = 32;
constexpr unsigned kDepth = 2;

/// What the warpgroups of a block have under way.
struct WarpgroupState {
  struct Reading {
    AsyncEvent identity;
    std::uint32_t group = 0;
    /// The warps that have yet to wait for it, one bit each.
    std::uint32_t waiters = 0;
  };
  std::array<std::uint32_t, 32> committed{};
  std::vector<Reading> readings;
};

std::uint32_t warpgroup_of(WarpContext& warp) {
  disband_convoy(warp);
  return warp.block->live_warps & 0xfU << (warp.warp->index / kWarpgroupWarps * kWarpgroupWarps);
}

void tell(WarpContext& warp, AsyncEvent event, Kind kind) {
  event.kind = kind;
  if (warp.reports_sync) warp.notify(event);
}

/// The sources are B's descriptor, A or its descriptor, D, any metadata, and scale-d.
struct Product {
  Arithmetic arithmetic;
  unsigned column_strips = 0;
  bool a_in_registers = false;
  bool transposes_a = false;
  bool transposes_b = false;
  unsigned selector = 0;
  VectorIsa isa = VectorIsa::portable;
};

AsyncEvent begin_reading(WarpContext& warp, const Instruction& in) {
  if (!warp.reports_sync) return {};
  const AsyncEvent identity{.lanes = kAllLanes,
                            .operation = async::new_operation(*warp.block),
                            .issuer = warp.ref(),
                            .instruction = &in};
  auto& state = warp.block->attachments.get<WarpgroupState>();
  state.readings.push_back({identity, state.committed[warp.warp->index], warpgroup_of(warp)});
  tell(warp, identity, Kind::issue);
  tell(warp, identity, Kind::land_begin);
  return identity;
}

void run_product(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return;
  const auto& product = in.detail<Product>();
  const Arithmetic& arithmetic = product.arithmetic;
  const std::span<const Register> sources = in.info->sources();
  const Register* a = &sources[1];
  const Register* d = a + (product.a_in_registers ? 2 * kDepth : 1);
  const auto uniform = [&](Register reg) { return warp.warp->get(reg, lowest_lane(warp.active)); };

  std::array<Strip, 2> rows;
  std::array<Strip, kMaxColumnStrips> all_columns;
  const std::span columns(all_columns.data(), product.column_strips);
  const AsyncEvent reading = begin_reading(warp, in);
  if (product.a_in_registers) {
    read_strips(warp, {arithmetic.a, 2, kDepth, 2}, a, rows.data());
  } else {
    read_strips(warp, {uniform(*a), product.transposes_a, kDepth},
                warp.warp->index % kWarpgroupWarps * 2, rows);
  }
  read_strips(
      warp,
      {uniform(sources.front()), product.transposes_b, arithmetic.sparse ? 2 * kDepth : kDepth}, 0,
      columns);
  tell(warp, reading, Kind::land_end);

  std::array<Patch, 2 * kMaxColumnStrips> patches;
  const std::span sums(patches.data(), 2 * columns.size());
  if (uniform(sources.back()) != 0) {
    read_patches(warp, arithmetic.sum, d, sums, product.isa);
  } else {
    std::fill(sums.begin(), sums.end(), Patch{});
  }
  multiply(
      arithmetic,
      {rows, columns, sums.data(),
       arithmetic.sparse ? read_tile(warp, d[in.info->result_count]) : Tile{}, product.selector},
      product.isa);
  write_patches(warp, arithmetic.sum, in.info->results().data(), sums, product.isa);
}

void commit(WarpContext& warp, const Instruction& /*in*/) {
  if (warp.active != 0) ++warp.block->attachments.get<WarpgroupState>().committed[warp.warp->index];
}

/// The four warps work as one, so a group is complete only when each has got through it. Kernels
/// count on that when they let one thread hand a buffer back.
const Instruction* wait(WarpContext& warp, const Instruction& in) {
  auto& state = warp.block->attachments.get<WarpgroupState>();
  const std::uint32_t own = state.committed[warp.warp->index];
  const std::uint32_t due = own - std::min(own, in.mode<std::uint32_t>());
  for (const unsigned other : EachLane{warpgroup_of(warp)}) {
    if (state.committed[other] >= due) continue;
    warp.note_poll(in, std::uint64_t{state.committed[other]} << 8 | other);
    warp.warp->paths.back().next = &in;
    return warp.leave(Pause::poll);
  }
  std::erase_if(state.readings, [&](WarpgroupState::Reading& reading) {
    if (reading.group >= due || !has_lane(reading.waiters, warp.warp->index)) return false;
    tell(warp, reading.identity, Kind::retire);
    reading.waiters &= ~lane_bit(warp.warp->index);
    if (reading.waiters == 0) tell(warp, reading.identity, Kind::forget);
    return reading.waiters == 0;
  });
  return &in + 1;
}

/// Reads the constants that end the operands: the signs of A and B, and whether each is transposed.
void take_immediates(const Decoder& decoder, Product& product, std::size_t next) {
  const auto differs = [&](std::uint64_t usual) {
    return decoder.integer(decoder.operand(next++)) != usual;
  };
  if (is_float(product.arithmetic.a)) {
    const bool negates_a = differs(1);
    product.arithmetic.negates = negates_a != differs(1);
  }
  if (bits_in(product.arithmetic.a) == 16) {
    product.transposes_a = !product.a_in_registers && differs(0);
    product.transposes_b = differs(0);
  }
  decoder.expect_operands(next);
}

Product take_product(Decoder& decoder) {
  const Shape shape = take_shape(decoder);
  const Element d = take_element(decoder);
  const Element a = take_element(decoder);
  Arithmetic arithmetic{
      .a = a, .b = take_element(decoder), .sum = d, .depth = kDepth, .sparse = decoder.take("sp")};
  expect_types(decoder, a, arithmetic.b, d);
  take_integer_options(decoder, arithmetic);
  if (is_fp8(a)) arithmetic.precision = 13;
  const unsigned k = kDepth * line_length(a) * (arithmetic.sparse ? 2 : 1);
  if (shape.m != 64 || shape.k != k || shape.n % kLines != 0 || shape.n == 0 ||
      shape.n > kMaxColumnStrips * kLines || a == Element::f64 || bits_in(a) == 4) {
    decoder.reject("its shape does not suit its types");
  }
  return {.arithmetic = arithmetic,
          .column_strips = shape.n / kLines,
          .a_in_registers = decoder.operand(1).kind == ptx::Operand::Kind::vector,
          .isa = decoder.isa()};
}

void decode_product(Decoder& decoder) {
  take_sync(decoder);
  Product product = take_product(decoder);
  emit_step(decoder, Step::product);
  const Arithmetic& arithmetic = product.arithmetic;
  const unsigned count = 2 * product.column_strips * registers_per_patch(arithmetic.sum);
  declare_elements(decoder, 2, arithmetic.b);
  Values sources = {decoder.source(2, Type::b64)};
  append(sources, product.a_in_registers ? fragment_sources(decoder, 1, arithmetic.a, 2 * kDepth)
                                         : Values{decoder.source(1, Type::b64)});
  append(sources, fragment_sources(decoder, 0, arithmetic.sum, count));
  if (arithmetic.sparse) {
    sources.push_back(decoder.source(3, Type::b32));
    product.selector = sparsity_selector(decoder, 4, arithmetic);
  }
  const std::size_t scale = arithmetic.sparse ? 5 : 3;
  sources.push_back(decoder.source(scale, Type::pred));
  take_immediates(decoder, product, scale + 1);
  Values results = fragment_results(decoder, 0, arithmetic.sum, count);
  const Effects effects = Effects::action(UndefinedBits::multiplied)
                              .touching(MemoryUse::load, Proxy::async)
                              .synchronizing(Sync::async)
                              .with_roles(product.a_in_registers ? 1 : 2, 1);
  decoder.emit(straight<run_product>, effects, std::move(results), std::move(sources))
      .with_detail(product);
}

void decode_fence(Decoder& decoder) {
  take_sync(decoder);
  decoder.expect_operands(0);
  emit_step(decoder, Step::fence);
}

void decode_commit(Decoder& decoder) {
  take_sync(decoder);
  decoder.expect_operands(0);
  emit_step(decoder, Step::commit);
  decoder.emit(straight<commit>, async::kGroupEffects, {}, {});
}

void decode_wait(Decoder& decoder) {
  take_sync(decoder);
  decoder.expect_operands(1);
  const auto spared = static_cast<std::uint32_t>(decoder.integer(decoder.operand(0)));
  emit_step(decoder, Step::wait);
  decoder.emit(wait, async::kGroupEffects, {}, {}).with_mode(spared);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"wgmma.mma_async", decode_product, "every shape, type and swizzle; .sp; D is ready at once"},
    {"wgmma.fence", decode_fence, "all forms"},
    {"wgmma.commit_group", decode_commit, "all forms"},
    {"wgmma.wait_group", decode_wait, "waits for all four warps"},
});

}  // namespace

std::span<const InstructionSpec> warpgroup_instructions() { return kInstructions; }

}  // namespace warpstep::matrix

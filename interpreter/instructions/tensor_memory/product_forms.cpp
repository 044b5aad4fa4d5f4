// tcgen05.mma: from its statement and its operands to a Product.
#include <fmt/core.h>

#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/tensor_memory/forms.hpp"
#include "interpreter/instructions/tensor_memory/pipeline.hpp"
#include "interpreter/instructions/tensor_memory/product_rules.hpp"

namespace warpstep::tmem {
namespace {

using matrix::Element;
using ptx::Type;
using OperandKind = ptx::Operand::Kind;

/// A buffer in which the tensor core may keep A, or with `.ws` B, for later products. It may also
/// read the matrix again, and here it always does.
struct Collector {
  static constexpr std::array<std::string_view, 5> kNames = {"a", "b0", "b1", "b2", "b3"};

  std::size_t buffer = 0;
  bool reads = false;
  bool keeps = false;
};

/// An attachment of a block: the address or descriptor of the matrix in each buffer.
struct Collectors : std::array<std::optional<std::uint64_t>, Collector::kNames.size()> {};

/// The sources, in their order. Those that the statement lacks are zeros.
enum Source : std::uint8_t {
  d_address,
  a_source,
  b_descriptor,
  metadata_address,
  a_scales_address,
  b_scales_address,
  instruction_descriptor,
  accumulation,
  zero_columns,
  disabled_lanes,  // four for each block
};

struct Statement {
  ProductForm form;
  bool has_a_in_tensor_memory = false;
  Collector collector;
};

/// Reads one lane's operands.
class Issuer {
 public:
  Issuer(WarpContext& warp, const Instruction& in, unsigned lane)
      : warp_(warp), in_(in), lane_(lane), statement_(in.detail<Statement>()) {}

  [[nodiscard]] Task task() const {
    const ProductForm& form = statement_.form;
    Task task{.first_rank = first_rank(warp_, lane_, form.members), .members = form.members};
    Product product{.form = form, .shape = shape(), .accumulates = get(accumulation) != 0};
    const InstructionDescriptor& shape = product.shape;
    product.d = place_in_lanes_of(product, d_address, "D");
    if (statement_.has_a_in_tensor_memory) {
      product.a = place_in_lanes_of(product, a_source, "A");
    } else {
      auto& rows = product.a.emplace<SharedRows>(rows_of(shape.a, shape.m, shape.depth));
      locate_rows(warp_, lane_, get(a_source), rows, task);
    }
    const ZeroColumns zeros = ZeroColumns::decode(get(zero_columns), shape.n, product.parts());
    product.zero_columns = zeros.mask;
    product.b = rows_of(shape.b, shape.n, shape.depth * (shape.is_sparse ? 2 : 1));
    product.b.first = zeros.shift;
    locate_rows(warp_, lane_, get(b_descriptor), product.b, task);
    if (form.is_sparse) product.metadata = place_in_lanes_of(product, metadata_address, "metadata");
    product.a_scales = Place::of(get(a_scales_address));
    product.b_scales = Place::of(get(b_scales_address));
    for (unsigned word = 0; word < form.members * kQuarters; ++word) {
      product.disabled[word / kQuarters][word % kQuarters] =
          static_cast<LaneMask>(get(disabled_lanes + word));
    }
    task.action = product;
    return task;
  }

  void use_collector() const {
    const Collector& collector = statement_.collector;
    auto& held = warp_.block->attachments.get<Collectors>()[collector.buffer];
    const std::uint64_t matrix = get(collector.buffer == 0 ? a_source : b_descriptor);
    if (collector.reads && held != matrix) {
      report(warp_, {.kind = Misuse::Kind::collector_unfilled,
                     .party = Party::at(warp_, in_, lane_),
                     .name = Collector::kNames[collector.buffer]});
    }
    held = collector.keeps ? std::optional(matrix) : std::nullopt;
  }

 private:
  [[nodiscard]] std::uint64_t get(unsigned source) const { return warp_.get(in_, source, lane_); }

  [[nodiscard]] InstructionDescriptor shape() const {
    const auto bits = static_cast<std::uint32_t>(get(instruction_descriptor));
    const auto shape = InstructionDescriptor::decode(statement_.form.kind, bits);
    const unsigned capability = warp_.grid->program->gpu.capability;
    if (const auto problem = problem_with(shape, statement_.form, capability)) {
      warp_.fault(Fault::Kind::illegal_instruction, lane_,
                  fmt::format("the instruction descriptor {:#x} {}", bits, *problem));
    }
    return shape;
  }

  [[nodiscard]] SharedRows rows_of(const InstructionDescriptor::Factor& factor, unsigned count,
                                   unsigned depth) const {
    const Element element = *factor.element;
    const bool has_six_bits = element == Element::e3m2 || element == Element::e2m3;
    return {.count = count / statement_.form.members,
            .depth = depth,
            .element_bits = element == Element::e2m1 ? 4
                            : has_six_bits           ? 6
                                                     : std::max(bits_in(element), 8U),
            .is_transposed = factor.is_transposed};
  }

  /// A product that takes only half of each quarter may take either half, but one for all.
  [[nodiscard]] Place place_in_lanes_of(const Product& product, Source source,
                                        std::string_view name) const {
    const Place place = Place::of(get(source));
    const bool fits = source == d_address
                          ? place.lane == 0 || place.lane == kWarpSize - product.quarter_rows()
                          : place.lane == product.d.lane;
    if (!fits) {
      warp_.fault(
          Fault::Kind::misaligned_address, lane_,
          fmt::format("a product's {} starts at lane {} of tensor memory, where it takes {}", name,
                      place.lane,
                      product.quarter_rows() == kWarpSize
                          ? "lane 0"
                          : "lane 0 or 16, the same for D, A and the metadata"));
    }
    return place;
  }

  WarpContext& warp_;
  const Instruction& in_;
  unsigned lane_;
  const Statement& statement_;
};

void start_product(WarpContext& warp, const Instruction& in) {
  for (const unsigned lane : EachLane{warp.active}) {
    const Issuer issuer(warp, in, lane);
    Task task = issuer.task();
    issuer.use_collector();
    issue(warp, in, lane, std::move(task));
  }
}

ProductKind take_kind(Decoder& decoder) {
  for (std::size_t kind = 0; kind < kKindNames.size(); ++kind) {
    if (decoder.take(fmt::format("kind::{}", kKindNames[kind])))
      return static_cast<ProductKind>(kind);
  }
  decoder.reject("its .kind is missing or unknown");
}

std::uint8_t take_scales(Decoder& decoder, ProductKind kind) {
  if (!is_scaled(kind)) return 0;
  decoder.take("block_scale");
  const std::uint8_t usual = is_packed(kind) ? 2 : 1;
  const std::uint8_t count = decoder
                                 .take<std::uint8_t>({{"scale_vec::1X", 1},
                                                      {"scale_vec::2X", 2},
                                                      {"scale_vec::4X", 4},
                                                      {"block16", 4},
                                                      {"block32", usual}})
                                 .value_or(usual);
  if (count != usual && (count != 4 || kind != ProductKind::mxf4nvf4)) {
    decoder.reject("its scale vector does not suit its kind");
  }
  return count;
}

Collector take_collector(Decoder& decoder, bool is_weight_stationary) {
  const std::size_t first = is_weight_stationary ? 1 : 0;
  const std::size_t end = is_weight_stationary ? Collector::kNames.size() : 1;
  for (std::size_t buffer = first; buffer < end; ++buffer) {
    const auto has = [&](std::string_view use) {
      return decoder.take(fmt::format("collector::{}::{}", Collector::kNames[buffer], use));
    };
    if (has("fill")) return {buffer, false, true};
    if (has("use")) return {buffer, true, true};
    if (has("lastuse")) return {buffer, true, false};
    if (has("discard")) return {buffer};
  }
  return {first};
}

Statement take_statement(Decoder& decoder) {
  ProductForm form{.kind = take_kind(decoder),
                   .members = take_members(decoder),
                   .is_sparse = decoder.take("sp"),
                   .isa = decoder.isa()};
  form.scales = take_scales(decoder, form.kind);
  form.is_weight_stationary = form.members == 1 && form.scales == 0 && decoder.take("ws");
  const bool has_a_in_tensor_memory = decoder.operand(1).kind == OperandKind::address;
  form.shifts_a = has_a_in_tensor_memory && decoder.take("ashift");
  return {form, has_a_in_tensor_memory, take_collector(decoder, form.is_weight_stationary)};
}

void decode_product(Decoder& decoder) {
  Statement statement = take_statement(decoder);
  ProductForm& form = statement.form;
  const std::size_t lane_words = std::size_t{form.members} * kQuarters;
  Values sources(disabled_lanes + lane_words, decoder.constant(0, Width::word));
  std::size_t next = 0;
  sources[d_address] = tensor_address(decoder, next++);
  sources[a_source] = statement.has_a_in_tensor_memory ? tensor_address(decoder, next++)
                                                       : decoder.source(next++, Type::b64);
  sources[b_descriptor] = decoder.source(next++, Type::b64);
  if (form.is_sparse) sources[metadata_address] = tensor_address(decoder, next++);
  sources[instruction_descriptor] = decoder.source(next++, Type::b32);
  if (form.scales != 0) {
    sources[a_scales_address] = tensor_address(decoder, next++);
    sources[b_scales_address] = tensor_address(decoder, next++);
  } else if (decoder.operand(next).kind == OperandKind::vector) {
    const Values words = decoder.sources(decoder.operand(next++), Type::b32);
    if (words.size() != lane_words) decoder.reject("its mask needs four words for each block");
    std::ranges::copy(words, sources.begin() + disabled_lanes);
  }
  sources[accumulation] = decoder.source(next++, Type::pred);
  if (next < decoder.operand_count() && form.is_weight_stationary) {
    sources[zero_columns] = decoder.source(next++, Type::b64);
  } else if (next < decoder.operand_count() && form.kind <= ProductKind::tf32) {
    const std::uint64_t shift = decoder.integer(decoder.operand(next++));
    if (shift > 15) decoder.reject("its scale-input-d must be from 0 to 15");
    form.d_shift = static_cast<std::uint8_t>(shift);
  }
  decoder.expect_operands(next);
  decoder.at_block_exit(finish_all_tasks);
  const Effects effects =
      kAction.touching(MemoryUse::load, Proxy::async)
          .with_roles(instruction_descriptor, sources.size() - instruction_descriptor);
  decoder.emit(straight<start_product>, effects, {}, std::move(sources)).with_detail(statement);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"tcgen05.mma", decode_product,
     "every kind, shape and layout; .sp, .ws, .block_scale, .ashift, .collector"},
});

}  // namespace

std::span<const InstructionSpec> product_instructions() { return kInstructions; }

}  // namespace warpstep::tmem

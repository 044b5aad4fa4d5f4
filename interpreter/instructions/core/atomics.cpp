// Decodes atom and red.
#include "interpreter/instructions/core/atomics.hpp"

#include "interpreter/instructions/core/atomic_operations.hpp"
#include "interpreter/instructions/core/memory_operands.hpp"

namespace warpstep {
namespace {

using ptx::Type;

/// How often the function's text names each register.
struct Mentions {
  std::vector<std::uint32_t> counts;

  void add(const ptx::Operand& operand) {
    if (operand.kind == ptx::Operand::Kind::reg) ++counts[operand.index];
    for (const ptx::Operand& element : operand.elements) add(element);
  }
};

bool is_read_later(Decoder& decoder, const ptx::Operand& result) {
  if (result.kind != ptx::Operand::Kind::reg) return result.kind != ptx::Operand::Kind::sink;
  auto& mentions = decoder.function_state().get<Mentions>();
  if (mentions.counts.empty()) {
    mentions.counts.resize(decoder.body().registers.size());
    for (const ptx::Instruction& statement : decoder.body().instructions) {
      for (const ptx::Operand& operand : statement.operands) mentions.add(operand);
    }
  }
  return mentions.counts[result.index] > 1;
}

template <bool Returns>
void decode_atomic(Decoder& decoder) {
  AccessDetail atomic{
      {.space = decoder.take_space(), .kind = AccessKind::atomic, .order = Order::relaxed}};
  take_order_and_scope(decoder, atomic.mode);
  const bool keeps_denormals = decoder.take("noftz");
  const bool has_policy = take_cache_hints(decoder);
  const AtomicOperation operation = take_atomic_operation(decoder);
  const unsigned length = decoder.take<unsigned>({{"v2", 2}, {"v4", 4}, {"v8", 8}}).value_or(1);
  const Type type = decoder.take_type();
  const bool swaps = operation == AtomicOperation::compare_and_swap;
  atomic.function = atomic_function(operation, type);
  if (keeps_denormals && type == Type::f32 && operation == AtomicOperation::add) {
    atomic.function = add_f32_unflushed;
  }
  const unsigned bytes = length * ptx::size_of(type);
  if ((swaps ? !Returns || length != 1 || bytes < 2 : atomic.function == nullptr) || bytes > 16) {
    decoder.reject("there is no such operation on this type");
  }
  atomic.mode.size = atomic.mode.alignment = static_cast<std::uint8_t>(bytes);

  const unsigned first = Returns ? 1 : 0;
  const unsigned data_operands = swaps ? 2 : 1;
  decoder.expect_operands(first + 1 + data_operands + (has_policy ? 1 : 0));
  Addressing addressing{.count = static_cast<std::uint8_t>(type == Type::b128 ? 2 : length)};
  Values sources = {decode_address(decoder, decoder.operand(first), atomic.mode, addressing)};
  for (unsigned i = 1; i <= data_operands; ++i) {
    const Values more = decoder.sources(decoder.operand(first + i), type);
    sources.insert(sources.end(), more.begin(), more.end());
  }
  const Values results = Returns ? decoder.destinations(decoder.operand(0), type) : Values{};
  if (sources.size() != 1 + data_operands * addressing.count ||
      results.size() != first * addressing.count) {
    decoder.reject("its vectors have the wrong length");
  }
  atomic.may_poll = Returns && is_read_later(decoder, decoder.operand(0));
  atomic.adds_integers = operation == AtomicOperation::add && !ptx::is_float(type);
  emit_routed(decoder, atomic, addressing, Returns ? MemoryUse::update : MemoryUse::reduce,
              undefined_bits_of(operation), results, sources);
}

constexpr std::array kInstructions = {
    InstructionSpec{"atom", decode_atomic<true>,
                    "every operation, type, order and scope; vectors; .b128"},
    InstructionSpec{"red", decode_atomic<false>, "every operation, type, order and scope; vectors"},
};

}  // namespace

std::span<const InstructionSpec> atomic_instructions() { return kInstructions; }

}  // namespace warpstep

#include "interpreter/instructions/core/atomic_operations.hpp"

#include <algorithm>

#include "interpreter/numeric/arithmetic.hpp"

namespace warpstep {
namespace {

using Bits = std::uint64_t;
using Op = AtomicOperation;
using ptx::Type;

template <class T, Op Operation>
Bits on_integers(Bits old_bits, Bits operand_bits, bool /*in_global*/) {
  const auto old = static_cast<T>(old_bits);
  const auto operand = static_cast<T>(operand_bits);
  const auto bits = [](auto value) { return Bits{static_cast<std::make_unsigned_t<T>>(value)}; };
  if constexpr (Operation == Op::min) return bits(std::min(old, operand));
  if constexpr (Operation == Op::max) return bits(std::max(old, operand));
  if constexpr (Operation == Op::inc) return old >= operand ? 0 : bits(old_bits + 1);
  if constexpr (Operation == Op::dec)
    return bits(old == 0 || old > operand ? operand_bits : old_bits - 1);
  if constexpr (Operation == Op::bit_and) return old_bits & operand_bits;
  if constexpr (Operation == Op::bit_or) return old_bits | operand_bits;
  if constexpr (Operation == Op::bit_xor) return old_bits ^ operand_bits;
  return bits(old_bits + operand_bits);
}

Bits exchange(Bits /*old*/, Bits operand, bool /*in_global*/) { return operand; }

Bits add_f32(Bits old, Bits operand, bool in_global) {
  const auto flush = [&](float x) { return in_global ? numeric::flushed(x) : x; };
  const auto value = [&](Bits bits) {
    return flush(numeric::float_of(static_cast<std::uint32_t>(bits)));
  };
  return numeric::bits_of(flush(numeric::add(value(old), value(operand))));
}

Bits add_f64(Bits old, Bits operand, bool in_global) {
  // The L2 cache's adder passes a signalling NaN on as it is.
  if (in_global && std::isnan(numeric::float_of(operand))) return operand;
  if (in_global && std::isnan(numeric::float_of(old))) return old;
  return numeric::bits_of(numeric::add(numeric::float_of(old), numeric::float_of(operand)));
}

template <bool Brain, unsigned Count, Op Operation>
Bits on_halves(Bits old, Bits operand, bool /*in_global*/) {
  constexpr numeric::Format kFormat = Brain ? numeric::kBf16 : numeric::kF16;
  Bits result = 0;
  for (unsigned shift = 0; shift < 16 * Count; shift += 16) {
    const auto a = static_cast<std::uint16_t>(old >> shift);
    const auto b = static_cast<std::uint16_t>(operand >> shift);
    result |= Bits{Operation == Op::add   ? numeric::add(kFormat, a, b)
                   : Operation == Op::min ? numeric::minimum(kFormat, a, b)
                                          : numeric::maximum(kFormat, a, b)}
              << shift;
  }
  return result;
}

template <class T>
AtomicFunction integer_function(Op operation) {
  constexpr std::array<AtomicFunction, 10> kByOperation = {on_integers<T, Op::add>,
                                                           on_integers<T, Op::min>,
                                                           on_integers<T, Op::max>,
                                                           on_integers<T, Op::inc>,
                                                           on_integers<T, Op::dec>,
                                                           on_integers<T, Op::bit_and>,
                                                           on_integers<T, Op::bit_or>,
                                                           on_integers<T, Op::bit_xor>,
                                                           exchange,
                                                           nullptr};
  return kByOperation[static_cast<unsigned>(operation)];
}

template <bool Brain, unsigned Count>
AtomicFunction half_function(Op operation) {
  if (operation == Op::add) return on_halves<Brain, Count, Op::add>;
  if (operation == Op::min) return on_halves<Brain, Count, Op::min>;
  return operation == Op::max ? on_halves<Brain, Count, Op::max> : nullptr;
}

}  // namespace

AtomicOperation take_atomic_operation(Decoder& decoder) {
  const std::optional<Op> operation = decoder.take<Op>({{"add", Op::add},
                                                        {"min", Op::min},
                                                        {"max", Op::max},
                                                        {"inc", Op::inc},
                                                        {"dec", Op::dec},
                                                        {"and", Op::bit_and},
                                                        {"or", Op::bit_or},
                                                        {"xor", Op::bit_xor},
                                                        {"exch", Op::exchange},
                                                        {"cas", Op::compare_and_swap}});
  if (!operation) decoder.reject("it names no operation");
  return *operation;
}

UndefinedBits undefined_bits_of(AtomicOperation operation) {
  if (operation == Op::exchange) return UndefinedBits::transferred;
  const bool may_keep_bytes = operation == Op::bit_and || operation == Op::bit_or ||
                              operation == Op::bit_xor || operation == Op::compare_and_swap;
  return may_keep_bytes ? UndefinedBits::masked : UndefinedBits::accumulated;
}

Bits add_f32_unflushed(Bits old, Bits operand, bool /*in_global*/) {
  return add_f32(old, operand, false);
}

AtomicFunction atomic_function(AtomicOperation operation, Type type) {
  switch (type) {
    case Type::b32:
    case Type::u32:
      return integer_function<std::uint32_t>(operation);
    case Type::s32:
      return integer_function<std::int32_t>(operation);
    case Type::b64:
    case Type::u64:
      return integer_function<std::uint64_t>(operation);
    case Type::s64:
      return integer_function<std::int64_t>(operation);
    case Type::b128:
      return operation == Op::exchange ? exchange : nullptr;
    case Type::f32:
      return operation == Op::add ? add_f32 : nullptr;
    case Type::f64:
      return operation == Op::add ? add_f64 : nullptr;
    case Type::f16:
      return half_function<false, 1>(operation);
    case Type::f16x2:
      return half_function<false, 2>(operation);
    case Type::bf16:
      return half_function<true, 1>(operation);
    case Type::bf16x2:
      return half_function<true, 2>(operation);
    default:
      return nullptr;
  }
}

}  // namespace warpstep

#include "runtime_shim/client/host_instruction.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <unwind.h>

#include <algorithm>
#include <cstring>

#include "runtime_shim/client/memory.hpp"

namespace warpstep::client {
namespace {

constexpr unsigned kTwoBytes = 0x0f00;

struct Encoding {
  /// With kTwoBytes for those after 0f; 0 for later maps.
  unsigned opcode = 0;
  /// 66, f3 or f2, which tell vector instructions apart.
  unsigned prefix = 0;
  bool is_short = false;
  bool is_wide = false;
  /// 0 where a mask or a broadcast leaves bytes out.
  unsigned vector_bytes = 16;
};

bool is_among(unsigned value, std::initializer_list<unsigned> values) {
  return std::ranges::find(values, value) != values.end();
}

/// The last byte of a VEX prefix and the second of an EVEX one are laid out alike.
Encoding vector_encoding(unsigned map, unsigned fields, unsigned opcode, unsigned vector_bytes) {
  constexpr std::array<unsigned, 4> kPrefixes = {0, 0x66, 0xf3, 0xf2};
  return {map == 1 ? kTwoBytes | opcode : 0, kPrefixes[fields & 3], false, (fields & 0x80) != 0,
          vector_bytes};
}

Encoding decode(const std::byte* instruction) {
  const auto* code = reinterpret_cast<const std::uint8_t*>(instruction);
  Encoding found;
  for (; is_among(*code, {0x66, 0xf2, 0xf3, 0xf0, 0x2e, 0x3e, 0x64, 0x65, 0x67}); ++code) {
    found.is_short |= *code == 0x66;
    if (is_among(*code, {0x66, 0xf2, 0xf3})) found.prefix = std::max<unsigned>(found.prefix, *code);
  }
  if ((*code & 0xf0) == 0x40) found.is_wide = (*code++ & 8) != 0;
  const auto vex_bytes = [](unsigned fields) { return (fields & 4) != 0 ? 32U : 16U; };
  if (*code == 0xc5) return vector_encoding(1, code[1] & 0x7fU, code[2], vex_bytes(code[1]));
  if (*code == 0xc4) return vector_encoding(code[1] & 0x1fU, code[2], code[3], vex_bytes(code[2]));
  if (*code == 0x62) {
    const unsigned bytes = (code[3] & 0x17) != 0 ? 0 : 16U << (code[3] >> 5 & 3);
    return vector_encoding(code[1] & 7U, code[2], code[4], bytes);
  }
  found.opcode = *code == 0x0f ? kTwoBytes | code[1] : *code;
  return found;
}

bool copies_string(const Encoding& in) { return (in.opcode & ~1U) == 0xa4; }

/// 0 if it is not known.
unsigned size_of_integer(const Encoding& in) {
  const unsigned size = in.is_wide ? 8 : in.is_short ? 2 : 4;
  // In these pairs, the even opcode is for a byte.
  const bool is_pair = (in.opcode < 0x40 && (in.opcode & 4) == 0) ||
                       is_among(in.opcode & ~1U, {0x80, 0x82, 0x84, 0x86, 0x88, 0x8a, 0xa4, 0xaa,
                                                  0xc6, 0xf6, 0xfe, 0x0fb0, 0x0fc0});
  if (is_pair) return (in.opcode & 1) != 0 ? size : 1;
  if (is_among(in.opcode, {0x69, 0x6b, 0x0faf})) return size;
  if (is_among(in.opcode, {0x0fb6, 0x0fbe})) return 1;
  if (is_among(in.opcode, {0x0fb7, 0x0fbf})) return 2;
  return in.opcode == 0x63 ? std::min(size, 4U) : 0;
}

unsigned size_of_vector(const Encoding& in) {
  if (in.opcode < kTwoBytes || in.vector_bytes == 0) return 0;
  const unsigned opcode = in.opcode - kTwoBytes;
  if (is_among(opcode, {0x10, 0x11, 0x28, 0x29, 0x2b, 0x51, 0x58, 0x59, 0x5c, 0x5d, 0x5e, 0x5f})) {
    return in.prefix == 0xf3 ? 4 : in.prefix == 0xf2 ? 8 : in.vector_bytes;
  }
  if (is_among(opcode, {0x6f, 0x7f, 0xe7, 0xd4, 0xfe})) return in.prefix != 0 ? in.vector_bytes : 8;
  if (is_among(opcode, {0x6e, 0x7e})) return in.is_wide || in.prefix == 0xf3 ? 8 : 4;
  return is_among(opcode, {0x12, 0x13, 0x16, 0x17, 0xd6}) ? 8 : 0;
}

const void* library_of(const void* code) {
  Dl_info found{};
  return dladdr(code, &found) != 0 ? found.dli_fbase : nullptr;
}

}  // namespace

std::array<HostOperand, 2> operands_of(const greg_t* registers, Address fault, bool is_write) {
  const auto value_of = [&](int name) { return static_cast<Address>(registers[name]); };
  const Encoding in = decode(pointer_to(value_of(REG_RIP)));
  const unsigned integer = size_of_integer(in);
  if (copies_string(in)) {
    return {{{{value_of(REG_RSI), integer}, false}, {{value_of(REG_RDI), integer}, true}}};
  }
  // At the start of a page, the access may have begun on the one before.
  const unsigned size = fault == page_of(fault) ? 1 : std::max({integer, size_of_vector(in), 1U});
  return {{{{fault, size}, is_write}}};
}

wire::Range without_read_ahead(wire::Range bytes, const greg_t* registers) {
  std::byte* code = pointer_to(static_cast<Address>(registers[REG_RIP]));
  const bool is_scalar = size_of_integer(decode(code)) != 0;
  if (is_scalar || library_of(code) != library_of(gnu_get_libc_version())) {
    return bytes;
  }
  const void* function = _Unwind_FindEnclosingFunction(code + 1);
  if (function == reinterpret_cast<const void*>(&memmove)) return bytes;
  const auto start = static_cast<greg_t>(bytes.address);
  const bool starts_in_data = function == reinterpret_cast<const void*>(&memcmp) ||
                              start == registers[REG_RDI] || start == registers[REG_RSI];
  return {bytes.address, starts_in_data ? 1U : 0U};
}

}  // namespace warpstep::client

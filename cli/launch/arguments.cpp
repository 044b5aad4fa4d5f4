#include "cli/launch/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "cli/launch/npy.hpp"
#include "cli/system/exit.hpp"
#include "cli/system/files.hpp"
#include "interpreter/memory/address_map.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr int kHex = 16;

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Either sign fits any integer type, because compilers declare an `int` as .u32.
std::optional<std::uint64_t> integer_bits(std::string_view text, std::uint64_t size) {
  const bool is_negative = remove_prefix(text, "-");
  const bool is_hex = remove_prefix(text, "0x") || remove_prefix(text, "0X");
  const auto magnitude = parse_number(text, is_hex ? kHex : 10);
  const std::uint64_t largest = UINT64_MAX >> (64 - 8 * size);
  if (!magnitude || *magnitude > (is_negative ? largest / 2 + 1 : largest)) return std::nullopt;
  return is_negative ? 0 - *magnitude : *magnitude;
}

template <class Float, class Bits>
std::optional<std::uint64_t> float_bits(std::string_view text, std::string_view literal_prefix) {
  if (text.size() == 2 + 2 * sizeof(Bits) && remove_prefix(text, literal_prefix)) {
    return parse_number<Bits>(text, kHex);
  }
  const auto value = parse_number<Float>(text);
  return value ? std::optional<std::uint64_t>(std::bit_cast<Bits>(*value)) : std::nullopt;
}

std::string scalar_bytes(std::string_view text, const ptx::Variable& parameter) {
  const std::uint64_t size = parameter.size;
  if (size == 0 || size > sizeof(std::uint64_t)) {
    throw Refusal(fmt::format("give its {} bytes as bytes:HEX", size));
  }
  const bool is_float = ptx::is_float(parameter.type);
  const bool is_untyped = ptx::name_of(parameter.type).starts_with('b') && !is_float;
  remove_prefix(text, "+");
  std::optional<std::uint64_t> bits;
  if (!is_float || text.starts_with("0x")) bits = integer_bits(text, size);
  // An integer that is too large for an untyped parameter must not turn into a float.
  const bool may_be_float =
      is_float || (is_untyped && text.find_first_not_of("-0123456789") != std::string_view::npos);
  if (!bits && may_be_float && size == 4) bits = float_bits<float, std::uint32_t>(text, "0f");
  if (!bits && may_be_float && size == 8) bits = float_bits<double, std::uint64_t>(text, "0d");
  if (!bits) {
    throw Refusal(
        "expected a number that fits it, its bits as 0xHEX, zeros:BYTES, in:FILE, "
        "out:BYTES:FILE, inout:FILE or bytes:HEX");
  }
  return {reinterpret_cast<const char*>(&*bits), size};
}

std::string hex_bytes(std::string_view digits, std::uint64_t size) {
  std::string bytes;
  for (std::size_t i = 0; i + 1 < digits.size(); i += 2) {
    const auto byte = parse_number<std::uint8_t>(digits.substr(i, 2), kHex);
    if (byte) bytes += static_cast<char>(*byte);
  }
  if (bytes.size() != size || digits.size() != 2 * size) {
    throw Refusal(fmt::format("expected {} hexadecimal digits", 2 * size));
  }
  return bytes;
}

struct Layout {
  std::uint64_t size = 1;
  std::string npy_type = "|u1";
  std::vector<std::uint64_t> shape;
};

/// "4096", or "32x32xf32".
Layout layout_of(std::string_view text) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f16", "f32", "f64"});
  constexpr std::size_t kMostDimensions = 32;
  Layout layout;
  auto parts = split(text, 'x');
  if (parts.size() > 1 && std::find(kTypes.begin(), kTypes.end(), parts.back()) != kTypes.end()) {
    const std::string_view type = parts.back();
    layout.size = parse_number(type.substr(1)).value_or(8) / 8;
    layout.npy_type = fmt::format("{}{}{}", layout.size == 1 ? '|' : '<',
                                  type[0] == 's' ? 'i' : type[0], layout.size);
    parts.pop_back();
  }
  for (const std::string_view part : parts) {
    const auto length = parse_number(part);
    if (!length || parts.size() > kMostDimensions || (*length == 0 && parts.size() > 1)) {
      throw Refusal(fmt::format("expected a size such as 4096 or 32x32xf32, not '{}'", text));
    }
    if (__builtin_mul_overflow(layout.size, *length, &layout.size) || layout.size > kArenaSize) {
      throw Refusal("that is more memory than the device has");
    }
    layout.shape.push_back(*length);
  }
  return layout;
}

BufferArgument input_buffer(const std::string& path, bool is_written_back) {
  constexpr std::uint64_t kLargestInput = std::uint64_t{4} << 30;
  BufferArgument buffer{.content = read_file(path, kLargestInput)};
  const std::size_t start = array_data_offset(buffer.content, path);
  buffer.output_header = buffer.content.substr(0, start);
  buffer.content.erase(0, start);
  buffer.size = buffer.content.size();
  if (is_written_back) buffer.output = path;
  return buffer;
}

BufferArgument output_buffer(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || colon + 1 == text.size())
    throw Refusal("expected out:BYTES:FILE");
  const Layout layout = layout_of(text.substr(0, colon));
  BufferArgument buffer{
      .size = layout.size, .is_initialized = false, .output = std::string(text.substr(colon + 1))};
  if (has_extension(text, ".npz")) throw Refusal("a .npz is an archive; name a .npy file");
  if (has_extension(text, ".npy")) buffer.output_header = npy_header(layout.npy_type, layout.shape);
  return buffer;
}

std::optional<BufferArgument> buffer_of(std::string_view text) {
  if (remove_prefix(text, "zeros:")) return BufferArgument{layout_of(text).size};
  if (remove_prefix(text, "in:")) return input_buffer(std::string(text), false);
  if (remove_prefix(text, "inout:")) return input_buffer(std::string(text), true);
  if (remove_prefix(text, "out:")) return output_buffer(text);
  return std::nullopt;
}

}  // namespace

Argument read_argument(std::string_view text, const ptx::Variable& parameter) {
  if (remove_prefix(text, "bytes:")) return hex_bytes(text, parameter.size);
  auto buffer = buffer_of(text);
  if (!buffer) return scalar_bytes(text, parameter);
  if (parameter.size != sizeof(std::uint64_t) || ptx::is_float(parameter.type)) {
    throw Refusal("a buffer needs a 64-bit pointer");
  }
  return std::move(*buffer);
}

std::string type_of(const ptx::Variable& parameter) {
  return parameter.size == ptx::size_of(parameter.type)
             ? fmt::format(".{}", ptx::name_of(parameter.type))
             : counted(parameter.size, "byte");
}

}  // namespace warpstep::cli

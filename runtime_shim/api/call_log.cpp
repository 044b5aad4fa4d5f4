#include "runtime_shim/api/call_log.hpp"

#include <array>
#include <charconv>
#include <cstring>

#include "runtime_shim/client/module.hpp"

namespace warpstep::client {
namespace {

using Form = LoggedArgument::Form;

template <class T>
T read(const void* at, std::size_t size = sizeof(T)) {
  T value{};
  std::memcpy(static_cast<void*>(&value), at, size);
  return value;
}

template <class Number, class... Format>
std::string digits(Number number, Format... format) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), number, format...).ptr};
}

std::string hexadecimal(std::uint64_t number) {
  return number != 0 ? "0x" + digits(number, 16) : "0";
}

/// A device pointer and a size have the same type, but no size is as large as an address.
std::string show_unsigned(const void* at, std::size_t size) {
  constexpr unsigned kSizeBits = 40;
  const auto number = read<std::uint64_t>(at, size);
  return number >> kSizeBits != 0 ? hexadecimal(number) : digits(number);
}

std::string quoted(const char* text) {
  constexpr std::size_t kLongest = 200;
  if (text == nullptr) return "0";
  std::string shown = "\"";
  for (const char each : std::string_view(text, strnlen(text, kLongest))) {
    shown += static_cast<unsigned char>(each) < ' ' ? '?' : each;
  }
  return shown + '"';
}

std::string show_kernel(const void* handle) {
  try {
    return function_for(handle).name;
  } catch (const Refusal&) {
    return hexadecimal(address_of(handle));
  }
}

std::string show(const LoggedArgument& argument, const void* at) {
  const unsigned unused_bits = 64 - 8 * argument.size;
  switch (argument.form) {
    case Form::signed_number:
      return digits(read<std::int64_t>(at, argument.size) << unused_bits >> unused_bits);
    case Form::unsigned_number:
      return show_unsigned(at, argument.size);
    case Form::real:
      return argument.size == sizeof(float) ? digits(read<float>(at)) : digits(read<double>(at));
    case Form::text:
      return quoted(read<const char*>(at));
    case Form::kernel:
      return show_kernel(read<const void*>(at));
    case Form::pointer:
      return hexadecimal(read<Address>(at));
    case Form::words:
      break;
  }
  const std::size_t word = std::min<std::size_t>(argument.alignment, sizeof(std::uint64_t));
  std::string shown = "{";
  for (std::size_t offset = 0; offset < argument.size; offset += word) {
    if (offset != 0) shown += ',';
    shown += show_unsigned(static_cast<const std::byte*>(at) + offset, word);
  }
  return shown + '}';
}

}  // namespace

std::string show_arguments(std::span<const LoggedArgument> arguments, bool succeeded) {
  std::string shown = "(";
  for (const LoggedArgument& argument : arguments) {
    if (shown.size() > 1) shown += ", ";
    if (!argument.is_result) {
      shown += show(argument, argument.raw);
    } else if (succeeded) {
      shown.append("[").append(show(argument, read<const void*>(argument.raw))).append("]");
    } else {
      shown += hexadecimal(read<Address>(argument.raw));
    }
  }
  return shown + ')';
}

}  // namespace warpstep::client

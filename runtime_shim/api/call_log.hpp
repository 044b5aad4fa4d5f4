// How `--log` shows a call's arguments, by the types that its function declares for them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

namespace warpstep::client {

struct Function;

struct LoggedArgument {
  enum class Form : std::uint8_t {
    signed_number,
    unsigned_number,
    real,
    pointer,
    /// A struct, as its 4- or 8-byte words.
    words,
    text,
    kernel,
  };
  /// The argument as it was passed.
  const void* raw = nullptr;
  Form form = Form::pointer;
  std::uint8_t size = 0;
  std::uint8_t alignment = 0;
  /// `raw` holds the address where the call puts a value of this form.
  bool is_result = false;
};

template <class T>
constexpr LoggedArgument::Form form_of() {
  using enum LoggedArgument::Form;
  if constexpr (std::is_enum_v<T>) return form_of<std::underlying_type_t<T>>();
  if (std::is_floating_point_v<T>) return real;
  if (std::is_integral_v<T>) return std::is_signed_v<T> ? signed_number : unsigned_number;
  return std::is_pointer_v<T> ? pointer : words;
}

template <class Parameter>
LoggedArgument logged(const void* raw) {
  using enum LoggedArgument::Form;
  using T = std::remove_reference_t<Parameter>;
  if constexpr (!std::is_reference_v<Parameter>) {
    return {raw, form_of<T>(), sizeof(T), alignof(T)};
  } else if constexpr (std::is_same_v<T, const char>) {
    return {raw, text};
  } else if constexpr (std::is_same_v<std::remove_const_t<T>, Function>) {
    return {raw, kernel};
  } else if constexpr (std::is_scalar_v<T> && !std::is_const_v<T> && sizeof(T) > 1) {
    return {raw, form_of<T>(), sizeof(T), alignof(T), true};
  } else {
    return {raw, pointer};
  }
}

/// "([0x200000000000], 4096)". What a call that succeeded has given back is in brackets.
[[nodiscard]] std::string show_arguments(std::span<const LoggedArgument> arguments, bool succeeded);

}  // namespace warpstep::client

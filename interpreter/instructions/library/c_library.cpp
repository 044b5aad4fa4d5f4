// printf, assert, malloc and free in device code.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdio>

#include "interpreter/execution/environment.hpp"
#include "interpreter/instructions/library/library.hpp"

namespace warpstep {
namespace {

/// Keeps a wild width from taking all memory. It is the size of a GPU's printf buffer.
constexpr std::int64_t kWidestField = 8'650'752;

/// Formats one call, passing each conversion to the host's printf, as the CUDA runtime does.
class Printer {
 public:
  explicit Printer(const LibraryCall& call)
      : call_(call), format_(call.read_text(call.argument(0))), next_(call.argument(1)) {}

  std::string print() {
    while (at_ < format_.size()) {
      format_[at_] == '%' ? convert() : text_.push_back(format_[at_++]);
    }
    return text_;
  }
  [[nodiscard]] unsigned arguments_used() const { return used_; }

 private:
  std::uint64_t take_argument(unsigned size) {
    next_ = round_up(next_, size) + size;
    ++used_;
    return call_.read(next_ - size, size);
  }

  std::string take_any_of(std::string_view characters) {
    const std::size_t start = at_;
    at_ = std::min(format_.find_first_not_of(characters, at_), format_.size());
    return format_.substr(start, at_ - start);
  }

  std::int64_t take_number() {
    std::int64_t number = 0;
    if (format_[at_] == '*') {
      ++at_;
      number = static_cast<std::int32_t>(take_argument(4));
    } else {
      for (const char digit : take_any_of("0123456789")) {
        number = std::min(10 * number + (digit - '0'), kWidestField);
      }
    }
    return std::clamp(number, -kWidestField, kWidestField);
  }

  template <class T>
  void append(const std::string& conversion, T value) {
    const int length = std::snprintf(nullptr, 0, conversion.c_str(), value);
    if (length <= 0) return;
    const std::size_t start = text_.size();
    text_.resize(start + length);
    (void)std::snprintf(&text_[start], length + 1, conversion.c_str(), value);
  }

  void convert() {
    const std::size_t start = at_++;
    std::string conversion = "%" + take_any_of("-+ #0");
    if (const std::int64_t width = take_number(); width != 0) conversion += std::to_string(width);
    std::int64_t precision = -1;
    if (format_[at_] == '.') {
      ++at_;
      precision = take_number();
    }
    if (precision >= 0) conversion += "." + std::to_string(precision);
    const std::string length = take_any_of("hlLjzt");
    const bool is_long = length.find_first_not_of('h') != std::string::npos;
    const char kind = at_ < format_.size() ? format_[at_++] : '?';
    const auto is_among = [&](std::string_view kinds) {
      return kinds.find(kind) != std::string_view::npos;
    };

    if (kind == '%') {
      text_ += '%';
    } else if (is_among("diouxX") && is_long) {
      append(conversion + "l" + kind, take_argument(8));
    } else if (is_among("diouxXc")) {
      const std::string narrowing = kind == 'c' ? "" : length.substr(0, 2);
      append(conversion + narrowing + kind, static_cast<std::uint32_t>(take_argument(4)));
    } else if (is_among("aAeEfFgG")) {
      append(conversion + kind, std::bit_cast<double>(take_argument(8)));
    } else if (kind == 'p') {
      append(conversion + kind, std::bit_cast<const void*>(take_argument(8)));
    } else if (kind == 's') {
      const Address address = take_argument(8);
      const std::string text =
          address == 0 ? "(null)" : call_.read_text(address, static_cast<std::size_t>(precision));
      append(conversion + kind, text.c_str());
    } else {
      text_ += format_.substr(start, at_ - start);
    }
  }

  const LibraryCall& call_;
  std::string format_;
  std::size_t at_ = 0;
  Address next_;
  unsigned used_ = 0;
  std::string text_;
};

std::uint64_t print(const LibraryCall& call) {
  if (call.argument(0) == 0) return ~std::uint64_t{0};
  Printer printer(call);
  call.warp.environment->services->print(printer.print());
  return printer.arguments_used();
}

std::uint64_t fail_assertion(const LibraryCall& call) {
  const Dim3 block = call.warp.block->index;
  const Dim3 thread = call.warp.thread_index(call.lane);
  // The wording is the CUDA runtime's, which users' scripts look for.
  call.warp.fault(
      Fault::Kind::failed_assert, call.lane,
      fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.",
                  call.read_text(call.argument(1)), call.argument(2),
                  call.argument(3) != 0 ? call.read_text(call.argument(3)) : "", block.x, block.y,
                  block.z, thread.x, thread.y, thread.z, call.read_text(call.argument(0))));
}

std::uint64_t allocate(const LibraryCall& call) {
  return call.warp.environment->services->allocate(call.warp, call.argument(0), 16);
}

std::uint64_t allocate_aligned(const LibraryCall& call) {
  if (!std::has_single_bit(call.argument(1))) return 0;
  return call.warp.environment->services->allocate(call.warp, call.argument(0), call.argument(1));
}

std::uint64_t release(const LibraryCall& call) {
  if (call.argument(0) != 0) call.warp.environment->services->free(call.warp, call.argument(0));
  return 0;
}

constexpr Effects kPrintEffects = Effects::action(UndefinedBits::printed).touching(MemoryUse::load);
constexpr Effects kAssertionEffects = [] {
  Effects effects = kLibraryEffects;
  effects.fails_assertion = true;
  return effects;
}();

constexpr std::array kFunctions = {
    LibraryFunction{"vprintf", 2, print, kPrintEffects},
    LibraryFunction{"__assertfail", 5, fail_assertion, kAssertionEffects},
    LibraryFunction{"malloc", 1, allocate},
    LibraryFunction{"__nv_aligned_device_malloc_impl", 2, allocate_aligned},
    LibraryFunction{"__cuda_syscall_aligned_malloc", 2, allocate_aligned},
    LibraryFunction{"free", 1, release},
};

}  // namespace

std::span<const LibraryFunction> c_library() { return kFunctions; }

}  // namespace warpstep

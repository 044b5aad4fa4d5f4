#include "interpreter/device/transfers.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace warpstep {
namespace {

bool is_empty(const Extent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

/// The box's first byte; null if any of it is not mapped.
std::byte* locate(const GlobalMemory& memory, const Endpoint& side, const Extent& extent) {
  if (side.host != nullptr) return side.host;
  std::uint64_t slices = 0;
  std::uint64_t rows = 0;
  std::uint64_t size = 0;
  const bool overflows = __builtin_mul_overflow(extent.depth - 1, side.slice_pitch, &slices) ||
                         __builtin_mul_overflow(extent.height - 1, side.row_pitch, &rows) ||
                         __builtin_add_overflow(slices, rows, &size) ||
                         __builtin_add_overflow(size, extent.width, &size);
  return overflows ? nullptr : memory.bytes_at(side.address, size);
}

template <class Visit>
void for_each_row(const Extent& extent, Visit visit) {
  for (std::uint64_t slice = 0; slice < extent.depth; ++slice) {
    for (std::uint64_t row = 0; row < extent.height; ++row) {
      visit([&](const Endpoint& side) { return slice * side.slice_pitch + row * side.row_pitch; });
    }
  }
}

/// Tuners clear hundreds of megabytes between their trials. Pages that nothing has written are
/// quick to read, and take no memory as long as they are only read.
void clear(std::byte* bytes, std::uint64_t size) {
  static constexpr std::array<std::byte, 4096> kZeros{};
  for (std::uint64_t done = 0; done < size; done += kZeros.size()) {
    const std::size_t count = std::min<std::uint64_t>(kZeros.size(), size - done);
    if (std::memcmp(bytes + done, kZeros.data(), count) != 0) std::memset(bytes + done, 0, count);
  }
}

}  // namespace

bool is_transfer(const Work& work) {
  return std::holds_alternative<Copy>(work.action) || std::holds_alternative<Fill>(work.action) ||
         std::holds_alternative<Exchange>(work.action);
}

bool perform(const GlobalMemory& memory, const Copy& copy) {
  if (is_empty(copy.extent)) return true;
  std::byte* to = locate(memory, copy.to, copy.extent);
  const std::byte* from = locate(memory, copy.from, copy.extent);
  if (to == nullptr || from == nullptr) return false;
  for_each_row(copy.extent, [&](auto start) {
    std::memmove(to + start(copy.to), from + start(copy.from), copy.extent.width);
  });
  return true;
}

bool perform(const GlobalMemory& memory, const Fill& fill) {
  if (is_empty(fill.extent)) return true;
  std::byte* to = locate(memory, fill.to, fill.extent);
  if (to == nullptr) return false;
  if (fill.pattern_size == 0) return true;
  const std::uint64_t width = fill.extent.width;
  for_each_row(fill.extent, [&](auto start) {
    std::byte* row = to + start(fill.to);
    if (fill.pattern == 0) return clear(row, width);
    if (fill.pattern_size == 1)
      return (void)std::memset(row, static_cast<int>(fill.pattern), width);
    std::uint64_t done = std::min<std::uint64_t>(fill.pattern_size, width);
    std::memcpy(row, &fill.pattern, done);
    for (; done < width; done *= 2) std::memcpy(row + done, row, std::min(done, width - done));
  });
  return true;
}

bool perform(const GlobalMemory& memory, const Exchange& exchange) {
  const auto is_mapped = [&](Exchange::Run run) {
    return memory.bytes_at(run.start, run.size) != nullptr;
  };
  if (!std::ranges::all_of(exchange.runs, is_mapped)) return false;
  std::byte* packed = exchange.parcel->bytes.data();
  for (const auto [start, size] : exchange.runs) {
    std::byte* bytes = memory.bytes_at(start, size);
    std::memcpy(exchange.is_store ? bytes : packed, exchange.is_store ? packed : bytes, size);
    packed += size;
  }
  return true;
}

bool is_satisfied(const GlobalMemory& memory, const WaitValue& wait) {
  if (wait.elsewhere) return *wait.elsewhere;
  const std::byte* bytes = memory.bytes_at(wait.address, wait.size);
  if (bytes == nullptr) return true;
  // Both at the top of 64 bits, so that one set of tests serves both sizes.
  const unsigned shift = 64 - 8 * wait.size;
  std::uint64_t found = 0;
  std::memcpy(&found, bytes, wait.size);
  found <<= shift;
  const std::uint64_t value = wait.value << shift;
  switch (wait.test) {
    case WaitValue::Test::at_least:
      return static_cast<std::int64_t>(found - value) >= 0;
    case WaitValue::Test::equal:
      return found == value;
    case WaitValue::Test::any_bit_set:
      return (found & value) != 0;
    case WaitValue::Test::any_bit_clear_in_both:
      break;
  }
  return ~(found | value) >> shift != 0;
}

}  // namespace warpstep

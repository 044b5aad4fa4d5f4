#include "ptx/machine_code/register_bound.hpp"

#include <algorithm>
#include <numeric>

namespace warpstep::ptx {
namespace {

/// From a register's first mention to its last.
struct Life {
  std::uint32_t first = UINT32_MAX;
  std::uint32_t last = 0;
};

void note_mentions(const Operand& operand, std::uint32_t at, std::vector<Life>& lives) {
  if (operand.kind == Operand::Kind::reg) {
    Life& life = lives[operand.index];
    life = {std::min(life.first, at), at};
  }
  for (const Operand& element : operand.elements) note_mentions(element, at, lives);
}

/// The most 32-bit values that are alive at once.
unsigned peak_of(const Body& body) {
  const auto count = static_cast<std::uint32_t>(body.instructions.size());
  std::vector<Life> lives(body.registers.size());
  // For each statement, the last one that branches back to it.
  std::vector<std::uint32_t> loop_end(count + 1);
  for (std::uint32_t at = 0; at < count; ++at) {
    for (const Operand& operand : body.instructions[at].operands) {
      note_mentions(operand, at, lives);
      if (operand.kind == Operand::Kind::label && operand.index <= at) loop_end[operand.index] = at;
    }
  }
  std::vector<std::uint32_t> heads;
  for (std::uint32_t at = 0; at < count; ++at) {
    if (loop_end[at] != 0) heads.push_back(at);
  }
  std::vector<int> changes(count + 1);
  for (std::size_t index = 0; index < lives.size(); ++index) {
    auto [first, last] = lives[index];
    const Type type = body.registers[index].type;
    if (first > last || type == Type::pred) continue;
    // What a loop is handed lives through all of it.
    for (auto head = std::ranges::upper_bound(heads, first);
         head != heads.end() && *head <= lives[index].last; ++head) {
      last = std::max(last, loop_end[*head]);
    }
    const auto words = static_cast<int>((size_of(type) + 3) / 4);
    changes[first] += words;
    changes[last] -= words;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return static_cast<unsigned>(std::ranges::max(changes));
}

}  // namespace

unsigned register_bound(std::span<const Body* const> bodies) {
  // ptxas unrolls loops, moves loads early and calls helpers of its own.
  constexpr unsigned kForItself = 34;
  std::vector<unsigned> peaks(2);
  for (const Body* body : bodies) peaks.push_back(peak_of(*body));
  std::ranges::sort(peaks, std::greater{});
  return kForItself + (peaks[0] + peaks[1]) * 3 / 2;
}

unsigned saved_bytes_bound(const Body& body) {
  // The return address, a frame pointer, convergence barriers and padding.
  constexpr unsigned kForItself = 32;
  return kForItself + 4 * (peak_of(body) * 3 / 2);
}

}  // namespace warpstep::ptx

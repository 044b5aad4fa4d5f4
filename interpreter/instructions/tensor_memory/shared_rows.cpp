#include "interpreter/instructions/tensor_memory/shared_rows.hpp"

namespace warpstep::tmem {
namespace {

using matrix::kLines;

/// Four bits go to the middle of their byte, and six to its low end.
Line unpacked(const Line& line, unsigned element_bits) {
  if (element_bits >= 8) return line;
  const auto bits = std::bit_cast<__uint128_t>(line);
  Line bytes;
  for (unsigned i = 0; i < kLineBytes; ++i) {
    const auto element = static_cast<unsigned>(bits >> i * element_bits) % (1U << element_bits);
    bytes[i] = static_cast<std::uint8_t>(element << (6 - element_bits));
  }
  return bytes;
}

std::uint32_t address_along_k(const SharedDescriptor& descriptor, unsigned row, unsigned line) {
  constexpr unsigned kSwizzleRow = 128;
  matrix::SharedLayout layout = descriptor.layout;
  const unsigned lines_before_end = (kSwizzleRow - layout.start % kSwizzleRow) / kLineBytes;
  if (descriptor.has_absolute_leading && line >= lines_before_end) {
    layout.start = layout.leading;
    line -= lines_before_end;
  }
  return layout.address(false, row / kLines, line, row % kLines);
}

}  // namespace

void SharedRows::locate(std::vector<std::uint32_t>& addresses) {
  const SharedDescriptor fields = SharedDescriptor::decode(descriptor);
  first_line = addresses.size();
  if (!is_transposed) {
    for (unsigned row = first; row < first + count; ++row) {
      for (unsigned line = 0; line < depth; ++line)
        addresses.push_back(address_along_k(fields, row, line));
    }
    return;
  }
  const unsigned abreast = kLineBytes / std::max(element_bits / 8, 1U);
  const unsigned height = fields.layout.has_wide_atoms() ? kLines / 2 : kLines;
  for (unsigned strip = first / abreast; strip * abreast < first + count; ++strip) {
    for (unsigned k = 0; k < depth * abreast; ++k)
      addresses.push_back(fields.layout.address(true, strip, k / height, k % height));
  }
}

void SharedRows::read(std::span<const Line> lines, std::vector<Row>& rows) const {
  const Line* next = &lines[first_line];
  rows.resize(rows.size() + count);
  const std::span<Row> added = std::span(rows).last(count);
  if (!is_transposed) {
    for (Row& row : added) {
      for (unsigned line = 0; line < depth; ++line) row[line] = unpacked(*next++, element_bits);
    }
    return;
  }
  const unsigned size = std::max(element_bits / 8, 1U);
  const unsigned abreast = kLineBytes / size;
  for (unsigned top = first / abreast * abreast; top < first + count; top += abreast) {
    for (unsigned k = 0; k < depth * abreast; ++k) {
      const Line line = unpacked(*next++, element_bits);
      for (unsigned row = std::max(top, first); row < std::min(top + abreast, first + count);
           ++row) {
        Line& to = added[row - first][k / abreast];
        for (unsigned byte = 0; byte < size; ++byte)
          to[k % abreast * size + byte] = line[(row - top) * size + byte];
      }
    }
  }
}

}  // namespace warpstep::tmem

#include "gdbstub/session/annotations.hpp"

#include <fmt/core.h>

namespace warpstep::gdb {
namespace {

/// A device address with this bit holds 1 if nothing has written that byte, else 0.
constexpr Address kUnwrittenBit = Address{1} << 63;
/// From here, each address of code has a page with its statement's text, filled up with zeros.
constexpr Address kTexts = Address{1} << 60;
constexpr std::uint64_t kTextSize = 1024;

bool is_text(Address address) { return (address - kTexts) / kTextSize < kCodeEnd - kCodeBase; }

std::string statement_text(const CodeMap& code, Address address) {
  const FunctionCode* function = code.function_at(address);
  if (function == nullptr) return "// no code";
  std::string text = address % kStatementSize == 0 ? "" : "// inside: ";
  // A call is written over many lines.
  for (const char c : function->statement_at(address).text) {
    const bool is_blank = static_cast<unsigned char>(c) <= ' ';
    if (!is_blank || (!text.empty() && text.back() != ' ')) text += is_blank ? ' ' : c;
  }
  // Labels take no address, so a branch says where its own is.
  for (const ptx::Operand& operand : function->statement_at(address).operands) {
    if (operand.kind != ptx::Operand::Kind::label) continue;
    text += fmt::format("  // <+{}>", function->address_of(operand.index) - function->address);
  }
  return text;
}

}  // namespace

bool is_annotation(Address address) {
  return is_text(address) ||
         ((address & kUnwrittenBit) != 0 && is_device_address(address ^ kUnwrittenBit));
}

std::string read_annotation(Target& target, MemoryRange range,
                            const std::optional<LaneId>& looking) {
  if (is_text(range.address)) {
    std::string text =
        statement_text(target.code, kCodeBase + (range.address - kTexts) / kTextSize);
    text.resize(kTextSize);
    return text.substr(range.address % kTextSize, range.size);
  }
  // The checker stays in the present.
  if (!target.unwritten || target.timeline.is_in_past()) return {};
  range.address ^= kUnwrittenBit;
  return target.unwritten->flags(range, target.memory.viewer(looking));
}

}  // namespace warpstep::gdb

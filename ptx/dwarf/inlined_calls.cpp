#include "ptx/inlined_calls.hpp"

#include <dwarf.h>

#include <algorithm>

#include "ptx/debug_info.hpp"
#include "ptx/limits.hpp"

namespace warpstep::ptx {
namespace {

using dwarf::Entry;

class CallFinder {
 public:
  CallFinder(const DebugInfo& info, const Body& body, std::uint32_t statement)
      : info_(info), body_(body), statement_(statement) {}

  /// Returns whether any call below `scope` holds the statement.
  bool descend(const Entry& scope, std::vector<InlinedCall>& calls) const {
    return std::any_of(scope.children.begin(), scope.children.end(), [&](std::uint32_t index) {
      const Entry& child = info_.entries[index];
      // A block's own range need not cover the calls in it.
      if (child.tag == DW_TAG_lexical_block) return descend(child, calls);
      if (child.tag != DW_TAG_inlined_subroutine || !holds(child)) return false;
      calls.push_back(
          {name_of(child), number(child, DW_AT_call_file), number(child, DW_AT_call_line)});
      descend(child, calls);
      return true;
    });
  }

 private:
  static std::uint32_t number(const Entry& entry, std::uint16_t name) {
    const auto* value = entry.get<std::uint64_t>(name);
    return value != nullptr ? static_cast<std::uint32_t>(*value) : 0;
  }

  [[nodiscard]] bool holds(const dwarf::Range& range) const {
    const auto begin = body_.labels.find(range.begin.name);
    const auto end = body_.labels.find(range.end.name);
    return begin != body_.labels.end() && end != body_.labels.end() &&
           begin->second <= statement_ && statement_ < end->second;
  }

  [[nodiscard]] bool holds(const Entry& call) const {
    if (const auto* ranges = call.get<dwarf::RangeList>(DW_AT_ranges)) {
      return std::any_of(ranges->begin(), ranges->end(),
                         [&](const dwarf::Range& range) { return holds(range); });
    }
    const auto* low = call.get<dwarf::Address>(DW_AT_low_pc);
    const auto* high = call.get<dwarf::Address>(DW_AT_high_pc);
    return low != nullptr && high != nullptr && holds(dwarf::Range{*low, *high});
  }

  [[nodiscard]] std::string_view name_of(const Entry& call) const {
    const Entry* entry = &call;
    for (unsigned steps = 0; steps < kMaxNesting; ++steps) {
      for (const std::uint16_t name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
        if (const auto* text = entry->get<std::string_view>(name)) return *text;
      }
      const auto* next = entry->get<dwarf::Reference>(DW_AT_abstract_origin);
      if (next == nullptr) next = entry->get<dwarf::Reference>(DW_AT_specification);
      if (next == nullptr) break;
      entry = &info_.entries[next->entry];
    }
    return {};
  }

  const DebugInfo& info_;
  const Body& body_;
  std::uint32_t statement_;
};

}  // namespace

std::vector<InlinedCall> inlined_calls(const Module& module, std::uint32_t function,
                                       std::uint32_t statement) {
  std::vector<InlinedCall> calls;
  if (!module.is_debug) return calls;
  try {
    const DebugInfo& info = debug_info(module);
    if (const auto entry = info.subprograms.find(function); entry != info.subprograms.end()) {
      CallFinder(info, module.body(function), statement)
          .descend(info.entries[entry->second], calls);
    }
    return calls;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace warpstep::ptx

// The PTX manual's "Target ISA notes", from sm_50 on. tests/model/test_targets.py holds them to
// ptxas.
#include "ptx/availability.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "text/text.hpp"

namespace warpstep::ptx {
namespace {

/// A statement needs what each rule that it matches asks for. Words are separated by spaces, and
/// alternatives by `|`.
struct Rule {
  /// Any of these has it.
  std::string_view targets;
  std::string_view opcodes;
  /// It has all of these, but none that starts with `!`. "a.b" is two modifiers in that order.
  std::string_view modifiers;
  std::size_t least_operands = 0;
};

constexpr std::string_view kBlackwell = "100f|110f|120f";
constexpr std::string_view kSpecificBlackwell = "100a|103a|107a|110a|120a|121a";
constexpr std::string_view kTensorMemory = "100f|110f";

// clang-format off
constexpr auto kRules = std::to_array<Rule>({
  // Whole opcodes.
  {"", "abs|activemask|add|addc|and|atom|bar|barrier|bfe|bfi|bfind|bra|brev|brkpt|brx|call|clz|cnot"},
  {"", "copysign|cos|cvt|cvta|div|ex2|exit|fma|fns|isspacep|istypep|ld|ldu|lg2|lop3|mad|mad24|madc"},
  {"", "max|membar|min|mov|mul|mul24|neg|not|or|pmevent|popc|prefetch|prefetchu|prmt|rcp|red|rem|ret"},
  {"", "rsqrt|sad|selp|set|setp|shf|shfl|shl|shr|sin|slct|sqrt|st|sub|subc|suld|suq|sured|sust|testp"},
  {"", "tex|tld4|trap|txq|vote|xor|vadd|vsub|vabsdiff|vmin|vmax|vshl|vshr|vset|vmad"},
  {"", "vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2|vset2|vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4|vset4"},
  {"52", "alloca|stacksave|stackrestore"},
  {"61", "dp2a|dp4a"},
  {"70", "bmsk|fence|match|mma|nanosleep|szext|wmma"},
  {"75", "ldmatrix|movmatrix|tanh"},
  {"80", "applypriority|clmad|cp|createpolicy|discard|mbarrier|redux"},
  {"90", "elect|getctarank|griddepcontrol|mapa|multimem|stmatrix|tensormap"},
  {"90a", "wgmma"},
  {"90a|100f|110f|120f", "setmaxnreg"},
  {"100", "clusterlaunchcontrol|fabric"},
  {"107f", "spcompress|spdecompress|trace"},
  {kTensorMemory, "tcgen05"},

  // Arithmetic.
  {"53", "abs|add|fma|mul|neg|set|setp|sub|tex", "f16|f16x2"},
  {"70", "lop3", "and|or"},
  {"75", "ex2", "f16|f16x2"},
  {"80", "abs|fma|neg", "bf16|bf16x2"},
  {"80", "fma", "relu"},
  {"80", "max|min", "f16|f16x2|bf16|bf16x2|NaN"},
  {"86", "max|min", "xorsign"},
  {"90", "add|ex2|mul|set|setp|sub|tanh", "bf16|bf16x2"},
  {"90", "add|max|min", "u16x2|s16x2|relu"},
  {"90", "fma", "oob"},
  {"100", "add|fma|mul|sub", "f32x2|f32.f16|f32.bf16"},
  {"100", "max|min", "", 4},
  {"100a|103a", "add|fma|mul|sub", "e4m3x4|e5m2x4"},
  {"107f|120f", "add|max|min|neg|sub", "u8x4|s8x4"},
  {"107f|120f", "add", "sat u32|u16x2|s16x2"},
  {"107f", "set", "u8x4|s8x4|u16x2|s16x2"},
  {"107f", "add|fma|mul|sub", "f32x2 f16x2|bf16x2"},
  {"107f", "mul", "f16x2 bf16x2"},

  // Conversion.
  {"70", "cvt", "satfinite"},
  {"72", "cvt", "pack"},
  {"75", "cvt", "pack u4|s4|u2|s2"},
  {"80", "cvt", "relu|f16x2|bf16|bf16x2|tf32"},
  {"89", "cvt", "e4m3x2|e5m2x2"},
  {"90", "cvt", "bf16 !f32"},
  {"90", "cvt", "ftz f32.bf16"},
  {"90", "cvt", "tf32 rn|rz"},
  {"100", "cvt", "tf32 rn|rz satfinite"},
  {kBlackwell, "cvt", "e2m1x2|e2m3x2|e3m2x2|ue8m0x2"},
  {kBlackwell, "cvt", "bf16x2 e4m3x2|e5m2x2"},
  {kSpecificBlackwell, "cvt", "s2f6x2"},
  {"100a|103a|107a", "cvt", "rs"},
  {"107f", "cvt", "ue5m3x2|pzo|scaled::n1::ue8m0"},
  {"107f", "cvt", "rz e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2"},

  // Memory.
  {"60", "atom|red", "f64|f16x2|cta|gpu|sys"},
  {"70", "atom|red", "f16|b16|relaxed|acquire|release|acq_rel"},
  {"70", "ld|ldu|mov|st", "weak|relaxed|acquire|release|mmio|b128"},
  {"70", "ld|st", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
  {"70", "cvta|isspacep", "param|param::entry"},
  {"75", "ld", "L2::64B|L2::128B"},
  {"80", "atom|ld|red|st", "L2::256B|L2::cache_hint"},
  {"80", "prefetch", "L2::evict_last|L2::evict_normal"},
  {"90", "atom|barrier|cvta|fence|isspacep|ld|mbarrier|red|st", "cluster|shared::cluster"},
  {"90", "atom|red", "bf16|bf16x2|b128|v2|v4|v8"},
  {"90", "atom|red", "noftz f32"},
  {"90", "ld", "proxy::readonly"},
  {"90", "prefetch", "tensormap|valid_addr"},
  {"100", "ld|st", "L2::evict_normal|L2::evict_first|L2::evict_last|bulk"},
  {"100", "ld|st", "v8 b32|s32|u32|f32"},
  {"100", "ld|st", "v4 b64|s64|u64|f64"},

  // Synchronisation, and asynchronous operations.
  {"60", "membar", "proxy"},
  {"90", "fence|membar", "mbarrier_init|async|async::generic|tensormap::generic"},
  {"90", "fence", "alias acquire|release"},
  {"90", "mbarrier", "expect_tx|complete_tx|try_wait|relaxed|layout::v0|layout::v1"},
  {"90", "mbarrier", "phase_type::primary|phase_type::conditional"},
  {"90", "mbarrier", "arrive|arrive_drop !noComplete", 3},
  {"90", "cp", "bulk"},
  {"90", "red|st", "async"},
  {"90a|100f|110f|120f", "tensormap", "replace"},
  {"100", "red|st", "async global|release|mmio"},
  {"100", "cp", "cp_mask|tile::gather4|im2col::w"},
  {"100f", "redux", "f32"},
  {kTensorMemory, "cp", "tile::scatter4|im2col::w::128|cta_group::1|cta_group::2"},
  {kTensorMemory, "cp", "tile::gather4|im2col::w !shared::cta"},
  {kBlackwell, "tensormap", "swizzle_atomicity"},
  {kBlackwell, "clusterlaunchcontrol", "multicast::cluster::all"},
  {"107f", "cp|mbarrier", "multicast::cluster::32b"},

  // Matrices.
  {"72", "wmma", "s8|u8|s32"},
  {"75", "wmma", "m8n8k32|m8n8k128"},
  {"75", "mma", "!m8n8k4"},
  {"80", "mma|wmma", "f64|bf16|tf32|m16n16k8|and"},
  {"80", "mma", "!m8n8k4|m16n8k8|m8n8k16|m8n8k32|m8n8k128"},
  {"89", "mma", "e4m3|e5m2"},
  {"90", "mma", "f64 !m8n8k4"},
  {kBlackwell, "mma", "kind::f8f6f4"},
  {"120f", "mma", "block_scale|e2m1|e2m3|e3m2"},
  {"120a|121a", "mma", "sp::ordered_metadata kind::mxf4|kind::mxf4nvf4"},
  {kBlackwell, "ldmatrix|stmatrix", "!m8n8|s4"},
  {"90a|100f|110f|120f", "ldmatrix", "s4"},
});

/// The targets, and how the names of special registers start.
constexpr auto kSpecialRegisters = std::to_array<std::pair<std::string_view, std::string_view>>({
  {"80", "%reserved_smem_offset"},
  {"90", "%cluster"},
  {"90", "%nclusterid"},
  {"90", "%is_explicit_cluster"},
  {"90", "%aggr_smem_size"},
  {"100", "%locality_domain_"},
});
// clang-format on

bool has_modifier(std::string_view name, std::string_view modifier) {
  for (std::size_t at = 1; (at = name.find(modifier, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + modifier.size();
    if (name[at - 1] == '.' && (end == name.size() || name[end] == '.')) return true;
  }
  return false;
}

bool matches(const Rule& rule, const Instruction& statement) {
  if (statement.operands.size() < rule.least_operands) return false;
  return std::ranges::all_of(split(rule.modifiers, ' '), [&](std::string_view word) {
    const bool is_negated = word.starts_with('!');
    const auto is_there = [&](std::string_view each) { return has_modifier(statement.name, each); };
    return word.empty() ||
           is_negated != std::ranges::any_of(split(word.substr(is_negated ? 1 : 0), '|'), is_there);
  });
}

using Targets = std::vector<model::Target>;

Targets targets_in(std::string_view list) {
  Targets targets;
  for (const std::string_view name : split(list, '|')) {
    if (const auto target = model::parse_target(name)) targets.push_back(*target);
  }
  return targets;
}

struct Requirement {
  const Rule* rule = nullptr;
  Targets targets;
};

const std::unordered_map<std::string_view, std::vector<Requirement>>& requirements() {
  static const auto by_opcode = [] {
    std::unordered_map<std::string_view, std::vector<Requirement>> table;
    for (const Rule& rule : kRules) {
      for (const std::string_view opcode : split(rule.opcodes, '|')) {
        std::vector<Requirement>& known = table[opcode];
        if (!rule.targets.empty()) known.push_back({&rule, targets_in(rule.targets)});
      }
    }
    return table;
  }();
  return by_opcode;
}

std::string describe(const Targets& targets) {
  std::vector<std::string> names;
  for (const model::Target target : targets) {
    const bool is_portable = target.portability == model::Target::Portability::all;
    names.push_back(to_string(target) + (is_portable ? " or later" : ""));
  }
  return join(names, " or ");
}

bool is_among(model::Target target, const Targets& targets) {
  return std::ranges::any_of(targets, [&](model::Target each) { return target.includes(each); });
}

}  // namespace

bool is_opcode(std::string_view opcode) { return requirements().contains(opcode); }

std::optional<std::string> targets_needed(const Instruction& statement, model::Target target) {
  Targets strictest;
  const auto require = [&](const Targets& targets) {
    if (strictest.empty() || targets.front().number >= strictest.front().number)
      strictest = targets;
  };
  if (const auto known = requirements().find(statement.opcode()); known != requirements().end()) {
    for (const auto& [rule, targets] : known->second) {
      if (!is_among(target, targets) && matches(*rule, statement)) require(targets);
    }
  }
  for (const Operand& operand : statement.operands) {
    if (operand.kind != Operand::Kind::special) continue;
    for (const auto& [list, start] : kSpecialRegisters) {
      if (!operand.name.starts_with(start)) continue;
      if (const Targets targets = targets_in(list); !is_among(target, targets)) require(targets);
    }
  }
  return strictest.empty() ? std::nullopt : std::optional(describe(strictest));
}

std::optional<std::string> target_problem(const Module& module, const Instruction& statement) {
  constexpr unsigned kIndependentThreads = 70;
  constexpr unsigned kVersionThatNeedsSync = 64;
  if (const std::optional<std::string> needed = targets_needed(statement, module.target)) {
    return fmt::format("it needs {}, and this PTX is for {}", *needed, to_string(module.target));
  }
  if (module.target.number >= kIndependentThreads && module.version >= kVersionThatNeedsSync &&
      (statement.opcode() == "shfl" || statement.opcode() == "vote") &&
      !has_modifier(statement.name, "sync")) {
    return "from sm_70 on it needs .sync and a member mask";
  }
  return std::nullopt;
}

}  // namespace warpstep::ptx

#include "interpreter/checks/blocking/conditional_code.hpp"

#include <set>

#include "interpreter/checks/analysis/statements.hpp"
#include "interpreter/checks/shadow/variables.hpp"

namespace warpstep::checks {
namespace {

constexpr std::size_t kMostInstructions = 20'000;
constexpr std::size_t kDeepestCall = 64;

class Walk {
 public:
  Walk(CodeSites& sites, const Grid& grid, std::uint32_t site)
      : sites_(sites),
        grid_(grid),
        stack_(sites[site].stack),
        own_depth_(sites[site].origins().size()) {}

  std::optional<ConditionalCode> run() {
    const Instruction* branch = stack_.front();
    if (!walk(branch, branch->info->reconvergence)) return std::nullopt;
    return std::move(conditional_);
  }

 private:
  /// Through one function, up to `meeting` or else to its end.
  bool walk(const Instruction* start, const Instruction* meeting) {
    std::set<const Instruction*> seen;
    for (std::vector<const Instruction*> open = {start}; !open.empty();) {
      const Instruction* in = open.back();
      open.pop_back();
      if ((in == meeting && !seen.empty()) || !seen.insert(in).second) continue;
      const InstructionInfo& info = *in->info;
      stack_.front() = in;
      if (is_callees_assertion(*in)) continue;
      if (++visited_ > kMostInstructions || info.effects.ends_lanes()) return false;
      if (info.effects.control == Control::ret) {
        if (meeting != nullptr) return false;
      } else if (info.effects.is_branch()) {
        open.insert(open.end(), info.targets.begin(), info.targets.end());
        if (info.effects.control == Control::branch) open.push_back(in + 1);
      } else {
        if (!note_effects(*in)) return false;
        open.push_back(in + 1);
      }
    }
    return true;
  }

  /// A helper's check of its argument, such as the length of a pause, is no way out of a loop.
  [[nodiscard]] bool is_callees_assertion(const Instruction& in) const {
    // The helper, and the wrapper that assert() calls.
    constexpr std::size_t kCallsBetween = 2;
    return in.info->effects.fails_assertion &&
           CodeSite{.stack = stack_}.origins().size() >= own_depth_ + kCallsBetween;
  }

  bool note_effects(const Instruction& in) {
    const InstructionInfo& info = *in.info;
    conditional_.registers.insert(conditional_.registers.end(), info.results().begin(),
                                  info.results().end());

    if (info.effects.changes_device) return false;
    if (info.effects.writes_memory()) note_writer(in);
    if (info.effects.control != Control::call) return true;
    if (stack_.size() > kDeepestCall) return false;
    stack_.insert(stack_.begin(), nullptr);
    const bool is_listed =
        std::all_of(info.targets.begin(), info.targets.end(),
                    [&](const Instruction* callee) { return walk(callee, nullptr); });
    stack_.erase(stack_.begin());
    return is_listed;
  }

  void note_writer(const Instruction& in) {
    const std::optional<Provenance> provenance = sites_.provenance(sites_.id_of(grid_, stack_));
    const std::optional<Object> local = provenance ? local_object(*provenance) : std::nullopt;
    if (!local) return conditional_.writers.push_back(&in);
    Span span;
    span.cover(local->address, local->size);
    // Unoptimised code keeps scalars at constant offsets from the frame's address.
    const Origin& origin = in.info->origin;
    if (provenance->lineage.kind == Lineage::Kind::symbol &&
        provenance->function == origin.function &&
        origin.function->definition.unit->ptx->is_debug) {
      span.begin += only_address_of(*origin.statement)->bits;
      span.end = span.begin;
      for (const Register reg : in.info->sources(Role::data)) {
        span.end += reg.width == Width::wide ? 8 : 4;
      }
    }
    conditional_.locals.push_back(span);
  }

  CodeSites& sites_;
  const Grid& grid_;
  std::vector<const Instruction*> stack_;
  std::size_t own_depth_;
  ConditionalCode conditional_;
  std::size_t visited_ = 0;
};

}  // namespace

std::optional<ConditionalCode> conditional_code_of(CodeSites& sites, const Grid& grid,
                                                   std::uint32_t site) {
  return Walk(sites, grid, site).run();
}

}  // namespace warpstep::checks

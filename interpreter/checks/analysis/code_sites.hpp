// Numbers each instruction together with the calls that led to it, and keeps what is known of it.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "interpreter/checks/analysis/provenance.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

struct ProgramFacts {
  std::shared_ptr<const Program> program;
  /// It can synchronise otherwise than as whole blocks or inside warps.
  bool fine_grained = false;
  bool uses_async_proxy = false;
  /// For each instruction, the id of its site outside any call, or 0.
  std::vector<std::uint32_t> outer_sites;
};

struct CodeSite {
  /// From 1.
  std::uint32_t id = 0;
  const Program* program = nullptr;
  std::vector<const Instruction*> stack;

  /// The statements of the stack, with the calls that were inlined at load.
  [[nodiscard]] std::vector<const Origin*> origins() const;
  [[nodiscard]] const Effects& effects() const { return stack.front()->info->effects; }
};

class CodeSites {
 public:
  /// It keeps the program alive, for findings that name it later.
  [[gnu::always_inline]] ProgramFacts& facts(const Grid& grid) {
    if (current_ == nullptr || current_->program != grid.program) select(grid.program);
    return *current_;
  }

  /// The running instruction's site.
  [[gnu::always_inline]] std::uint32_t id_at(const WarpContext& warp) {
    const std::vector<Path>& paths = warp.warp->paths;
    if (!paths.empty() && paths.back().depth != 0) return id_in_call(warp);
    const Grid& grid = *warp.grid;
    std::uint32_t& id = facts(grid).outer_sites[grid.program->index_of(*warp.current)];
    if (id == 0) [[unlikely]] {
      id = id_outside_calls(warp);
    }
    return id;
  }
  std::uint32_t id_of(const Grid& grid, const std::vector<const Instruction*>& stack);
  [[nodiscard]] std::size_t size() const { return sites_.size(); }
  [[nodiscard]] const CodeSite& operator[](std::uint32_t id) const { return sites_[id - 1]; }

  [[nodiscard]] std::optional<Provenance> provenance(std::uint32_t id) {
    return provenance_.of_access(*(*this)[id].program, (*this)[id].origins());
  }
  [[nodiscard]] bool uses_latest_load(std::uint32_t id) {
    return provenance_.uses_latest_load(*(*this)[id].program, (*this)[id].origins());
  }
  [[nodiscard]] std::uint32_t pointer_load(std::uint32_t id) {
    return provenance_.pointer_load((*this)[id].origins());
  }
  [[nodiscard]] bool polls(std::uint32_t id);

 private:
  struct StackHash {
    std::size_t operator()(const std::vector<const Instruction*>& stack) const;
  };

  void select(const std::shared_ptr<const Program>& program);
  std::uint32_t id_outside_calls(const WarpContext& warp);
  std::uint32_t id_in_call(const WarpContext& warp);

  std::map<const Program*, ProgramFacts> programs_;
  ProgramFacts* current_ = nullptr;
  std::deque<CodeSite> sites_;
  std::unordered_map<std::vector<const Instruction*>, std::uint32_t, StackHash> ids_;
  std::vector<const Instruction*> scratch_;
  ProvenanceAnalysis provenance_;
  std::unordered_map<std::uint32_t, bool> polls_;
};

}  // namespace warpstep::checks

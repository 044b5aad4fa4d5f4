// Which variable a pointer was made from, so that an index that lands in another one is caught.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "interpreter/checks/analysis/lineage.hpp"

namespace warpstep::checks {

/// A symbol or member, an `alloca`, a parameter of the kernel, or a load.
struct Provenance {
  const FunctionInfo* function = nullptr;
  Lineage lineage;
  /// For a load: its number, which stands for the calls that lead to it too.
  std::uint32_t load = 0;
  /// How many calls that were not inlined lie between `function` and the access. Nothing if it has
  /// returned.
  std::optional<unsigned> calls_out;
};

/// A stack starts with a memory access, and goes on with the calls that led to it.
class ProvenanceAnalysis {
 public:
  using Stack = std::span<const Origin* const>;

  /// Nothing where there is any doubt.
  [[nodiscard]] std::optional<Provenance> of_access(const Program& program, Stack stack);
  /// For an access whose provenance is a load: whether its address always comes from the last time
  /// that the load ran. This is slow.
  [[nodiscard]] bool uses_latest_load(const Program& program, Stack stack);
  /// The number of a load that may give an address; else 0.
  [[nodiscard]] std::uint32_t pointer_load(Stack stack);

 private:
  /// The way back from an access.
  struct Trail {
    /// The calls that lead to where it ends, outermost first, and then that function.
    std::vector<Origin> frames;
    /// Each lineage on the way.
    std::vector<Provenance> links;
  };

  const FunctionLineage& lineage_in(const FunctionInfo& function);
  [[nodiscard]] Trail trace(const Program& program, Stack stack);
  std::uint32_t number_of(const std::vector<Origin>& frames);

  std::map<const FunctionInfo*, FunctionLineage> functions_;
  std::map<std::vector<const ptx::Instruction*>, std::uint32_t> loads_;
};

}  // namespace warpstep::checks

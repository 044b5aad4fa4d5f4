// Reports the faults that are findings as they stand: asserts, traps and stack overflows.
#include "interpreter/checks/reporting/checker_context.hpp"
#include "interpreter/device/device.hpp"
#include "interpreter/execution/inspection.hpp"

namespace warpstep::checks {
namespace {

struct FaultKind {
  Fault::Kind fault;
  Kind kind;
  std::string_view role;
  std::string_view fix;
};

constexpr auto kFaultKinds = std::to_array<FaultKind>({
    {Fault::Kind::failed_assert, Kind::assertion, "failed assertion",
     "Find why the condition is false for this thread; `warpstep debug` stops there."},
    {Fault::Kind::trap, Kind::assertion, "trap",
     "Find what leads this thread here; `warpstep debug` stops there."},
    {Fault::Kind::illegal_instruction, Kind::assertion, "illegal instruction",
     "Check the operands and descriptors that this thread gives it; `warpstep debug` stops there."},
    {Fault::Kind::stack_overflow, Kind::stack_overflow, "stack overflow",
     "Raise cudaLimitStackSize with cudaDeviceSetLimit, or recurse less deeply."},
});

constexpr std::string_view kFixForArrivals =
    "Make the count of mbarrier.init the number of threads that arrive, and have each wait for "
    "the phase before it arrives again.";

/// The runtime's text for a failed assert starts with the place and the thread, which a finding
/// gives apart.
std::string message_of(const Fault& fault) {
  const std::size_t start = fault.reason.find("Assertion `");
  if (fault.kind != Fault::Kind::failed_assert || start == std::string::npos) return fault.reason;
  return "a" + fault.reason.substr(start + 1, fault.reason.size() - start - 2);
}

class FaultChecker final : public Observer {
 public:
  explicit FaultChecker(const CheckerContext& context) : context_(context) {}

  void on_fault(const Fault& fault) override {
    for (const FaultKind& row : kFaultKinds) {
      if (row.fault == fault.kind && fault.instruction != nullptr &&
          context_.reporter.wants(row.kind)) {
        report(fault, row);
      }
    }
  }

 private:
  void report(const Fault& fault, const FaultKind& row) const {
    constexpr std::size_t kMostFrames = 16;
    const Grid& grid = context_.device.grids().at(fault.work);
    const Block& block = context_.device.blocks()[fault.warp.block];
    const Warp& warp = block.warps[fault.warp.warp];
    std::vector<const Instruction*> stack = call_stack(warp, fault.lane, fault.instruction);
    stack.resize(std::min(stack.size(), kMostFrames));
    const std::uint32_t site = context_.sites.id_of(grid, stack);
    const bool is_at_mbarrier = fault.instruction->info->effects.sync == Sync::mbarrier;
    if (is_at_mbarrier && context_.reporter.has_reported(Kind::uninitialized, {site})) return;
    context_.reporter.report({row.kind, {site}}, {fault.warp, fault.lane}, [&] {
      const Dim3 thread = grid.launch().block.index_at(warp.index * kWarpSize + fault.lane);
      return Finding{.message = message_of(fault),
                     .sites = {context_.reporter.device_site(std::string(row.role), site,
                                                             block.index, thread)},
                     .fix = std::string(is_at_mbarrier ? kFixForArrivals : row.fix)};
    });
  }

  CheckerContext context_;
};

}  // namespace

std::unique_ptr<Observer> make_fault_checker(const CheckerContext& context) {
  return std::make_unique<FaultChecker>(context);
}

}  // namespace warpstep::checks

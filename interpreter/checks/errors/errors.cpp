#include "interpreter/checks/errors/errors.hpp"

#include "interpreter/execution/inspection.hpp"

namespace warpstep::checks {
namespace {

struct Verdict {
  Fault::Kind fault;
  Kind kind;
  std::string_view role;
  std::string_view fix;
};

constexpr auto kVerdicts = std::to_array<Verdict>({
    {Fault::Kind::failed_assert, Kind::assertion, "failed assertion",
     "Find why the condition is false for this thread; `warpstep debug` stops there."},
    {Fault::Kind::trap, Kind::assertion, "trap",
     "Find what leads this thread here; `warpstep debug` stops there."},
    {Fault::Kind::stack_overflow, Kind::stack_overflow, "stack overflow",
     "Raise cudaLimitStackSize with cudaDeviceSetLimit, or recurse less deeply."},
});

/// The runtime's text for a failed assert starts with the place and the thread, which a finding
/// gives apart.
std::string message_of(const Fault& fault) {
  const std::size_t start = fault.reason.find("Assertion `");
  if (fault.kind != Fault::Kind::failed_assert || start == std::string::npos) return fault.reason;
  return "a" + fault.reason.substr(start + 1, fault.reason.size() - start - 2);
}

}  // namespace

void report_fault(const Fault& fault, const Grid& grid, const Block& block, CodeSites& sites,
                  Reporter& reporter) {
  constexpr std::size_t kMostFrames = 16;
  const auto* verdict = std::find_if(kVerdicts.begin(), kVerdicts.end(),
                                     [&](const Verdict& each) { return each.fault == fault.kind; });
  if (verdict == kVerdicts.end() || !reporter.wants(verdict->kind)) return;
  const Warp& warp = block.warps[fault.warp.warp];
  std::vector<const Instruction*> stack = call_stack(warp, fault.lane, fault.instruction);
  stack.resize(std::min(stack.size(), kMostFrames));
  const std::uint32_t site = sites.id_of(grid, stack);
  reporter.report({verdict->kind, {site}}, {fault.warp, fault.lane}, [&] {
    const Dim3 thread = grid.launch().block.index_at(warp.index * kWarpSize + fault.lane);
    return Finding{
        .message = message_of(fault),
        .sites = {reporter.device_site(std::string(verdict->role), site, block.index, thread)},
        .fix = std::string(verdict->fix)};
  });
}

void report_api_error(const ApiError& error, Reporter& reporter) {
  if (!reporter.wants(Kind::api_error)) return;
  reporter.report({Kind::api_error, {error.site, true}}, {}, [&] {
    return Finding{.message = error.message,
                   .sites = {reporter.host_site("API call", error.site)},
                   .fix = error.fix};
  });
}

}  // namespace warpstep::checks

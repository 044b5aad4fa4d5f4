#include "interpreter/checks/units/misuse_checker.hpp"

#include <fmt/format.h>

#include "interpreter/checks/reporting/memory_place.hpp"
#include "interpreter/execution/async_event.hpp"
#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/async/barrier_ledger.hpp"

namespace warpstep::checks {
namespace {

struct Rule {
  Misuse::Kind misuse;
  Kind kind;
  /// GPUs get away with it, and libraries rely on that.
  bool is_strict;
  /// It may hold the fields that MisuseChecker::describe gives.
  std::string_view message;
  std::string_view role;
  std::string_view other_role;
  std::string_view fix;
};

constexpr std::string_view kSameSteps =
    "Have all 128 threads of the warpgroup run the same wgmma instructions: branch on the "
    "warpgroup's index, never on the warp's or the thread's.";

constexpr std::string_view kOutlivingStore =
    "a bulk store's read of {memory} races with the end of its block, which gives that memory up";
constexpr std::string_view kAwaitStore =
    "Run cp.async.bulk.commit_group and then cp.async.bulk.wait_group.read 0 before the issuing "
    "thread ends.";
constexpr std::string_view kForeignLane =
    "{operation} names lane {number} of tensor memory, which warp {warp} cannot reach";
constexpr std::string_view kOwnLanes =
    "A warp reaches the 32 lanes from 32 * (warp % 4) on, whatever the address says: give each "
    "warp those rows.";

constexpr auto kRules = std::to_array<Rule>({
    {Misuse::Kind::mbarrier_uninitialized, Kind::uninitialized, false,
     "{operation} uses {memory}, which no mbarrier.init has initialised", "use", "",
     "Run mbarrier.init on every stage's mbarrier, then __syncthreads(), or the cluster's barrier "
     "if other blocks use it."},
    {Misuse::Kind::mbarrier_invalidated, Kind::uninitialized, false,
     "{operation} uses the mbarrier at {memory}, which has been invalidated", "use", "invalidated",
     "Run mbarrier.inval only after the last use, or mbarrier.init again before the next."},
    {Misuse::Kind::mbarrier_overwritten, Kind::uninitialized, false,
     "{operation} uses the mbarrier at {memory}, which something has overwritten", "use",
     "initialised",
     "Give the mbarrier 8 bytes of its own; --checks=+strict names the write that hits it."},
    {Misuse::Kind::mbarrier_reinitialized, Kind::race, true,
     "the live mbarrier at {memory} is initialised again", "initialised", "first initialised",
     "Have one thread run mbarrier.init, and mbarrier.inval before any other."},
    {Misuse::Kind::mbarrier_written, Kind::race, true, "a write hits the live mbarrier at {memory}",
     "write", "initialised", "Run mbarrier.inval before its bytes are used for anything else."},
    {Misuse::Kind::store_outlives_block, Kind::race, false, kOutlivingStore, "bulk store", "",
     kAwaitStore},
    {Misuse::Kind::committed_store_outlives_block, Kind::race, true, kOutlivingStore, "bulk store",
     "", kAwaitStore},
    {Misuse::Kind::load_outlives_block, Kind::race, true,
     "a bulk copy's write of {memory} races with the end of its block, which gives that memory up",
     "bulk copy", "", "Wait on the copy's mbarrier before the block ends, or do not issue it."},
    {Misuse::Kind::warpgroup_diverges, Kind::barrier_divergence, false,
     "warp {warp} runs {operation} where warp {other_warp} of its warpgroup ran another statement, "
     "{other_operation}",
     "this warp's step", "the other warp's step", kSameSteps},
    {Misuse::Kind::warpgroup_lacks_warp, Kind::barrier_divergence, false,
     "warp {warp} runs {operation} without warp {number} of its warpgroup, which has ended or "
     "does not exist",
     "step", "", kSameSteps},
    {Misuse::Kind::warp_lacks_lanes, Kind::barrier_divergence, false,
     "only some lanes of warp {warp} run {operation}", "step", "", kSameSteps},
    {Misuse::Kind::operand_overwritten, Kind::race, false,
     "write of register {name} races with an earlier wgmma that may still be reading it as "
     "matrix A",
     "write", "earlier wgmma",
     "Wait for the product with wgmma.wait_group before loading the next A, or load that into "
     "other registers."},
    {Misuse::Kind::accumulator_touched, Kind::race, true,
     "use of register {name} races with an earlier wgmma that may still be accumulating in it",
     "use", "earlier wgmma",
     "Commit the product, and wait for its group with wgmma.wait_group before using its "
     "accumulator. Else ptxas has each product finish at once, which is slow."},
    {Misuse::Kind::product_unfenced, Kind::race, true,
     "a wgmma races with an earlier use of its register {name}: no wgmma.fence lies between them",
     "wgmma", "earlier use",
     "Put wgmma.fence after the last use of the accumulator and of A, and before the wgmma."},
    {Misuse::Kind::first_product_unfenced, Kind::race, true,
     "a warp's first wgmma races with the writes of its registers: no wgmma.fence has come",
     "wgmma", "", "Put wgmma.fence before the first wgmma."},
    {Misuse::Kind::tensor_unallocated, Kind::out_of_bounds, false,
     "{operation} uses column {number} of tensor memory, which is not allocated", "use", "",
     "Allocate enough columns with tcgen05.alloc, and read the address that it writes only after "
     "a barrier."},
    {Misuse::Kind::tensor_used_after_free, Kind::use_after_free, false,
     "{operation} uses column {number} of tensor memory, which has been deallocated", "use",
     "deallocated",
     "Synchronise every warp that uses the columns, in both blocks of a pair, before "
     "tcgen05.dealloc."},
    {Misuse::Kind::tensor_free_of_unallocated, Kind::invalid_free, false,
     "tcgen05.dealloc frees tensor memory at address {number}, which is not allocated",
     "deallocated", "", "Give it the address that tcgen05.alloc wrote, and the same count."},
    {Misuse::Kind::tensor_freed_twice, Kind::invalid_free, false,
     "tcgen05.dealloc frees column {number} of tensor memory again", "deallocated",
     "first deallocated", "Have one warp run tcgen05.dealloc, once for each allocation."},
    {Misuse::Kind::tensor_leaked, Kind::leak, false,
     "a block ends with {number} columns of tensor memory still allocated", "allocated", "",
     "Have one warp run tcgen05.dealloc for each allocation, on every path: a GPU fails the "
     "launch."},
    {Misuse::Kind::tensor_lane_foreign, Kind::out_of_bounds, false, kForeignLane, "use", "",
     kOwnLanes},
    {Misuse::Kind::tensor_lane_implied, Kind::out_of_bounds, true, kForeignLane, "use", "",
     kOwnLanes},
    {Misuse::Kind::tensor_lacks_lanes, Kind::barrier_divergence, false,
     "only some lanes of warp {warp} run {operation}", "step", "",
     "Have all 32 threads of the warp run it: branch on the warp's index, never on the thread's."},
    {Misuse::Kind::tensor_operand_varies, Kind::barrier_divergence, true,
     "the lanes of warp {warp} give {operation} different addresses or counts", "step", "",
     "Give all lanes the same: the instruction adds each thread's lane by itself."},
    {Misuse::Kind::collector_unfilled, Kind::uninitialized, false,
     "{operation} may take its matrix from collector buffer {name}, which does not hold it", "use",
     "",
     "Give the first product with this matrix .collector::fill, and all between it and the last "
     "::use."},
});

/// "wgmma.mma_async", without the other modifiers.
std::string_view operation_of(const Party& party) {
  const std::string_view name = name_for_messages(*party.instruction);
  return name.substr(0, name.find('.', name.find('.') + 1));
}

class MisuseChecker final : public Observer {
 public:
  explicit MisuseChecker(const CheckerContext& context)
      : context_(context),
        watches_writes_(context.reporter.is_strict() && context.reporter.wants(Kind::race)) {}

  [[nodiscard]] Interest interest() const override {
    return {.sync = watches_writes_, .memory = watches_writes_};
  }
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& grid) override {
    return grid.program->has(Sync::mbarrier) ? nullptr : std::make_unique<Observer>();
  }

  void on_misuse(WarpContext& warp, const Misuse& misuse) override {
    if (misuse.kind == Misuse::Kind::stack_may_overflow) return;
    const Rule& rule = *std::find_if(kRules.begin(), kRules.end(),
                                     [&](const Rule& each) { return each.misuse == misuse.kind; });
    Reporter& reporter = context_.reporter;
    if (!reporter.wants(rule.kind) || (rule.is_strict && !reporter.is_strict())) return;
    const auto site_of = [&](const Party& party) {
      return SiteRef{context_.sites.id_of(*warp.grid, party.stack())};
    };
    const FindingKey key{rule.kind, site_of(misuse.party),
                         misuse.other ? site_of(*misuse.other) : SiteRef{}};
    reporter.report(key, {warp.ref(), warp.active != 0 ? lowest_lane(warp.active) : 0},
                    [&] { return describe(*warp.grid, misuse, rule); });
  }

  void on_async(WarpContext& warp, const AsyncEvent& event) override {
    if (event.kind != AsyncEvent::Kind::land_begin) return;
    landing_ = {event.instruction,
                {},
                (*warp.environment->blocks)[event.issuer.block].index,
                event.issuer.warp * kWarpSize};
  }

  void on_access(WarpContext& warp, MemoryAccess& access) override {
    const AccessMode& mode = access.mode;
    if (mode.space != ptx::Space::shared || mode.kind == AccessKind::load ||
        mode.agent == Agent::mbarrier) {
      return;
    }
    auto* ledger =
        (*warp.environment->blocks)[access.block].attachments.find<async::BarrierLedger>();
    for (const unsigned lane : EachLane{ledger != nullptr ? access.lanes : 0}) {
      const Address start = access.address(lane);
      auto entry = ledger->lower_bound(start & ~Address{sizeof(async::BarrierState) - 1});
      for (; entry != ledger->end() && entry->first < start + mode.size; ++entry) {
        if (entry->second.status != async::BarrierRecord::Status::live) continue;
        Party writer = mode.is_copy() ? landing_ : Party::at(warp, *warp.current, 0);
        writer.thread += lane;
        return on_misuse(warp, {Misuse::Kind::mbarrier_written, std::move(writer),
                                entry->second.setter, entry->first});
      }
    }
  }

 private:
  [[nodiscard]] Finding describe(const Grid& grid, const Misuse& misuse, const Rule& rule) const {
    const Party& other = misuse.other ? *misuse.other : misuse.party;
    const bool is_about_mbarrier = misuse.kind <= Misuse::Kind::mbarrier_written;
    const SharedLocation location(grid, misuse.number,
                                  is_about_mbarrier ? sizeof(async::BarrierState) : 0);
    Finding finding{
        .message = fmt::format(fmt::runtime(rule.message), fmt::arg("memory", location.text()),
                               fmt::arg("operation", operation_of(misuse.party)),
                               fmt::arg("other_operation", operation_of(other)),
                               fmt::arg("warp", misuse.party.thread / kWarpSize),
                               fmt::arg("other_warp", other.thread / kWarpSize),
                               fmt::arg("number", misuse.number), fmt::arg("name", misuse.name)),
        .sites = {context_.reporter.device_site(std::string(rule.role), grid, misuse.party)},
        .fix = std::string(rule.fix)};
    if (misuse.other) {
      finding.sites.push_back(
          context_.reporter.device_site(std::string(rule.other_role), grid, other));
    }
    if (rule.message.find("{memory}") != std::string_view::npos) location.annotate(finding);
    return finding;
  }

  CheckerContext context_;
  bool watches_writes_;
  /// The issuer of the copy that lands, with its warp's first thread.
  Party landing_;
};

}  // namespace

std::unique_ptr<Observer> make_misuse_checker(const CheckerContext& context) {
  return std::make_unique<MisuseChecker>(context);
}

}  // namespace warpstep::checks

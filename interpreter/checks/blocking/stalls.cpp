#include "interpreter/checks/blocking/stalls.hpp"

#include <fmt/core.h>

#include "interpreter/checks/reporting/memory_place.hpp"
#include "interpreter/instructions/core/register_pool.hpp"
#include "interpreter/instructions/tensor_memory/memory.hpp"
#include "text/text.hpp"

namespace warpstep::checks {
namespace {

using async::BarrierRecord;
using async::BarrierState;
using async::Contribution;
using Clue = Stall::Clue;

/// Names the threads of a barrier's phases as a finding's sites.
class Witnesses {
 public:
  Witnesses(const Grid& grid, const Reporter& reporter, std::vector<Site>& sites)
      : grid_(grid), reporter_(reporter), sites_(sites) {}

  void add(std::string role, const Party& party) {
    constexpr std::size_t kMost = 8;
    if (sites_.size() == kMost) return;
    sites_.push_back(reporter_.device_site(std::move(role), grid_, party));
  }

  void add_all(const async::Contributions& all, std::string_view noun, std::string_view rest) {
    for (const Contribution& each : all.places()) {
      add(fmt::format("{} {}", counted(each.amount, noun), rest), each.party);
    }
  }

  /// Those that arrived in the last phase and not in this. Returns whether there are any.
  bool add_absent(const BarrierRecord& record) {
    const std::vector<Contribution> absent =
        record.arrivals.shortfalls_from(record.previous_arrivals);
    for (const Contribution& each : absent) {
      add(fmt::format("{} expected, as in phase {},", counted(each.amount, "arrival"),
                      record.phase - 1),
          each.party);
    }
    return !absent.empty();
  }

 private:
  const Grid& grid_;
  const Reporter& reporter_;
  std::vector<Site>& sites_;
};

std::string fix_for_bytes(const BarrierRecord& record) {
  const auto announced = static_cast<std::int64_t>(record.announced.total());
  const std::int64_t landed = announced - record.state.bytes_lacking();
  if (announced == 0) {
    return fmt::format(
        "Announce the {} bytes that the copies bring with mbarrier.arrive.expect_tx.", landed);
  }
  if (landed == 0) {
    return fmt::format(
        "expect_tx announced {} bytes and none came: issue the copy on every path, and have it "
        "name this mbarrier.",
        announced);
  }
  return fmt::format(
      "expect_tx announced {} bytes and the copies brought {}: make the two equal. A box counts "
      "whole, even outside its tensor, and so does what other blocks multicast here.",
      announced, landed);
}

std::string fix_for_arrivals(const BarrierRecord& record, bool has_absentees) {
  const std::uint64_t came = record.state.expected - record.state.pending;
  if (has_absentees) {
    return fmt::format(
        "{} came, and phase {} had more: have the same threads arrive in every phase, or leave by "
        "mbarrier.arrive_drop.",
        counted(came, "arrival"), record.phase - 1);
  }
  return fmt::format(
      "mbarrier.init expects {} and {} came: make its count the number of threads that arrive, or "
      "have the others arrive too.",
      counted(record.state.expected, "arrival"), came);
}

std::string fix_for_untouched(const BarrierRecord& record) {
  if (record.phase == 0) {
    return "Nothing has arrived yet, so check the parity: a producer's first wait for an empty "
           "stage takes parity 1, and a consumer's first wait for a full one takes 0. Else the "
           "arrival or the copy is missing.";
  }
  return fmt::format(
      "Nothing has arrived since phase {} ended: flip the parity each time that the stages wrap "
      "round, have both sides make as many rounds, and arrive in each.",
      record.phase - 1);
}

std::optional<Stall> stall_in_allocation(Block& block, const Warp& warp) {
  const tmem::TensorMemory& memory = tmem::memory_of(block);
  const tmem::TensorMemory::Wait wait = memory.waits[warp.index];
  if (wait.columns != 0) {
    return Stall{Clue::certain,
                 fmt::format("waiting in tcgen05.alloc for {} columns of tensor memory, while the "
                             "block holds {} of the {}",
                             wait.columns, memory.allocated_columns(), tmem::kColumns),
                 "Have only one warp allocate, and free columns before asking for more."};
  }
  if (wait.pair_step == 0) return std::nullopt;
  return Stall{Clue::certain,
               "waiting for the pair's other block to allocate or free its tensor memory too",
               "With .cta_group::2, have one warp of each block run every tcgen05.alloc and "
               "tcgen05.dealloc, on the same side of any cluster barrier."};
}

}  // namespace

std::string describe_lack(const BarrierRecord& record) {
  const BarrierState& state = record.state;
  const std::int64_t bytes = state.bytes_lacking();
  const std::string arrivals = state.pending == 0 ? "no arrival"
                                                  : fmt::format("{} of its {}", +state.pending,
                                                                counted(state.expected, "arrival"));
  if (bytes < 0) {
    return fmt::format("lacks {} and has had {} too many", arrivals, counted(-bytes, "byte"));
  }
  return fmt::format("lacks {} and {}", arrivals, bytes == 0 ? "no bytes" : counted(bytes, "byte"));
}

Stall stall_at_mbarrier(const Grid& grid, Block& block, Address address, const Reporter& reporter) {
  const std::string name = SharedLocation(grid, address, sizeof(BarrierState)).text();
  const BarrierRecord& record = block.attachments.get<async::BarrierLedger>()[address];
  if (record.status != BarrierRecord::Status::live ||
      BarrierState::at(&block.shared[address]).bits() != record.state.bits()) {
    return {Clue::certain, fmt::format("waiting on {}, which holds no live mbarrier", name),
            "Run mbarrier.init before the first use, and let nothing else write those bytes."};
  }
  Stall stall{.reason =
                  fmt::format("waiting for phase {} (parity {}) of the mbarrier at {}, which {}",
                              record.phase, +record.state.phase, name, describe_lack(record))};
  Witnesses witnesses(grid, reporter, stall.sites);
  const BarrierState& state = record.state;
  const bool is_untouched = state.pending == state.expected;
  if (state.bytes_lacking() != 0 && (state.pending == 0 || is_untouched)) {
    // While some copies are missing, their issuer may just be stalled itself.
    stall.clue = state.bytes_lacking() < 0 ? Clue::certain : Clue::bytes;
    stall.fix = fix_for_bytes(record);
    witnesses.add_all(record.announced, "byte", "announced");
    return stall;
  }
  const bool has_absentees = witnesses.add_absent(record);
  witnesses.add_all(record.arrivals, "arrival", "made");
  if (!has_absentees) {
    witnesses.add(fmt::format("initialised for {}", counted(state.expected, "arrival")),
                  record.setter);
  }
  stall.clue = is_untouched ? Clue::untouched : Clue::arrivals;
  stall.fix = is_untouched ? fix_for_untouched(record) : fix_for_arrivals(record, has_absentees);
  return stall;
}

std::optional<Stall> stall_in_instruction(Block& block, const Warp& warp, const Instruction& in) {
  const RegisterPool* pool = block.attachments.find<RegisterPool>();
  if (pool != nullptr && pool->wanted[warp.index] != 0) {
    const std::int32_t wanted = pool->wanted[warp.index];
    return Stall{
        Clue::certain,
        fmt::format("waiting in setmaxnreg to go from {} registers to {}, while the block's pool "
                    "has {} to spare for a warp",
                    pool->initial + pool->gained[warp.index], wanted, pool->spare()),
        fmt::format("Ask for less in setmaxnreg.inc, or give back more in setmaxnreg.dec: over all "
                    "the block's warps, the counts may average {} at most.",
                    pool->initial)};
  }
  if (in.info->effects.sync == Sync::tensor) return stall_in_allocation(block, warp);
  if (in.info->effects.sync != Sync::async) return std::nullopt;
  return Stall{Clue::none, "waiting for the warpgroup's other warps to commit their products",
               "Have all four warps of the warpgroup run the same wgmma instructions."};
}

}  // namespace warpstep::checks

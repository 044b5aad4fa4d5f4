// What an mbarrier's 64 bits do not tell: whether they are one at all, and who has taken part in
// its phases. It explains a stall under every verb, so it is always kept.
#pragma once

#include <map>

#include "interpreter/execution/party.hpp"
#include "interpreter/instructions/async/barrier_object.hpp"

namespace warpstep::async {

/// The arrivals or bytes that came from one place in one block, and the first thread to bring any.
struct Contribution {
  Party party;
  std::uint64_t amount = 0;
  /// All that brought some, by warp.
  std::array<LaneMask, kWarpSize> threads{};
};

class Contributions {
 public:
  void add(const Party& party, std::uint64_t amount);
  void clear() { places_.clear(); }
  [[nodiscard]] const std::vector<Contribution>& places() const { return places_; }
  [[nodiscard]] std::uint64_t total() const;
  /// One for each block and source line where less has come than in `before`: how much less, and a
  /// thread that is missing.
  [[nodiscard]] std::vector<Contribution> shortfalls_from(const Contributions& before) const;

 private:
  std::vector<Contribution> places_;
};

struct BarrierRecord {
  enum class Status : std::uint8_t { uninitialized, live, invalidated };

  Status status = Status::uninitialized;
  /// Who gave it that status.
  Party setter;
  /// As the last operation left it. Memory differs once something else has written there.
  BarrierState state{};
  /// `.layout::v1`, which has room for reports. Nothing here makes any.
  bool takes_reports = false;
  /// How many phases it has completed.
  std::uint64_t phase = 0;
  Contributions arrivals;
  Contributions previous_arrivals;
  /// The bytes that this phase was told to expect.
  Contributions announced;
  /// A loop that polls it would else report it at every turn.
  bool misuse_is_reported = false;

  void begin_next_phase();
};

/// An attachment of the block that holds the mbarriers, by their shared addresses.
struct BarrierLedger : std::map<std::uint32_t, BarrierRecord> {};

/// Null unless `bytes` are really those of `barrier`: an observer may have taken the lane out.
[[nodiscard]] BarrierRecord* record_of(const WarpContext& warp, SharedPlace barrier,
                                       const std::byte* bytes);

/// Reports a lane's use of bytes that hold no live mbarrier.
void check_is_live(WarpContext& warp, const Instruction& in, unsigned lane, SharedPlace barrier,
                   const std::byte* bytes);

}  // namespace warpstep::async

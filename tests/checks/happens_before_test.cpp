// Random kernels that pass messages by fences, flags and barriers at every scope, against an oracle
// that builds happens-before edge by edge and compares every pair of accesses.
#include <fmt/core.h>

#include <bitset>
#include <map>

#include "interpreter/execution/warp_context.hpp"
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint32_t kBlocks = 4;
constexpr std::uint32_t kClusterBlocks = 2;
constexpr std::uint32_t kThreads = 64;
constexpr std::size_t kMostEvents = 128;

/// An access or a fence by one thread.
struct Event {
  std::uint32_t block = 0;
  std::uint32_t thread = 0;
  /// The barriers that its block has passed.
  unsigned phase = 0;
  /// `none` for a fence.
  MemoryUse use = MemoryUse::none;
  Order order = Order::weak;
  Scope scope = Scope::system;
  Address address = 0;

  [[nodiscard]] bool is_fence() const { return use == MemoryUse::none; }
  [[nodiscard]] bool writes() const { return !is_fence() && use != MemoryUse::load; }
  [[nodiscard]] bool returns_value() const {
    return use == MemoryUse::load || use == MemoryUse::update;
  }
  [[nodiscard]] bool is_acq_rel() const {
    return order == Order::acq_rel || order == Order::seq_cst;
  }
  [[nodiscard]] bool acquires() const { return order == Order::acquire || is_acq_rel(); }
  [[nodiscard]] bool releases() const { return order == Order::release || is_acq_rel(); }
  [[nodiscard]] bool includes(const Event& other) const {
    if (scope == Scope::block) return block == other.block;
    return scope != Scope::cluster || block / kClusterBlocks == other.block / kClusterBlocks;
  }
};

/// Lists the events in the order that they ran.
class Log : public Observer {
 public:
  [[nodiscard]] Interest interest() const override { return {.sync = true, .memory = true}; }
  void on_access(WarpContext& warp, MemoryAccess& access) override {
    add(warp, warp.current->info->effects.memory, access.mode.order, access.mode.scope,
        access.address(lowest_lane(access.lanes)));
  }
  void on_sync(WarpContext& warp, const SyncEvent& event) override {
    if (event.kind == SyncEvent::Kind::barrier_open) ++phases_[warp.block->index.x];
    if (event.kind == SyncEvent::Kind::fence)
      add(warp, MemoryUse::none, event.order, event.scope, 0);
  }

  std::vector<Event> events;

 private:
  void add(const WarpContext& warp, MemoryUse use, Order order, Scope scope, Address address) {
    const std::uint32_t block = warp.block->index.x;
    const std::uint32_t thread = warp.thread_index(lowest_lane(warp.active)).x;
    events.push_back({block, thread, phases_[block], use, order, scope, address});
  }

  std::map<std::uint32_t, unsigned> phases_;
};

/// The rules of docs/findings.md, in the PTX manual's words.
class Oracle {
 public:
  Oracle(const std::vector<Event>& events, bool follows_flags)
      : events_(events), follows_flags_(follows_flags), after_(events.size()) {}

  /// The first access that races with an earlier one.
  std::optional<std::size_t> first_race() {
    for (std::size_t now = 0; now < events_.size(); ++now) {
      for (std::size_t earlier = 0; earlier < now; ++earlier) {
        if (is_in_block_order(earlier, now)) after_[now] |= after_[earlier];
      }
      for (std::size_t earlier = 0; earlier < now; ++earlier) {
        if (conflict(earlier, now) && !after_[now][earlier] && !is_observed(earlier, now))
          return now;
      }
      after_[now].set(now);
      for (std::size_t earlier = 0; follows_flags_ && earlier < now; ++earlier) {
        if (synchronizes_with(earlier, now)) after_[now] |= after_[earlier];
      }
    }
    return std::nullopt;
  }

 private:
  /// By program order, or across a barrier.
  [[nodiscard]] bool is_in_block_order(std::size_t first, std::size_t second) const {
    const Event& a = events_[first];
    const Event& b = events_[second];
    return first < second && a.block == b.block && (a.thread == b.thread || a.phase < b.phase);
  }

  [[nodiscard]] bool are_morally_strong(std::size_t first, std::size_t second) const {
    const Event& a = events_[first];
    const Event& b = events_[second];
    return a.order != Order::weak && b.order != Order::weak && a.includes(b) && b.includes(a);
  }

  [[nodiscard]] bool conflict(std::size_t first, std::size_t second) const {
    const Event& a = events_[first];
    const Event& b = events_[second];
    return a.address == b.address && (a.writes() || b.writes()) &&
           !are_morally_strong(first, second);
  }

  /// The read sees the write, or what atomics have made of it since.
  [[nodiscard]] bool observes(std::size_t read, std::size_t write) const {
    const Address address = events_[write].address;
    for (std::size_t between = write + 1; between < read; ++between) {
      if (events_[between].address == address && events_[between].use == MemoryUse::store)
        return false;
    }
    return events_[write].writes() && events_[read].returns_value() &&
           events_[read].address == address && are_morally_strong(write, read);
  }

  /// Whether a strong write is before a strong load in coherence order, and that before `now`.
  [[nodiscard]] bool is_observed(std::size_t write, std::size_t now) const {
    for (std::size_t read = write + 1; read < now; ++read) {
      if (events_[write].writes() && events_[read].use == MemoryUse::load && after_[now][read] &&
          events_[read].address == events_[write].address && are_morally_strong(write, read)) {
        return true;
      }
    }
    return false;
  }

  /// For the two ends of a pattern: a fence and an access, or accesses of one thread to one word.
  [[nodiscard]] bool form_pattern(std::size_t first, std::size_t second, bool has_fence) const {
    const Event& a = events_[first];
    const Event& b = events_[second];
    if (has_fence) return is_in_block_order(first, second);
    return a.block == b.block && a.thread == b.thread && a.address == b.address;
  }

  /// Whether a release pattern starts at `first`, and an acquire pattern that observes it ends at
  /// `last`.
  [[nodiscard]] bool synchronizes_with(std::size_t first, std::size_t last) const {
    if (!events_[first].releases() || !events_[last].acquires() ||
        !are_morally_strong(first, last)) {
      return false;
    }
    for (std::size_t write = first; write < last; ++write) {
      if (!form_pattern(first, write, events_[first].is_fence())) continue;
      for (std::size_t read = write + 1; read <= last; ++read) {
        if (form_pattern(read, last, events_[last].is_fence()) && observes(read, write))
          return true;
      }
    }
    return false;
  }

  const std::vector<Event>& events_;
  bool follows_flags_;
  /// For each event, those that happen before whatever follows it.
  std::vector<std::bitset<kMostEvents>> after_;
};

/// A few threads take turns at some data. Each acquires, touches it and releases, but any step may
/// be left out, weakened or given to another thread across a barrier.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed), flaw_odds_(3 + random_.below(20)) {}

  std::string body() {
    std::uint64_t block = 0;
    for (std::uint64_t turns = 2 + random_.below(4); turns != 0; --turns) {
      block = std::min<std::uint64_t>(block + random_.below(3) / 2 + random_.below(2), kBlocks - 1);
      choose_thread(block);
      acquire(block);
      for (std::uint64_t touches = 1 + random_.below(2); touches != 0; --touches) touch_data();
      release(block);
    }
    return text_;
  }

 private:
  template <class... Choices>
  std::string any_of(Choices... choices) {
    return std::array{choices...}[random_.below(sizeof...(choices))];
  }
  bool is_flawed() { return random_.one_in(flaw_odds_); }
  std::string scope() {
    return is_flawed() ? any_of("cta", "cluster") : any_of("gpu", "gpu", "sys");
  }
  std::string flag() { return is_flawed() ? "[%out+12]" : "[%out+8]"; }
  void add(const std::string& statement) { text_ += "@%p0 " + statement + ";\n"; }

  void choose_thread(std::uint64_t block) {
    const std::uint64_t warp = random_.below(2);
    lane_ = random_.below(2);
    text_ += fmt::format("setp.eq.u32 %p0, %t, {};\n", block * kThreads + warp * kWarpSize + lane_);
  }

  void perhaps_hand_over(std::uint64_t block) {
    if (!random_.one_in(5)) return;
    if (!is_flawed()) text_ += "bar.sync 0;\n";
    choose_thread(block);
  }

  void fence() {
    const std::string order = any_of("acq_rel", "sc");
    if (!is_flawed()) add(fmt::format("fence.{}.{}", order, scope()));
  }

  /// Volatile has a rule of its own between lanes of one warp, so only one lane of each uses it.
  std::string semantics(const std::string& order, bool may_be_volatile) {
    const bool is_volatile =
        may_be_volatile && order == "relaxed" && lane_ == 0 && random_.one_in(4);
    return is_volatile ? "volatile" : order + "." + scope();
  }

  void access(const std::string& opcode, const std::string& order, const std::string& address) {
    const std::string how = semantics(order, opcode == "ld" || opcode == "st");
    if (opcode == "ld") return add(fmt::format("ld.{}.global.u32 %r2, {}", how, address));
    if (opcode == "st") return add(fmt::format("st.{}.global.u32 {}, %t", how, address));
    add(fmt::format("{}.{}.global.add.u32 {}{}, 1", opcode, how, opcode == "atom" ? "%r2, " : "",
                    address));
  }

  void acquire(std::uint64_t block) {
    const bool by_fence = random_.one_in(2);
    const std::string opcode = by_fence && is_flawed() ? "red" : any_of("ld", "ld", "atom");
    const std::string order = opcode == "atom" ? any_of("acquire", "acq_rel") : "acquire";
    access(opcode, by_fence ? "relaxed" : order, flag());
    perhaps_hand_over(block);
    if (by_fence) fence();
  }

  void touch_data() {
    const std::string address = any_of("[%out]", "[%out]", "[%out+4]");
    if (random_.one_in(5)) return access(any_of("ld", "st", "red"), "relaxed", address);
    add(random_.one_in(2) ? "ld.global.u32 %r3, " + address + ";\n@%p0 nanosleep.u32 %r3"
                          : "st.global.u32 " + address + ", %t");
  }

  void release(std::uint64_t block) {
    const bool by_fence = random_.one_in(2);
    if (by_fence) fence();
    perhaps_hand_over(block);
    const std::string opcode = any_of("st", "red", "atom");
    access(opcode, by_fence ? "relaxed" : "release", flag());
    if (random_.one_in(2)) text_ += "bar.sync 0;\n";
  }

  Random random_;
  std::uint64_t flaw_odds_;
  std::uint64_t lane_ = 0;
  std::string text_;
};

TEST_CASE("the first race under fences, flags and scopes is found, and nothing before it") {
  constexpr unsigned kKernels = 1500;
  unsigned racy = 0;
  unsigned ordered_by_flags = 0;
  for (unsigned number = 0; number < kKernels; ++number) {
    const std::string body = Generator(number).body();
    const std::uint64_t seed = number % 4 == 0 ? number : 0;
    CAPTURE(number, seed, body);
    Log log;
    test::CheckedBench bench(test::kernel(body), 16, {.schedule = {seed}});
    bench.checker.assume_written(bench.buffer, 16);
    std::optional<std::size_t> found;
    bench.checker.on_finding([&](const Finding& finding, const Occasion& /*occasion*/) {
      REQUIRE(finding.kind == Kind::race);
      found = found.value_or(log.events.size());
    });
    bench.device.add_observer(log);
    bench.cluster = {kClusterBlocks};
    bench.run(kBlocks, kThreads);
    REQUIRE_FALSE(bench.device.fault());

    const std::optional<std::size_t> expected = Oracle(log.events, true).first_race();
    REQUIRE(found.value_or(kMostEvents) == expected.value_or(kMostEvents));
    racy += expected ? 1 : 0;
    ordered_by_flags += !expected && Oracle(log.events, false).first_race() ? 1 : 0;
  }
  CHECK(racy > kKernels / 5);
  CHECK(ordered_by_flags > kKernels / 5);
}

}  // namespace
}  // namespace warpstep::checks

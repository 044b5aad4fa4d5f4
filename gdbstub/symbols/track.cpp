#include "gdbstub/symbols/track.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace warpstep::gdb {
namespace {

/// What may hold, over all ways to a place. It starts as no way at all.
struct State {
  static constexpr std::uint32_t kNoHome = ~0U;
  static constexpr std::uint32_t kSeveral = ~0U - 1;

  std::uint32_t home = kNoHome;
  bool may_be_lost = false;
  /// A bit for each home that it may be in. The bits go round after 64 homes.
  std::uint64_t homes = 0;

  static State in(std::uint32_t home) { return {home, false, bit_of(home)}; }
  static std::uint64_t bit_of(std::size_t home) { return std::uint64_t{1} << home % 64; }

  void merge(State other) {
    homes |= other.homes;
    may_be_lost |= other.may_be_lost;
    if (other.home != kNoHome) home = home == kNoHome || home == other.home ? other.home : kSeveral;
  }
  friend bool operator==(const State&, const State&) = default;
};

constexpr State kLost{State::kNoHome, true};

class Follower {
 public:
  Follower(const Evidence& evidence, const std::vector<LocationEvent>& events)
      : evidence_(evidence), flow_(evidence.flow), events_(events) {
    // The arguments of an inlined call get their values before its scope begins.
    StatementRange hull = evidence.scope;
    for (const LocationEvent& event : events) {
      const auto known = std::ranges::find(track_.homes, event.home);
      home_of_.push_back(known - track_.homes.begin());
      if (event.kind != LocationEvent::Kind::move) continue;
      if (known == track_.homes.end()) track_.homes.push_back(event.home);
      hull = {std::min(hull.begin, event.statement), std::max(hull.end, event.statement + 1)};
    }
    first_ = flow_.graph.block_of[hull.begin];
    leaving_.resize(flow_.graph.block_of[hull.end - 1] - first_ + 1);
  }

  LocationTrack follow(Waypoints& waypoints) {
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (std::uint32_t index = 0; index < leaving_.size(); ++index) {
        const State before = leaving_[index];
        leaving_[index].merge(pass_through(first_ + index, false));
        has_changed |= leaving_[index] != before;
      }
    }
    for (std::uint32_t index = 0; index < leaving_.size(); ++index)
      pass_through(first_ + index, true);
    if (!std::ranges::all_of(track_.stays, &Stay::is_certain)) {
      track_.marker = waypoints.marker_count++;
      for (Waypoint& waypoint : noted_) waypoint.marker = *track_.marker;
      waypoints.list.insert(waypoints.list.end(), noted_.begin(), noted_.end());
    }
    return std::move(track_);
  }

 private:
  [[nodiscard]] State entering(std::uint32_t block) const {
    State state = block == 0 ? kLost : State{};
    for (const std::uint32_t before : flow_.graph.blocks[block].predecessors) {
      state.merge(before - first_ < leaving_.size() ? leaving_[before - first_] : kLost);
    }
    return state;
  }

  /// The home will still be read as this variable.
  bool is_live(const Home& home, std::uint32_t statement) {
    if (home.kind == Home::Kind::parameter) {
      const auto reg = evidence_.argument_register;
      return reg && statement <= flow_.writers(*reg).front();
    }
    if (home.kind != Home::Kind::reg || evidence_.claimants[home.index] > 1) return false;
    const auto [entry, is_new] = liveness_.try_emplace(home.index);
    if (is_new) entry->second = flow_.liveness(home.index);
    return entry->second[statement];
  }

  [[nodiscard]] static bool is_made_of(const Home& home, std::string_view name, std::uint32_t reg) {
    if (home.kind != Home::Kind::expression)
      return home.kind == Home::Kind::reg && home.index == reg;
    return std::ranges::find(*home.expression, name, &ptx::dwarf::Operation::name) !=
           home.expression->end();
  }

  bool loses(const LocationEvent& event, State state) {
    if (state.home == State::kNoHome) return false;
    if (event.kind == LocationEvent::Kind::loss) return true;
    if (event.kind == LocationEvent::Kind::doubt) {
      return state.home == State::kSeveral || !is_live(track_.homes[state.home], event.statement);
    }
    const auto is_overwritten = [&](std::size_t home) {
      return is_made_of(track_.homes[home], flow_.body.registers[event.home.index].name,
                        event.home.index);
    };
    if (state.home != State::kSeveral) return is_overwritten(state.home);
    for (std::size_t home = 0; home < track_.homes.size(); ++home) {
      if ((state.homes & State::bit_of(home)) != 0 && is_overwritten(home)) return true;
    }
    return false;
  }

  void add_stay(StatementRange span, State state) {
    span = {std::max(span.begin, evidence_.scope.begin), std::min(span.end, evidence_.scope.end)};
    if (span.begin >= span.end || state.home == State::kNoHome) return;
    const Stay stay{span, state.home == State::kSeveral ? std::nullopt : std::optional(state.home),
                    state.may_be_lost};
    Stay* last = track_.stays.empty() ? nullptr : &track_.stays.back();
    if (last != nullptr && last->span.end == span.begin && last->home == stay.home &&
        last->may_be_lost == stay.may_be_lost) {
      last->span.end = span.end;
    } else {
      track_.stays.push_back(stay);
    }
  }

  void note(const LocationEvent& event, std::uint32_t value) {
    const bool replaces = !noted_.empty() && noted_.back().statement == event.statement &&
                          noted_.back().is_after == event.is_after;
    if (replaces) noted_.pop_back();
    noted_.push_back({event.statement, event.is_after, 0, value});
  }

  /// Returns the state at the block's end. The last pass writes down what it finds.
  State pass_through(std::uint32_t index, bool is_last_pass) {
    const ptx::BasicBlock& block = flow_.graph.blocks[index];
    State state = entering(index);
    if (state == State{}) return state;
    std::uint32_t since = block.begin;
    for (auto event = std::ranges::lower_bound(events_, block.begin, {}, &LocationEvent::statement);
         event != events_.end() && event->statement < block.end; ++event) {
      const bool moves = event->kind == LocationEvent::Kind::move;
      if (!moves && !loses(*event, state)) continue;
      const std::uint32_t home = home_of_[event - events_.begin()];
      if (is_last_pass) {
        const std::uint32_t place = event->statement + (event->is_after ? 1 : 0);
        add_stay({std::exchange(since, place), place}, state);
        note(*event, moves ? home + 1 : 0);
      }
      state = moves ? State::in(home) : kLost;
    }
    if (is_last_pass) add_stay({since, block.end}, state);
    return state;
  }

  const Evidence& evidence_;
  const RegisterFlow& flow_;
  const std::vector<LocationEvent>& events_;
  /// By event.
  std::vector<std::uint32_t> home_of_;
  /// The state at the end of each block from `first_` on.
  std::uint32_t first_ = 0;
  std::vector<State> leaving_;
  std::map<std::uint32_t, std::vector<bool>> liveness_;
  LocationTrack track_;
  std::vector<Waypoint> noted_;
};

}  // namespace

const Stay* LocationTrack::stay_at(std::uint32_t statement) const {
  const auto found = std::ranges::upper_bound(stays, statement, {},
                                              [](const Stay& stay) { return stay.span.end; });
  return found != stays.end() && found->span.holds(statement) ? &*found : nullptr;
}

LocationTrack follow_events(const Evidence& evidence, const std::vector<LocationEvent>& events,
                            Waypoints& waypoints) {
  return Follower(evidence, events).follow(waypoints);
}

}  // namespace warpstep::gdb

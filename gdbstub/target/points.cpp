#include "gdbstub/target/points.hpp"

#include <algorithm>
#include <array>

namespace warpstep::gdb {

namespace {

/// A shared address may name another block of the cluster, which then becomes the owner.
bool follow_rank(Device& device, std::uint64_t& address, LaneId& owner) {
  if (tag_in(address) == 0) return true;
  const auto view = find_warp(device, owner);
  if (!view) return false;
  const std::uint64_t rank = rank_named_by(address, view->block->cluster_rank);
  if (rank >= view->block->cluster.size()) return false;
  const Block& block = device.blocks()[view->block->cluster[rank]];
  owner.block = view->grid->launch().grid.place_of(block.index);
  address -= tag_in(address);
  return true;
}

}  // namespace

bool Watchpoint::is_triggered_by(AccessKind access) const {
  if (kind == PointKind::access || access == AccessKind::atomic) return true;
  return (kind == PointKind::write) == (access == AccessKind::store);
}

void Points::update_watched(Address address) {
  const FunctionCode* function = code_.function_at(address);
  if (function == nullptr) return;
  const ptx::Instruction& statement = function->statement_at(address);
  const auto launch = launches_.lower_bound({address, 0});
  std::set<Address>& users = watched_[&statement];
  if (has_breakpoint(address) || (launch != launches_.end() && launch->first == address)) {
    users.insert(address);
  } else {
    users.erase(address);
  }
  device_.watch(statement, !users.empty());
}

bool Points::set_breakpoint(Address address, const std::vector<std::string>& conditions) {
  if (code_.is_steering_marker(address)) {
    markers_.insert(address);
    return true;
  }
  if (code_.function_at(address) == nullptr) return false;
  std::vector<AgentExpression>& decoded = breakpoints_[address] = {};
  for (const std::string& bytecode : conditions) {
    auto condition = AgentExpression::decode(bytecode);
    if (!condition) {
      // gdb tests whatever we report, so it can decide.
      decoded.clear();
      break;
    }
    decoded.push_back(std::move(*condition));
  }
  update_watched(address);
  return true;
}

void Points::remove_breakpoint(Address address) {
  markers_.erase(address);
  if (breakpoints_.erase(address) != 0) update_watched(address);
}

bool Points::set_watchpoint(PointKind kind, MemoryRange shown, Address address,
                            const std::optional<LaneId>& looking) {
  using Kind = PrivateAddress::Kind;
  remove_watchpoint(kind, shown);
  Watchpoint point{kind, shown, space_of(address), {address, shown.size}};
  std::optional<LaneId> owner = looking;
  if (PrivateAddress::holds(address)) {
    constexpr std::array kSpaces{ptx::Space::param, ptx::Space::shared, ptx::Space::local,
                                 ptx::Space::generic};
    const PrivateAddress own = PrivateAddress::of(address);
    point.space = kSpaces.at(static_cast<unsigned>(own.kind) - static_cast<unsigned>(Kind::param));
    point.range.address = own.offset;
    owner = numbers_.lane_of(own.number);
  } else {
    point.range.address -= window_of(point.space);
  }
  if (point.space != ptx::Space::global && !owner) return false;
  if (point.space == ptx::Space::shared && !follow_rank(device_, point.range.address, *owner)) {
    return false;
  }
  if (point.is_in_registers() && kind != PointKind::write) return false;
  point.owner = owner.value_or(LaneId{});
  watchpoints_.push_back(std::move(point));
  return true;
}

void Points::remove_watchpoint(PointKind kind, MemoryRange shown) {
  std::erase_if(watchpoints_, [&](const Watchpoint& point) {
    return point.kind == kind && point.shown == shown;
  });
}

void Points::clear() {
  for (const Address address : breakpoint_addresses()) remove_breakpoint(address);
  while (!launches_.empty()) take_launch(launches_.begin()->second, launches_.begin()->first);
  filters_.clear();
  markers_.clear();
  watchpoints_.clear();
}

void Points::await_launch(WorkId grid, Address address) {
  launches_.insert({address, grid});
  update_watched(address);
}

bool Points::take_launch(WorkId grid, Address address) {
  if (launches_.erase({address, grid}) == 0) return false;
  update_watched(address);
  return true;
}

std::set<Address> Points::breakpoint_addresses() const {
  std::set<Address> addresses;
  for (const auto& [address, conditions] : breakpoints_) addresses.insert(address);
  return addresses;
}

bool Points::is_unconditional(Address address) const {
  const auto found = breakpoints_.find(address);
  return found != breakpoints_.end() && found->second.empty();
}

LaneMask Points::stopping_lanes(Address address, const Viewer& viewer, LaneMask lanes) const {
  const auto found = breakpoints_.find(address);
  if (found == breakpoints_.end()) return 0;
  const auto filter = found->second.empty() ? filters_.find(address) : filters_.end();
  const std::vector<AgentExpression>& tests =
      filter != filters_.end() ? filter->second : found->second;
  LaneMask stopping = tests.empty() ? lanes : 0;
  for (const AgentExpression& condition : tests) {
    stopping |= memory_.test(condition, viewer, lanes);
  }
  return stopping;
}

}  // namespace warpstep::gdb

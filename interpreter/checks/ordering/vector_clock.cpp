#include "interpreter/checks/ordering/vector_clock.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "interpreter/execution/row_operations.hpp"

namespace warpstep::checks {

using Tree = boost::intrusive_ptr<const ClockNode>;

/// The branches that long joins have found to cover one. Without this, a pipeline would compare all
/// its finished copies again at each stage, since its mbarriers each know a different part of them.
class Coverers {
 public:
  [[nodiscard]] bool has(const Coverers& other) const {
    return std::ranges::find(names_, other.name_) != names_.end();
  }
  void add(const Coverers& other) { names_[count_++ % names_.size()] = other.name_; }

 private:
  static inline std::atomic<std::uint64_t> last_name;

  /// Unlike an address, it is never used again.
  std::uint64_t name_ = ++last_name;
  std::array<std::uint64_t, 14> names_{};
  std::size_t count_ = 0;
};

struct ClockNode {
  /// A leaf's key, or any key below a branch.
  TimelineId key = 0;
  /// A view's leaf has its clock here.
  Tree low;
  Tree high;
  /// For a leaf whose lanes differ. Otherwise `lanes` are known up to `time`, and others not at
  /// all.
  std::unique_ptr<Lanes<Time>> times;
  Time time = 0;
  LaneMask lanes = 0;
  /// The bit that a branch tests; -1 for a leaf.
  int bit = -1;
  mutable std::uint32_t references = 0;
  mutable std::unique_ptr<Coverers> coverers;

  [[nodiscard]] Time time_of(unsigned lane) const {
    if (times) return (*times)[lane];
    return has_lane(lanes, lane) ? time : 0;
  }
  [[nodiscard]] bool goes_high(TimelineId other) const { return ((other >> bit) & 1) != 0; }
};

void intrusive_ptr_add_ref(const ClockNode* node) { ++node->references; }

void intrusive_ptr_release(const ClockNode* node) {
  if (--node->references == 0) delete node;
}

namespace {

/// -1 for equal keys.
int highest_difference(TimelineId a, TimelineId b) {
  const auto upper = static_cast<std::uint64_t>((a ^ b) >> 64);
  const auto lower = static_cast<std::uint64_t>(a ^ b);
  return upper != 0 ? 127 - std::countl_zero(upper) : 63 - std::countl_zero(lower);
}

Tree branch(int bit, Tree low, Tree high) {
  const TimelineId key = low->key;
  return new ClockNode{.key = key, .low = std::move(low), .high = std::move(high), .bit = bit};
}

bool covers(const ClockNode& a, const ClockNode& b) {
  if (!a.times && !b.times) return a.time >= b.time && (b.lanes & ~a.lanes) == 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (a.time_of(lane) < b.time_of(lane)) return false;
  }
  return true;
}

Coverers& coverers_of(const ClockNode& node) {
  if (!node.coverers) node.coverers = std::make_unique<Coverers>();
  return *node.coverers;
}

Tree joined(const Tree& a, const Tree& b, std::size_t& steps);

Tree join_leaves(const Tree& a, const Tree& b, std::size_t& steps) {
  if (a->low != nullptr) {
    Tree inner = joined(a->low, b->low, steps);
    if (inner == b->low) return b;
    return inner == a->low ? a : new ClockNode{.key = a->key, .low = std::move(inner)};
  }
  if (covers(*b, *a)) return b;
  if (covers(*a, *b)) return a;
  auto times = std::make_unique<Lanes<Time>>();
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    (*times)[lane] = std::max(a->time_of(lane), b->time_of(lane));
  }
  return new ClockNode{.key = a->key, .times = std::move(times)};
}

/// Both test the same bit.
Tree join_branches(const Tree& a, const Tree& b, std::size_t& steps) {
  constexpr std::size_t kLongJoin = 12;
  if (a->coverers && b->coverers) {
    if (a->coverers->has(*b->coverers)) return b;
    if (b->coverers->has(*a->coverers)) return a;
  }
  const std::size_t first_step = steps++;
  Tree low = joined(a->low, b->low, steps);
  Tree high = joined(a->high, b->high, steps);
  const bool is_b = low == b->low && high == b->high;
  if (!is_b && (low != a->low || high != a->high))
    return branch(a->bit, std::move(low), std::move(high));
  if (steps - first_step >= kLongJoin) coverers_of(is_b ? *a : *b).add(coverers_of(is_b ? *b : *a));
  return is_b ? b : a;
}

/// Gives back one of its arguments where it can, `b` first, so that trees come to share more.
/// `steps` counts the pairs of branches that it opens.
Tree joined(const Tree& a, const Tree& b, std::size_t& steps) {
  if (a == b) return b;
  const int split = highest_difference(a->key, b->key);
  const int bit = std::max(a->bit, b->bit);
  if (split > bit) return a->key < b->key ? branch(split, a, b) : branch(split, b, a);
  if (bit < 0) return join_leaves(a, b, steps);
  if (a->bit == b->bit) return join_branches(a, b, steps);

  const Tree& wider = b->bit == bit ? b : a;
  const Tree& other = b->bit == bit ? a : b;
  const bool is_high = wider->goes_high(other->key);
  const Tree& side = is_high ? wider->high : wider->low;
  Tree both = joined(other, side, steps);
  if (both == side) return wider;
  return is_high ? branch(bit, wider->low, std::move(both))
                 : branch(bit, std::move(both), wider->high);
}

Tree joined(const Tree& a, const Tree& b) {
  std::size_t steps = 0;
  return joined(a, b, steps);
}

}  // namespace

void VectorClock::join_trees(const VectorClock& other) {
  root_ = root_ == nullptr ? other.root_ : joined(root_, other.root_);
}

void VectorClock::add(TimelineId key, Time time, LaneMask lanes) {
  const Tree leaf = new ClockNode{.key = key, .time = time, .lanes = lanes};
  root_ = root_ == nullptr ? leaf : joined(leaf, root_);
}

const ClockNode* VectorClock::leaf(TimelineId key) const {
  const ClockNode* node = root_.get();
  if (node == nullptr) return nullptr;
  while (node->bit >= 0) node = (node->goes_high(key) ? node->high : node->low).get();
  return node->key == key ? node : nullptr;
}

LaneMask VectorClock::lanes_at(TimelineId key, Time time) const {
  const ClockNode* node = leaf(key);
  if (node == nullptr) return 0;
  if (!node->times) return node->time >= time ? node->lanes : 0;
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= kLaneBits[lane] & -static_cast<LaneMask>((*node->times)[lane] >= time);
  return lanes;
}

VectorClock VectorClock::streams() const {
  constexpr int kStreamBits = 64;
  const ClockNode* node = root_.get();
  while (node != nullptr && node->bit >= kStreamBits) node = node->low.get();
  VectorClock result;
  if (node != nullptr && node->key >> kStreamBits == 0) result.root_ = node;
  return result;
}

VectorClock VectorClock::plain() const {
  VectorClock result;
  if (root_ != nullptr && root_->key >> kViewBit == 0)
    result.root_ = root_->bit == kViewBit ? root_->low : root_;
  return result;
}

VectorClock VectorClock::view(TimelineId key) const {
  VectorClock result;
  if (const ClockNode* node = leaf(key)) result.root_ = node->low;
  return result;
}

void VectorClock::add_to_view(TimelineId key, const VectorClock& clock) {
  VectorClock part = clock.plain();
  if (part.empty()) return;
  part.root_ = new ClockNode{.key = key, .low = part.root_};
  join(part);
}

VectorClock VectorClock::only_as(View view) const {
  VectorClock result = streams();
  if (root_ != nullptr && !plain().is(*this)) {
    VectorClock views;
    views.root_ = root_->bit == kViewBit ? root_->high : root_;
    result.join(views);
  }
  result.add_to_view(view_key(view), *this);
  return result;
}

}  // namespace warpstep::checks

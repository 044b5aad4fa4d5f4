// One launch's plain reads of a region, or its plain stores, for as long as nothing could conflict.
//
// Most arrays a launch either only reads, or writes once, and the host waits for it before any
// other work could race. Listing those accesses is several times quicker than entering them in
// cells, and the lists of blocks that ran in parallel need only be joined.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "interpreter/checks/base/access_pattern.hpp"
#include "interpreter/checks/ordering/clocked_access.hpp"

namespace warpstep::checks {

class AccessLog {
 public:
  /// By the ids that a log was given, those that they stand for.
  using Sites = std::vector<std::uint32_t>;
  /// The access names no work, and its kind is a load.
  using Visit = std::function<void(const Access&, const SyncTimes&, const AccessPattern&)>;

  /// Consecutive elements for all lanes of a warp. `block` and `site` are as in Access.
  struct Row {
    std::uint64_t origin = 0;
    std::uint32_t size = 0;
    std::uint32_t block = 0;
    std::uint32_t site = 0;
    std::uint32_t warp = 0;

    [[nodiscard]] std::uint64_t bytes() const { return std::uint64_t{kWarpSize} * size; }
  };

  [[nodiscard]] static bool takes(const Access& access, bool is_for_stores) {
    if (access.is_strong() || !access.in_kernel()) return false;
    if (!is_for_stores) return !access.writes();
    return access.kind == AccessKind::store && access.actor == Actor::thread &&
           access.via == Via::generic;
  }

  /// The size of all its accesses, if they are aligned to that; else 0.
  [[nodiscard]] std::uint32_t element() const {
    return std::has_single_bit(sizes_) && (alignments_ & (sizes_ - 1)) == 0 ? sizes_ : 0;
  }
  /// The same however the blocks were split between logs, so that no limit depends on `--jobs`.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

  [[gnu::always_inline]] void add(const ClockedAccess& clocked, const AccessPattern& pattern) {
    const Access& access = clocked.access;
    const bool is_new_moment = access.block != now_.block || access.time != now_.time ||
                               clocked.syncs.block != now_.syncs.block ||
                               clocked.syncs.warp != now_.syncs.warp ||
                               clocked.syncs.exchange != now_.syncs.exchange;
    if (is_new_moment) begin_moment(clocked);
    Chunk& chunk = chunks_.back();
    const Form form = form_of(chunk, pattern);
    std::uint64_t origin = pattern.origin;
    if (!pattern.is_consecutive) {
      origin = pattern.first_offset() -
               offsets_of(form, pattern.size,
                          chunk.shapes.data() + chunk.shapes.size())[lowest_lane(pattern.lanes)];
    }
    if (form == Form::consecutive && pattern.lanes == kAllLanes && !is_new_moment &&
        chunk.items.back().leads_to(
            {origin, pattern.size, access.block, access.site, access.warp}) &&
        chunk.items.back().via == access.via &&
        chunk.items.back().is_by_thread == (access.actor == Actor::thread)) {
      extend();
      return;
    }
    Item& item = chunk.items.emplace_back();
    item.origin = origin;
    item.lanes = pattern.lanes;
    item.site = access.site;
    item.size = static_cast<std::uint16_t>(pattern.size);
    item.warp = access.warp;
    item.via = access.via;
    item.form = form;
    item.alignment_shift = pattern.alignment_shift();
    item.is_by_thread = access.actor == Actor::thread;
    item.begins_moment = is_new_moment;
    bytes_ += sizeof(Item);
    sizes_ |= pattern.size;
    alignments_ |= pattern.alignment_bits;
  }

  /// Whether the row goes on from the last access, given that it comes at the same time. Then
  /// extend() adds it.
  [[nodiscard, gnu::always_inline]] bool leads_to(const Row& row) const {
    return now_.block == row.block && chunks_.back().items.back().leads_to(row);
  }
  void extend() { ++chunks_.back().items.back().warps; }

  /// Moves the accesses of later blocks here.
  void take_over(AccessLog& later, const std::shared_ptr<const Sites>& sites);
  void clear();

  /// Whether the same sites touch the same bytes in the same order.
  [[nodiscard]] bool repeats(const AccessLog& earlier) const;
  /// In order.
  void for_each(const Visit& visit) const;
  void for_each_range(const std::function<void(std::uint64_t, std::uint64_t)>& visit) const;
  /// As for_each(), and gives their memory back as it goes.
  void drain(const Visit& visit);

 private:
  enum class Form : std::uint8_t {
    consecutive,
    uniform,
    new_shape,   // the chunk's next one
    last_shape,  // moved by some bytes
  };
  /// What the items up to the next moment have in common.
  struct Moment {
    std::uint32_t block = Access::kSomeBlock;
    Time time = 0;
    SyncTimes syncs;
  };
  struct Item {
    std::uint64_t origin = 0;
    LaneMask lanes = 0;
    std::uint32_t site = 0;
    std::uint16_t size = 0;
    std::uint8_t warp = 0;
    /// So many warps from that one on, each of which goes on where the last has stopped.
    std::uint8_t warps = 1;
    Via via = Via::generic;
    Form form = Form::consecutive;
    std::uint8_t alignment_shift = 0;
    bool is_by_thread : 1 = false;
    bool begins_moment : 1 = false;

    [[nodiscard, gnu::always_inline]] bool leads_to(const Row& row) const {
      return site == row.site && warp + warps == row.warp && size == row.size &&
             origin + warps * row.bytes() == row.origin && lanes == kAllLanes &&
             form == Form::consecutive;
    }
  };
  using Shape = Lanes<std::uint32_t>;
  /// Whole blocks, unless those take turns.
  struct Chunk {
    std::vector<Item> items;
    std::vector<Moment> moments;
    std::vector<Shape> shapes;
    std::shared_ptr<const Sites> sites;
  };
  class Reader;

  static void visit_chunk(const Chunk& chunk, const Visit& visit);

  /// `shapes_end` is past the last shape so far.
  static const std::uint32_t* offsets_of(Form form, std::uint32_t size, const Shape* shapes_end) {
    static constexpr Shape kZeros{};
    if (form == Form::consecutive) return consecutive_offsets(size);
    return form == Form::uniform ? kZeros.data() : shapes_end[-1].data();
  }

  [[gnu::always_inline]] Form form_of(Chunk& chunk, const AccessPattern& pattern) {
    if (pattern.is_consecutive) return Form::consecutive;
    if ((pattern.lanes & ~shape_lanes_) == 0 && pattern.has_shape(chunk.shapes.back().data()))
      return Form::last_shape;
    // The route that an access took may not have noticed, and may differ in a batch.
    if (can_be_consecutive(pattern.size) && pattern.has_shape(consecutive_offsets(pattern.size)))
      return Form::consecutive;
    if (pattern.is_uniform()) return Form::uniform;
    chunk.shapes.push_back(*reinterpret_cast<const Shape*>(pattern.offsets));
    shape_lanes_ = pattern.lanes;
    bytes_ += sizeof(Shape);
    return Form::new_shape;
  }

  void begin_moment(const ClockedAccess& clocked);

  std::vector<Chunk> chunks_;
  Moment now_;
  /// The lanes of the last shape, if the running block stored it.
  LaneMask shape_lanes_ = 0;
  std::uint64_t bytes_ = 0;
  /// The bits of all.
  std::uint32_t sizes_ = 0;
  std::uint32_t alignments_ = 0;
  /// Of the last chunk that was finished. The next is likely to be the same.
  std::size_t usual_items_ = 0;
  std::size_t usual_shapes_ = 0;
};

}  // namespace warpstep::checks

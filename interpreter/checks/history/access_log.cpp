#include "interpreter/checks/history/access_log.hpp"

#include <malloc.h>

#include <span>
#include <utility>

namespace warpstep::checks {
namespace {

constexpr std::size_t kItemsInChunk = 2048;
constexpr std::uint64_t kBytesBetweenTrims = std::uint64_t{4} << 20;

}  // namespace

/// Goes through the items of some chunks.
class AccessLog::Reader {
 public:
  explicit Reader(std::span<const Chunk> chunks) : rest_(chunks) {}

  /// False at the end.
  bool next() {
    if (item_ == end_) {
      if (rest_.empty()) return false;
      chunk_ = &rest_.front();
      rest_ = rest_.subspan(1);
      item_ = chunk_->items.data();
      end_ = item_ + chunk_->items.size();
      moments_end_ = chunk_->moments.data();
      shapes_end_ = chunk_->shapes.data();
    }
    moments_end_ += item_->begins_moment ? 1 : 0;
    shapes_end_ += item_->form == Form::new_shape ? 1 : 0;
    ++item_;
    return true;
  }

  [[nodiscard]] const Item& item() const { return item_[-1]; }
  [[nodiscard]] const Moment& moment() const { return moments_end_[-1]; }
  [[nodiscard]] std::uint32_t site() const {
    return chunk_->sites ? (*chunk_->sites)[item().site] : item().site;
  }
  /// Of its first warp.
  [[nodiscard]] AccessPattern pattern() const {
    return {.offsets = offsets_of(item().form, item().size, shapes_end_),
            .origin = item().origin,
            .lanes = item().lanes,
            .size = item().size,
            .alignment_bits = item().size | 1U << item().alignment_shift,
            .is_consecutive = item().form == Form::consecutive};
  }

 private:
  std::span<const Chunk> rest_;
  const Chunk* chunk_ = nullptr;
  const Item* item_ = nullptr;
  const Item* end_ = nullptr;
  const Moment* moments_end_ = nullptr;
  const Shape* shapes_end_ = nullptr;
};

void AccessLog::begin_moment(const ClockedAccess& clocked) {
  if (clocked.access.block != now_.block) {
    shape_lanes_ = 0;
    const bool is_full = !chunks_.empty() && chunks_.back().items.size() >= kItemsInChunk;
    if (is_full) {
      usual_items_ = chunks_.back().items.size();
      usual_shapes_ = chunks_.back().shapes.size();
    }
    if (is_full || chunks_.empty() || chunks_.back().sites) {
      Chunk& chunk = chunks_.emplace_back();
      chunk.items.reserve(usual_items_ + usual_items_ / 8);
      chunk.shapes.reserve(usual_shapes_ + usual_shapes_ / 8);
    }
  }
  now_ = {clocked.access.block, clocked.access.time, clocked.syncs};
  chunks_.back().moments.push_back(now_);
  bytes_ += sizeof(Moment);
}

void AccessLog::take_over(AccessLog& later, const std::shared_ptr<const Sites>& sites) {
  for (Chunk& chunk : later.chunks_) {
    later.usual_items_ = chunk.items.size();
    later.usual_shapes_ = chunk.shapes.size();
    chunks_.emplace_back(std::move(chunk)).sites = sites;
  }
  bytes_ += later.bytes_;
  sizes_ |= later.sizes_;
  alignments_ |= later.alignments_;
  now_ = {};
  later.clear();
}

void AccessLog::clear() {
  chunks_.clear();
  now_ = {};
  bytes_ = sizes_ = alignments_ = 0;
}

bool AccessLog::repeats(const AccessLog& earlier) const {
  if (bytes_ != earlier.bytes_) return false;
  Reader mine(chunks_);
  Reader theirs(earlier.chunks_);
  // Once two shapes have been found alike, so are the items that use them again.
  bool are_shapes_alike = false;
  while (mine.next()) {
    if (!theirs.next()) return false;
    const Item& a = mine.item();
    const Item& b = theirs.item();
    const AccessPattern pattern = mine.pattern();
    const AccessPattern other = theirs.pattern();
    if (mine.site() != theirs.site() || a.lanes != b.lanes || a.size != b.size ||
        a.warps != b.warps || a.via != b.via || pattern.first_offset() != other.first_offset()) {
      return false;
    }
    const bool are_both_new = a.form == Form::new_shape && b.form == Form::new_shape;
    if (a.form == Form::new_shape || b.form == Form::new_shape) are_shapes_alike = false;
    const bool is_known = a.form == b.form && (a.form < Form::new_shape || are_shapes_alike);
    if (!is_known && !pattern.has_shape(other.offsets)) return false;
    are_shapes_alike |= are_both_new;
  }
  return !theirs.next();
}

void AccessLog::visit_chunk(const Chunk& chunk, const Visit& visit) {
  for (Reader reader({&chunk, 1}); reader.next();) {
    const Item& item = reader.item();
    Access access{.site = reader.site(),
                  .time = reader.moment().time,
                  .block = reader.moment().block,
                  .warp = item.warp,
                  .actor = item.is_by_thread ? Actor::thread : Actor::async_copy,
                  .via = item.via};
    AccessPattern pattern = reader.pattern();
    for (; access.warp != item.warp + item.warps; ++access.warp) {
      visit(access, reader.moment().syncs, pattern);
      pattern.origin += std::uint64_t{kWarpSize} * pattern.size;
    }
  }
}

void AccessLog::for_each(const Visit& visit) const {
  for (const Chunk& chunk : chunks_) visit_chunk(chunk, visit);
}

void AccessLog::for_each_range(
    const std::function<void(std::uint64_t, std::uint64_t)>& visit) const {
  // Neighbours are joined.
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  for (Reader reader(chunks_); reader.next();) {
    reader.pattern().for_each_range([&](std::uint64_t offset, std::uint64_t length) {
      if (offset != end && begin != end) visit(begin, end - begin);
      if (offset != end) begin = offset;
      end = offset + length * reader.item().warps;
    });
  }
  if (begin != end) visit(begin, end - begin);
}

void AccessLog::drain(const Visit& visit) {
  std::uint64_t freed = 0;
  for (Chunk& chunk : chunks_) {
    visit_chunk(chunk, visit);
    freed += chunk.items.size() * sizeof(Item) + chunk.shapes.size() * sizeof(Shape);
    chunk = {};
    // Cells have mappings of their own, and could not use what the heap keeps.
    if (freed >= kBytesBetweenTrims) {
      malloc_trim(0);
      freed = 0;
    }
  }
  clear();
}

}  // namespace warpstep::checks

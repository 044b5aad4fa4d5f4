#include "interpreter/checks/shadow/pools.hpp"

#include <algorithm>

namespace warpstep::checks {
namespace {

bool overlaps(const Pools::Renewal& renewal, Address address, std::uint64_t size) {
  return renewal.address - address < size || address - renewal.address < renewal.size;
}

}  // namespace

void Pools::on_submit(WorkId id, WorkId parent) {
  next_ = id + 1;
  if (parent != 0 && !empty()) roots_[id] = root_of(parent);
}

void Pools::set_oldest(WorkId id) {
  oldest_ = id;
  roots_.erase(roots_.begin(), roots_.lower_bound(id));
}

WorkId Pools::root_of(WorkId work) const {
  const auto found = roots_.find(work);
  return found != roots_.end() ? found->second : work;
}

Pools::Segments::const_iterator Pools::segment_at(Address address) const {
  const auto above = segments_.upper_bound(address);
  const bool is_held = above != segments_.begin() && address < std::prev(above)->second.end;
  return is_held ? std::prev(above) : segments_.end();
}

Pools::Segments::iterator Pools::split(Address address) {
  const auto next = segments_.lower_bound(address);
  if (next == segments_.begin() || std::prev(next)->second.end <= address) return next;
  Segment& below = std::prev(next)->second;
  const auto upper = segments_.emplace_hint(next, address, below);
  below.end = address;
  return upper;
}

template <class Test>
Pools::Part* Pools::innermost(Address address, Test test) const {
  const auto segment = segment_at(address);
  if (segment == segments_.end()) return nullptr;
  const auto& layers = segment->second.layers;
  const auto found =
      std::find_if(layers.rbegin(), layers.rend(), [&](const auto& part) { return test(*part); });
  return found != layers.rend() ? found->get() : nullptr;
}

/// Before another layer covers it, drops those that no work can see again. Queued work may yet have
/// to be told that the last of them was freed.
void Pools::prune(Segment& segment) const {
  const auto is_gone = [&](const auto& part) { return part->until <= oldest_; };
  const auto last = std::find_if(segment.layers.rbegin(), segment.layers.rend(), is_gone);
  const Part* kept = last != segment.layers.rend() && oldest_ < next_ ? last->get() : nullptr;
  std::erase_if(segment.layers,
                [&](const auto& part) { return is_gone(part) && part.get() != kept; });
}

Pools::Part& Pools::add(const PoolChange& change, bool is_heap) {
  const auto part = std::make_shared<Part>();
  part->object = {.address = change.address,
                  .size = change.size,
                  .allocated = {change.site},
                  .is_pooled = true};
  part->is_heap = is_heap;
  part->serial = ++serial_;
  part->from = next_;

  const Address end = change.address + change.size;
  split(end);
  auto segment = split(change.address);
  for (Address at = change.address; at < end; ++segment) {
    if (segment == segments_.end() || segment->first != at) {
      const Address gap_end = segment == segments_.end() ? end : std::min(end, segment->first);
      segment = segments_.emplace_hint(segment, at, Segment{gap_end});
    }
    prune(segment->second);
    segment->second.layers.push_back(part);
    if (at != change.address && std::prev(segment)->second.layers == segment->second.layers) {
      std::prev(segment)->second.end = segment->second.end;
      segment = std::prev(segments_.erase(segment));
    }
    at = segment->second.end;
  }
  if (is_heap) {
    for (auto [heap, last] = heaps_.equal_range(change.address); heap != last;) {
      heap = heap->second.expired() ? heaps_.erase(heap) : std::next(heap);
    }
    heaps_.emplace(change.address, part);
  }
  return *part;
}

void Pools::end_parts(Address address, std::uint64_t size, std::uint64_t outer, HostSite site) {
  for (auto segment = segment_at(address);
       segment != segments_.end() && segment->first < address + size; ++segment) {
    for (const auto& part : segment->second.layers) {
      if (part->serial <= outer || part->until != kNever) continue;
      part->until = next_;
      part->freed = {site};
    }
  }
}

void Pools::add_buffer(const PoolChange& change, std::uint64_t kept_bytes, std::string name) {
  if (change.size == 0) return (void)empty_buffers_.insert(change.address);
  const Part* heap = innermost(change.address, [&](const Part& part) {
    return part.is_heap && part.until == kNever && part.object.holds(change.address, change.size);
  });
  if (heap == nullptr) return;
  // Whatever is still there was freed without a word.
  end_parts(change.address, change.size, heap->serial, change.site);
  add(change, false).object.name = std::move(name);
  if (change.size > kept_bytes) {
    renewals_.push_back({change.address + kept_bytes, change.size - kept_bytes, next_});
  }
}

const Pools::Part* Pools::change(const PoolChange& change, const std::string& name) {
  using Kind = PoolChange::Kind;
  const auto [kind, site, address, size] = change;
  if (address + size < address) return nullptr;
  const bool is_for_heap = kind == Kind::remove_heap || kind == Kind::reset_heap;
  const auto is_named = [&](const Part& part) {
    if (is_for_heap && change.size == 0) return part.is_heap;
    return part.object.address == change.address && part.is_heap == is_for_heap &&
           (!is_for_heap || part.object.size == change.size);
  };
  Part* known =
      innermost(address, [&](const Part& part) { return part.until == kNever && is_named(part); });
  if ((kind == Kind::remove_buffer || kind == Kind::resize_buffer) &&
      empty_buffers_.extract(address)) {
    if (kind == Kind::remove_buffer) return nullptr;
    known = nullptr;
  }
  switch (kind) {
    case Kind::add_heap:
      if (size != 0) add(change, true);
      break;
    case Kind::remove_heap:
    case Kind::reset_heap:
      if (known == nullptr) break;
      end_parts(known->object.address, known->object.size,
                known->serial - (kind == Kind::remove_heap ? 1 : 0), site);
      empty_buffers_.erase(empty_buffers_.lower_bound(address),
                           empty_buffers_.upper_bound(address + size));
      break;
    case Kind::remove_buffer:
      if (known == nullptr) return innermost(address, is_named);
      end_parts(address, known->object.size, known->serial - 1, site);
      break;
    case Kind::resize_buffer:
      if (known == nullptr) {
        add_buffer(change, 0, {});
        break;
      }
      end_parts(address, known->object.size, known->serial - 1, site);
      add_buffer(change, known->object.size, known->object.name);
      break;
    case Kind::add_buffer:
      add_buffer(change, 0, {});
      break;
    case Kind::name_buffer:
      if (known != nullptr) known->object.name = name;
      break;
    case Kind::mark_written:
      renewals_.push_back({address, size, next_, true});
      break;
  }
  return nullptr;
}

void Pools::forget(Address address, std::uint64_t size) {
  const auto last = split(address + size);
  segments_.erase(split(address), last);
  heaps_.erase(heaps_.lower_bound(address), heaps_.lower_bound(address + size));
}

Pools::View Pools::at(Address address, WorkId work) const {
  work = root_of(work);
  View view;
  view.part = innermost(address, [&](const Part& part) {
    if (part.is_seen_by(work)) return true;
    if (!part.is_heap && part.from > work) view.future = &part;
    if (!part.is_heap && part.until <= work && view.freed == nullptr) view.freed = &part;
    return false;
  });
  return view.part != nullptr && view.part->is_heap ? view : View{view.part};
}

const Pools::Part* Pools::nearest_buffer(Address address, const Part& heap, WorkId work) const {
  const auto buffer_in = [&](Segments::const_iterator segment) -> const Part* {
    const Part* part = at(segment->first, work).part;
    return part != nullptr && part->serial > heap.serial && !part->is_heap ? part : nullptr;
  };
  const auto is_in_heap = [&](auto segment) { return heap.object.holds(segment->first, 1); };
  const Part* below = nullptr;
  const Part* above = nullptr;
  const auto next = segments_.upper_bound(address);
  for (auto segment = next; below == nullptr && segment != segments_.begin();) {
    if (!is_in_heap(--segment)) break;
    below = buffer_in(segment);
  }
  for (auto segment = next; above == nullptr && segment != segments_.end(); ++segment) {
    if (!is_in_heap(segment)) break;
    above = buffer_in(segment);
  }
  if (below == nullptr || above == nullptr) return below != nullptr ? below : above;
  return above->object.distance_to(address) < below->object.distance_to(address) ? above : below;
}

bool Pools::is_divided(const Object& object, const Part* buffer, WorkId work) const {
  return std::any_of(heaps_.lower_bound(object.address),
                     heaps_.lower_bound(object.address + object.size), [&](const auto& entry) {
                       const std::shared_ptr<Part> heap = entry.second.lock();
                       return heap && heap->is_seen_by(root_of(work)) &&
                              (buffer == nullptr || heap->serial > buffer->serial);
                     });
}

std::vector<PoolChange> Pools::description(WorkId work) const {
  std::map<std::uint64_t, const Part*> parts;
  for (const auto& [address, segment] : segments_) {
    for (const auto& part : segment.layers) {
      if (part->is_seen_by(root_of(work))) parts[part->serial] = part.get();
    }
    if (const Part* freed = at(address, work).freed) parts[freed->serial] = freed;
  }
  using Kind = PoolChange::Kind;
  std::vector<PoolChange> changes;
  for (const auto& [serial, part] : parts) {
    const Object& object = part->object;
    changes.push_back({part->is_heap ? Kind::add_heap : Kind::add_buffer, object.allocated.site,
                       object.address, object.size});
    if (!part->is_seen_by(root_of(work))) {
      changes.push_back({Kind::remove_buffer, part->freed.site, object.address});
    }
  }
  return changes;
}

bool Pools::has_renewals(Address address, std::uint64_t size, WorkId work) const {
  work = root_of(work);
  for (auto each = renewals_.begin(); each != renewals_.end() && each->from <= work; ++each) {
    if (overlaps(*each, address, size)) return true;
  }
  return false;
}

std::vector<Pools::Renewal> Pools::take_renewals(Address address, std::uint64_t size, WorkId work) {
  const auto end =
      std::partition_point(renewals_.begin(), renewals_.end(),
                           [&](const Renewal& each) { return each.from <= root_of(work); });
  std::vector<Renewal> taken;
  std::vector<Renewal> left;
  for (auto each = renewals_.begin(); each != end; ++each) {
    if (!overlaps(*each, address, size)) {
      left.push_back(*each);
      continue;
    }
    // What lies outside the range may be a buffer that older work still uses.
    const Address first = std::max(address, each->address);
    const Address last = std::min(address + size, each->address + each->size);
    const auto piece = [&](Address from, Address to) {
      return Renewal{from, to - from, each->from, each->is_written};
    };
    taken.push_back(piece(first, last));
    if (first != each->address) left.push_back(piece(each->address, first));
    if (last != each->address + each->size) left.push_back(piece(last, each->address + each->size));
  }
  renewals_.erase(renewals_.begin(), end);
  renewals_.insert(renewals_.begin(), left.begin(), left.end());
  return taken;
}

}  // namespace warpstep::checks

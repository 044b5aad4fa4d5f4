#include "interpreter/access/speculative_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <utility>

#include "interpreter/base/zero_pages.hpp"

namespace warpstep {
namespace {

constexpr std::size_t kLineBytes = SpeculativeMemory::kLineBytes;
/// A block that needs more runs in its turn.
constexpr std::size_t kMostLines = 16384;
constexpr std::size_t kMostDeferred = 4096;
/// Until then, whole lines are written with no search for an earlier copy.
constexpr std::size_t kMostUnindexed = kMostLines / 4;
constexpr std::size_t kBuckets = 2 * kMostLines;

/// One bit for each byte of a line.
using ByteMask = __uint128_t;
constexpr ByteMask kWholeLine = ~ByteMask{0};

std::size_t place_in_line(const std::byte* home) {
  return reinterpret_cast<std::uintptr_t>(home) % kLineBytes;
}

ByteMask mask_of(std::size_t first, std::size_t size) {
  return size == kLineBytes ? kWholeLine : kWholeLine >> (kLineBytes - size) << first;
}

void copy_bytes(std::byte* to, const std::byte* from, std::size_t size) {
  // For a length that it knows to be short, gcc would make memcpy a slow string instruction.
  size == kLineBytes ? std::memcpy(to, from, kLineBytes) : std::memmove(to, from, size);
}

bool has_byte(ByteMask mask, std::size_t byte) { return (mask >> byte & 1) != 0; }

// One batch may fetch a line while another commits it. It then finds out at its own commit.

template <class T>
void load_shared(std::byte* to, std::byte* home) {
  const T value = std::atomic_ref(*reinterpret_cast<T*>(home)).load(std::memory_order_relaxed);
  std::memcpy(to, &value, sizeof value);
}

void load_line(std::byte* to, std::byte* home) {
#pragma GCC unroll 16
  for (std::size_t at = 0; at < kLineBytes; at += 8) load_shared<std::uint64_t>(to + at, home + at);
}

template <class T>
void store_shared(std::byte* home, const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  std::atomic_ref(*reinterpret_cast<T*>(home)).store(value, std::memory_order_relaxed);
}

}  // namespace

AllocationUse AllocationUses::claim(Address allocation, AllocationUse wanted) {
  const std::lock_guard lock(mutex_);
  const AllocationUse use = uses_.try_emplace(allocation, wanted).first->second;
  if (use == wanted || use == AllocationUse::written) return use;
  too_narrow_.push_back(allocation);
  throw BatchAbandoned();
}

bool AllocationUses::widen() {
  for (const Address allocation : too_narrow_) uses_[allocation] = AllocationUse::written;
  return !std::exchange(too_narrow_, {}).empty();
}

void AllocationUses::clear() {
  uses_.clear();
  too_narrow_.clear();
}

struct SpeculativeMemory::Line {
  /// As the blocks see it, and as it was fetched.
  alignas(64) std::array<std::byte, kLineBytes> bytes;
  std::array<std::byte, kLineBytes> original;
  ByteMask written;
  /// Read before they were written.
  ByteMask relied_on;
  std::byte* home;
  std::uint16_t* bucket;

  void note_read(ByteMask mask) {
    if (relied_on == 0 && (mask & ~written) != 0) fetch();
    relied_on |= mask & ~written;
  }

  void fetch() {
    load_line(original.data(), home);
    if (written == 0) {
      bytes = original;
      return;
    }
    for (std::size_t at = 0; at < kLineBytes; ++at) {
      if (!has_byte(written, at)) bytes[at] = original[at];
    }
  }

  [[nodiscard]] bool is_up_to_date() const {
    if (relied_on == 0) return true;
    // Other batches may be writing the line's other bytes.
    std::array<std::byte, kLineBytes> now;  // NOLINT(*-member-init)
    load_line(now.data(), home);
    if (now == original) return true;
    for (std::size_t at = 0; at < kLineBytes; ++at) {
      if (now[at] != original[at] && has_byte(relied_on, at)) return false;
    }
    return true;
  }

  void commit() const {
    if (written == kWholeLine) {
      std::byte* const to = home;
#pragma GCC unroll 16
      for (std::size_t at = 0; at < kLineBytes; at += 8) {
        store_shared<std::uint64_t>(to + at, &bytes[at]);
      }
      return;
    }
    std::size_t at = 0;
    for (ByteMask left = written; left != 0; left >>= 8, at += 8) {
      const auto eight = static_cast<std::uint8_t>(left);
      if (eight == 0xff) store_shared<std::uint64_t>(home + at, &bytes[at]);
      for (const unsigned byte : EachLane{eight == 0xff ? 0U : eight}) {
        store_shared<std::uint8_t>(home + at + byte, &bytes[at + byte]);
      }
    }
  }
};

struct SpeculativeMemory::Storage {
  std::array<Line, kMostLines> lines;
  std::array<Deferred, kMostDeferred> deferred;
  /// An open hash table of lines: 1 + the index of one, or 0.
  std::array<std::uint16_t, kBuckets> buckets;
};

SpeculativeMemory::SpeculativeMemory(const GlobalMemory& memory, AllocationUses& uses)
    : memory_(memory), uses_(uses) {}

void SpeculativeMemory::reopen(Opening& opening, Address address, AllocationUse wanted) {
  for (const Opening& recent : recent_) {
    if (!recent.serves(address, wanted)) continue;
    opening = recent;
    return;
  }
  const Allocation* allocation = memory_.find(address);
  // A reserved range may show the same memory at several addresses.
  const bool may_alias = in_arena(address, kReservationArena);
  if (allocation == nullptr || (may_alias && wanted != AllocationUse::read)) throw BatchAbandoned();
  opening = {{allocation->address, allocation->size, allocation->bytes},
             uses_.claim(allocation->address, wanted)};
  recent_[look_ups_++ % recent_.size()] = opening;
}

/// The bucket that has this line, or the empty one that would.
[[gnu::always_inline]] inline std::uint16_t& SpeculativeMemory::bucket_of(const std::byte* home) {
  // Eight neighbours get neighbouring buckets, so that streams stay in the cache.
  const std::uintptr_t number = reinterpret_cast<std::uintptr_t>(home) / kLineBytes;
  std::size_t bucket = (((number >> 3) * 0x9e3779b97f4a7c15 >> 40 << 3) + number % 8) % kBuckets;
  while (storage_->buckets[bucket] != 0 && lines_[storage_->buckets[bucket] - 1].home != home) {
    bucket = (bucket + 9) % kBuckets;
  }
  return storage_->buckets[bucket];
}

[[gnu::always_inline]] inline SpeculativeMemory::Line& SpeculativeMemory::add_line(
    std::byte* home) {
  if (line_count_ == kMostLines) throw BatchAbandoned();
  __builtin_prefetch(home, 1, 2);
  __builtin_prefetch(home + kLineBytes / 2, 1, 2);
  Line& line = lines_[line_count_++];
  line.written = line.relied_on = 0;
  line.home = home;
  return line;
}

[[gnu::always_inline]] inline void SpeculativeMemory::index_next_line(std::uint16_t& bucket) {
  lines_[indexed_count_].bucket = &bucket;
  bucket = static_cast<std::uint16_t>(++indexed_count_);
}

SpeculativeMemory::Line& SpeculativeMemory::line_of(std::byte* home) {
  ++searches_;
  if (line_count_ != 0 && lines_[line_count_ - 1].home == home - place_in_line(home) &&
      indexed_count_ == line_count_) {
    return lines_[line_count_ - 1];
  }
  // Each of these was written whole, so it hides any earlier copy of its line.
  while (indexed_count_ != line_count_) index_next_line(bucket_of(lines_[indexed_count_].home));
  home -= place_in_line(home);
  std::uint16_t& bucket = bucket_of(home);
  if (bucket == 0) {
    add_line(home);
    index_next_line(bucket);
  }
  return lines_[bucket - 1];
}

void SpeculativeMemory::read(std::byte* home, std::size_t size, std::byte* to) {
  for (std::size_t part = 0; size != 0; home += part, to += part, size -= part) {
    part = std::min(size, kLineBytes - place_in_line(home));
    copy_bytes(to, borrow(home, part, false), part);
  }
}

std::byte* SpeculativeMemory::overwrite_line(std::byte* home) {
  // Once lines are being read, this one has probably been read too.
  if (place_in_line(home) != 0 || indexed_count_ != 0 || line_count_ >= kMostUnindexed)
    return nullptr;
  Line& line = add_line(home);
  line.written = kWholeLine;
  return line.bytes.data();
}

void SpeculativeMemory::write(std::byte* home, std::size_t size, const std::byte* from) {
  for (std::size_t part = 0; size != 0; home += part, from += part, size -= part) {
    const std::size_t first = place_in_line(home);
    part = std::min(size, kLineBytes - first);
    std::byte* to = part == kLineBytes ? overwrite_line(home) : nullptr;
    if (to == nullptr) {
      Line& line = line_of(home);
      line.written |= mask_of(first, part);
      to = &line.bytes[first];
    }
    copy_bytes(to, from, part);
  }
}

std::byte* SpeculativeMemory::borrow(std::byte* home, std::size_t size, bool writes) {
  const std::size_t first = place_in_line(home);
  if (first + size > kLineBytes) throw BatchAbandoned();
  Line& line = line_of(home);
  line.note_read(mask_of(first, size));
  if (writes) line.written |= mask_of(first, size);
  return &line.bytes[first];
}

std::byte* SpeculativeMemory::bytes_for(Address address, AccessMode mode) {
  const bool writes = mode.kind != AccessKind::load;
  const auto& [range, use] =
      open(kGeneralCacheSlot, address, mode, writes ? AllocationUse::written : AllocationUse::read);
  if (mode.size > range.size - (address - range.address)) throw BatchAbandoned();
  std::byte* home = range.bytes + (address - range.address);
  return use == AllocationUse::read || mode.size == 0 ? home : borrow(home, mode.size, writes);
}

SpeculativeMemory::Deferred& SpeculativeMemory::add_deferred() {
  if (deferred_count_ == kMostDeferred) throw BatchAbandoned();
  return deferred_[deferred_count_++];
}

bool SpeculativeMemory::is_up_to_date() const {
  return std::all_of(lines_, lines_ + indexed_count_,
                     [](const Line& line) { return line.is_up_to_date(); });
}

Footprint SpeculativeMemory::footprint() const {
  Footprint all;
  for (const Line& line : std::span(lines_, line_count_)) {
    const ByteMask bytes = line.written | line.relied_on;
    const auto low = static_cast<std::uint64_t>(bytes);
    const auto high = static_cast<std::uint64_t>(bytes >> 64);
    const auto home = reinterpret_cast<std::uintptr_t>(line.home);
    if (bytes == 0) continue;
    all.add(home + (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)),
            home + (high != 0 ? 64 + std::bit_width(high) : std::bit_width(low)),
            line.written != 0);
  }
  return all;
}

void SpeculativeMemory::write_lines() const {
  constexpr std::size_t kAhead = 4;
  for (std::size_t i = 0; i < line_count_; ++i) {
    const Line& later = lines_[std::min(i + kAhead, line_count_ - 1)];
    __builtin_prefetch(later.home, 1);
    __builtin_prefetch(later.home + kLineBytes / 2, 1);
    lines_[i].commit();
  }
}

void SpeculativeMemory::apply_deferred() const {
  for (const Deferred& deferred : std::span(deferred_, deferred_count_)) {
    deferred.apply(deferred.change.data());
  }
}

void SpeculativeMemory::clear() {
  if (!storage_) {
    storage_ = std::reinterpret_pointer_cast<Storage>(zero_pages(sizeof(Storage)));
    lines_ = storage_->lines.data();
    deferred_ = storage_->deferred.data();
  }
  for (const Line& line : std::span(lines_, indexed_count_)) *line.bucket = 0;
  line_count_ = indexed_count_ = deferred_count_ = searches_ = 0;
  if (std::exchange(has_sums_, false)) sums_.fill(nullptr);
}

}  // namespace warpstep

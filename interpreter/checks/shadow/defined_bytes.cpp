#include "interpreter/checks/shadow/defined_bytes.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace warpstep::checks {
namespace {

constexpr unsigned kWordBits = 64;
/// The bytes that a page of the bitmap is about.
constexpr std::uint64_t kPageSpan = 4096 * 8;
/// A smaller bitmap is quicker to fill than to map again.
constexpr std::uint64_t kLeastPagedSize = 32 * kPageSpan;

constexpr std::uint64_t low_bits(unsigned count) { return (std::uint64_t{1} << count) - 1; }

/// With room to read a whole word at the last bit.
constexpr std::uint64_t bitmap_bytes(std::uint64_t size) {
  return size / 8 + sizeof(std::uint64_t);
}

/// With room to ask about the one after the last.
constexpr std::uint64_t page_count(std::uint64_t size) { return size / kPageSpan + 2; }

std::uint64_t word_at(const std::uint8_t* bits) {
  std::uint64_t word = 0;
  std::memcpy(&word, bits, sizeof word);
  return word;
}

/// Calls `visit(done, count)` for pieces that fit in a mask.
template <class Visit>
void in_pieces(std::uint64_t length, Visit visit) {
  for (std::uint64_t done = 0; done < length; done += DefinedBytes::kMaskBytes) {
    visit(done,
          static_cast<unsigned>(std::min<std::uint64_t>(length - done, DefinedBytes::kMaskBytes)));
  }
}

}  // namespace

void DefinedBytes::reset(std::uint64_t size, bool defined) {
  if (size != size_) {
    bits_ = {};
    whole_pages_ = {};
  }
  size_ = size;
  undefined_ = defined ? 0 : size;
}

std::uint64_t DefinedBytes::undefined(std::uint64_t offset, unsigned length) const {
  if (undefined_ == 0) return 0;
  if (undefined_ == size_) return low_bits(length);
  std::uint64_t bytes = ~(word_at(&bits_[offset / 8]) >> offset % 8) & low_bits(length);
  if (whole_pages_.empty()) return bytes;
  const std::uint64_t in_first = low_bits(
      static_cast<unsigned>(std::min<std::uint64_t>(length, kPageSpan - offset % kPageSpan)));
  if (is_whole(offset)) bytes &= ~in_first;
  return is_whole(offset + kPageSpan) ? bytes & in_first : bytes;
}

bool DefinedBytes::is_whole(std::uint64_t offset) const {
  return !whole_pages_.empty() && whole_pages_[offset / kPageSpan];
}

void DefinedBytes::split(std::uint64_t offset) {
  if (!is_whole(offset)) return;
  whole_pages_[offset / kPageSpan] = false;
  const std::uint64_t first = offset / kPageSpan * kPageSpan / 8;
  std::memset(&bits_[first], 0xff, std::min(kPageSpan / 8, bitmap_bytes(size_) - first));
}

bool DefinedBytes::all(std::uint64_t offset, std::uint64_t length) const {
  std::uint64_t any = 0;
  if (all()) return true;
  in_pieces(length,
            [&](std::uint64_t done, unsigned count) { any |= undefined(offset + done, count); });
  return any == 0;
}

bool DefinedBytes::all(const AccessPattern& pattern) const {
  if (all()) return true;
  bool result = true;
  pattern.for_each_range(
      [&](std::uint64_t offset, std::uint64_t length) { result = result && all(offset, length); });
  return result;
}

void DefinedBytes::for_each_undefined(
    std::uint64_t offset, std::uint64_t length,
    const std::function<void(std::uint64_t, std::uint64_t)>& visit) const {
  if (all() || length == 0) return;
  if (undefined_ == size_) return visit(offset, length);
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  in_pieces(length, [&](std::uint64_t done, unsigned count) {
    std::uint64_t at = offset + done;
    for (std::uint64_t mask = undefined(at, count); mask != 0;) {
      const int gap = std::countr_zero(mask);
      const int run = std::countr_one(mask >> gap);
      at += gap;
      if (at != end && begin != end) visit(begin, end - begin);
      if (at != end) begin = at;
      end = at += run;
      mask >>= gap + run;
    }
  });
  if (begin != end) visit(begin, end - begin);
}

void DefinedBytes::spell_out() {
  if (undefined_ != 0 && undefined_ != size_) return;
  if (size_ < kLeastPagedSize) {
    const bool is_fresh = bits_.empty();
    if (is_fresh) bits_.resize(bitmap_bytes(size_));
    if (!is_fresh || all()) std::memset(&bits_[0], all() ? 0xff : 0, bitmap_bytes(size_));
    return;
  }
  bits_ = {};
  whole_pages_ = {};
  bits_.resize(bitmap_bytes(size_));
  if (!all()) return;
  whole_pages_.resize(page_count(size_));
  std::fill_n(&whole_pages_[0], page_count(size_), true);
}

void DefinedBytes::assign(std::uint64_t offset, unsigned length, std::uint64_t undefined_now) {
  const std::uint64_t before = undefined(offset, length);
  if (before == undefined_now) return;
  spell_out();
  split(offset);
  split(offset + length - 1);
  const std::uint64_t word = word_at(&bits_[offset / 8]) ^ (before ^ undefined_now) << offset % 8;
  std::memcpy(&bits_[offset / 8], &word, sizeof word);
  undefined_ -= before == low_bits(length) ? length : std::popcount(before);
  if (undefined_now != 0) undefined_ += std::popcount(undefined_now);
}

void DefinedBytes::define(std::uint64_t offset, std::uint64_t length) {
  if (length == size_) undefined_ = 0;
  if (all() || length == 0) return;
  spell_out();
  if (size_ < kLeastPagedSize || (whole_pages_.empty() && length < kPageSpan))
    return define_bits(offset, length);
  for (std::uint64_t part = 0; length != 0 && !all(); offset += part, length -= part) {
    part = std::min(length, kPageSpan - offset % kPageSpan);
    if (is_whole(offset)) continue;
    if (part != kPageSpan) {
      define_bits(offset, part);
      continue;
    }
    // Reading bits that were never written takes no memory.
    for (std::uint64_t at = offset; at < offset + part; at += kWordBits) {
      const std::uint64_t word = word_at(&bits_[at / 8]);
      undefined_ -= word == 0 ? kWordBits : std::popcount(~word);
    }
    if (whole_pages_.empty()) whole_pages_.resize(page_count(size_));
    whole_pages_[offset / kPageSpan] = true;
  }
}

void DefinedBytes::define_bits(std::uint64_t offset, std::uint64_t length) {
  // Most writes are of whole words of the bitmap, to bytes that had no value.
  std::uint8_t* bits = &bits_[0];
  std::uint64_t gained = 0;
  for (; offset % 8 == 0 && length >= kWordBits; offset += kWordBits, length -= kWordBits) {
    const std::uint64_t before = word_at(bits + offset / 8);
    if (before != UINT64_MAX) gained += before == 0 ? kWordBits : std::popcount(~before);
    std::memset(bits + offset / 8, 0xff, sizeof before);
  }
  undefined_ -= gained;
  in_pieces(length, [&](std::uint64_t done, unsigned count) { assign(offset + done, count, 0); });
}

void DefinedBytes::define(const AccessPattern& pattern) {
  if (all()) return;
  if (pattern.is_consecutive && pattern.lanes == kAllLanes)
    return define(pattern.origin, kWarpSize * pattern.size);
  pattern.for_each_range(
      [&](std::uint64_t offset, std::uint64_t length) { define(offset, length); });
}

void DefinedBytes::merge(const DefinedBytes& from, std::uint64_t offset, std::uint64_t length) {
  if (from.all()) return define(offset, length);
  if (from.undefined_ == from.size_) return;
  in_pieces(length, [&](std::uint64_t done, unsigned count) {
    const std::uint64_t at = offset + done;
    assign(at, count, undefined(at, count) & from.undefined(at, count));
  });
}

void DefinedBytes::undefine(std::uint64_t offset, std::uint64_t length) {
  if (length == size_) undefined_ = size_;
  if (undefined_ == size_) return;
  in_pieces(length, [&](std::uint64_t done, unsigned count) {
    assign(offset + done, count, low_bits(count));
  });
}

void DefinedBytes::copy(std::uint64_t offset, const DefinedBytes& from, std::uint64_t from_offset,
                        std::uint64_t length) {
  if (from.all()) return define(offset, length);
  in_pieces(length, [&](std::uint64_t done, unsigned count) {
    assign(offset + done, count, from.undefined(from_offset + done, count));
  });
}

}  // namespace warpstep::checks

#include "runtime_shim/client/mirrors.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <mutex>

#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/holding.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/private_memory.hpp"
#include "runtime_shim/client/protection_keys.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/spin_lock.hpp"
#include "runtime_shim/client/thread.hpp"
#include "runtime_shim/client/trapping.hpp"

namespace warpstep::client {
namespace {

using Word [[gnu::may_alias]] = std::uint64_t;

struct Mirror : MirroredBytes {
  /// What both sides held when they last agreed, in aligned words.
  PrivateVector<std::uint64_t> agreed;
};

constexpr wire::Range kEverything{0, ~Address{0}};

/// Not the Lock: a thread may fault while it holds what the Lock's holder waits for, as in malloc.
SpinLock mirrors_lock;
/// Set once the thread has been started.
wire::MirrorLine* line = nullptr;

PrivateVector<Mirror>& mirrors() { return immortal<PrivateVector<Mirror>>(); }

/// All ones in each byte that is not zero.
Word bytes_of(Word bits) {
  constexpr Word kLowBits = 0x7f7f7f7f7f7f7f7f;
  return ((((bits & kLowBits) + kLowBits) | bits) >> 7 & ~kLowBits >> 7) * 0xff;
}

/// The bytes of the word at `at` that lie in a range.
Word bytes_within(wire::Range range, Address at) {
  const wire::Range part = intersection(range, {at, sizeof(Word)});
  return ~Word{0} >> 8 * (sizeof(Word) - part.size) << 8 * (part.address - at);
}

Word& word_at(const Mirror& mirror, std::byte* side, Address at) {
  return *reinterpret_cast<Word*>(side + static_cast<std::ptrdiff_t>(at - mirror.range.address));
}

/// A word changes at once, so no flag is seen torn, and its other bytes may be in use meanwhile.
/// No memcmp or memcpy: sanitizers replace those, and would object to these accesses.
void carry_changes(Mirror& mirror, wire::Range part, std::byte* from, std::byte* to) {
  const Address first = mirror.range.address / sizeof(Word);
  for (Address at = part.address / sizeof(Word) * sizeof(Word); at < part.end();
       at += sizeof(Word)) {
    std::uint64_t& agreed = mirror.agreed[at / sizeof(Word) - first];
    const Word now = __atomic_load_n(&word_at(mirror, from, at), __ATOMIC_ACQUIRE);
    if (now == agreed) continue;
    const Word changed = bytes_of(now ^ agreed) & bytes_within(part, at);
    agreed ^= (agreed ^ now) & changed;
    Word* target = &word_at(mirror, to, at);
    Word old = changed != 0 ? *target : 0;
    while (changed != 0 && !__atomic_compare_exchange_n(target, &old, old ^ ((old ^ now) & changed),
                                                        true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
  }
}

/// A program may free memory that it never unregistered.
bool is_mapped(const Mirror& mirror) {
  static unsigned char resident = 0;
  return mincore(pointer_to(page_of(address_of(mirror.host))), 1, &resident) == 0;
}

void push(Mirror& mirror, wire::Range part) {
  carry_changes(mirror, part, mirror.host, mirror.device);
}

void pull(Mirror& mirror, wire::Range part) {
  carry_changes(mirror, part, mirror.device, mirror.host);
}

void exchange(Mirror& mirror, wire::Range part) {
  push(mirror, part);
  pull(mirror, part);
}

enum class Guarded : bool { skip, open };

/// Returns whether there is any mirror.
bool for_each_part(wire::Range range, void (*carry)(Mirror& mirror, wire::Range part),
                   Guarded guarded = Guarded::open) {
  const std::lock_guard lock(mirrors_lock);
  for (Mirror& mirror : mirrors()) {
    const wire::Range part = intersection(range, mirror.range);
    if (part.size == 0 || !is_mapped(mirror)) continue;
    const bool opens = guard_at(address_of(mirror.host)).has_value();
    if (opens && guarded == Guarded::skip) continue;
    if (opens) open_pages(&line, {address_of(mirror.host), mirror.range.size});
    carry(mirror, part);
    if (opens) close_pages(&line);
  }
  return !mirrors().empty();
}

void keep_exchanging() {
  using Clock = std::chrono::steady_clock;
  // Large mirrors get a twentieth of a core.
  constexpr int kRestsPerWork = 20;
  constexpr Clock::duration kShortestRest = std::chrono::milliseconds(1);
  const Untrapped untrapped;
  const Absence absence;
  const OpenKeys keys(all_keys());
  for (Clock::time_point due;;) {
    if (const Clock::time_point start = Clock::now(); start >= due) {
      // On a guarded page, each of the program's accesses does this.
      const bool has_any = for_each_part(kEverything, exchange, Guarded::skip);
      due = Clock::now() + std::max(kShortestRest, kRestsPerWork * (Clock::now() - start));
      if (!has_any) due += std::chrono::hours(1);
    }
    if (!line->asked.await_for(due - Clock::now())) continue;
    due = std::min(due, Clock::now() + kShortestRest);
    if (!line->is_asking.exchange(false)) continue;
    for_each_part({line->address, line->size}, exchange);
    line->answered.raise();
  }
}

}  // namespace

void add_mirror(const MirroredBytes& bytes) {
  if (bytes.range.size == 0) return;
  Mirror mirror{bytes};
  const Address first = bytes.range.address / sizeof(Word) * sizeof(Word);
  const Word* words = &word_at(mirror, bytes.device, first);
  const std::size_t count = round_up(bytes.range.end() - first, sizeof(Word)) / sizeof(Word);
  mirror.agreed.assign(words, words + count);
  {
    const std::lock_guard lock(mirrors_lock);
    mirrors().push_back(std::move(mirror));
  }
  if (line == nullptr) {
    line = &service().mirror_line();
    start_background_thread(keep_exchanging);
  }
  line->asked.raise();
  service().tell(wire::Mirrored{bytes.range});
}

void remove_mirrors(Address allocation) {
  pull_mirrors();
  const std::lock_guard lock(mirrors_lock);
  std::erase_if(mirrors(), [&](const Mirror& mirror) { return mirror.allocation == allocation; });
}

void push_mirrors() {
  if (line != nullptr) for_each_part(kEverything, push);
}

void pull_mirrors() {
  if (line != nullptr) for_each_part(kEverything, pull);
}

void exchange_mirrors(wire::Range range) {
  if (!is_mirroring()) for_each_part(range, exchange);
}

bool is_mirroring() { return mirrors_lock.is_held(); }
void reset_mirror_lock() { mirrors_lock.unlock(); }

}  // namespace warpstep::client

#include "runtime_shim/client/mirrors.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/private_memory.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

struct Mirror {
  Address allocation = 0;
  wire::Range host;
  std::byte* device = nullptr;
  /// What both sides held when they last agreed.
  PrivateVector<std::byte> agreed;
};

struct Mirrors {
  PrivateVector<Mirror> all;
  bool has_thread = false;
};

Mirrors& mirrors() { return immortal<Mirrors>(); }

/// No memcmp or memcpy: sanitizers replace those, and would object to these accesses.
void carry_changes(const std::byte* from, std::byte* to, PrivateVector<std::byte>& agreed) {
  using Word [[gnu::may_alias, gnu::aligned(1)]] = std::uint64_t;
  const auto word_at = [](const std::byte* at) {
    return *reinterpret_cast<const volatile Word*>(at);
  };
  const std::size_t size = agreed.size();
  for (std::size_t at = 0; at < size; at += sizeof(Word)) {
    const std::size_t end = std::min(at + sizeof(Word), size);
    if (end - at == sizeof(Word) && word_at(from + at) == word_at(&agreed[at])) continue;
    for (std::size_t i = at; i < end; ++i) {
      const std::byte now = static_cast<const volatile std::byte*>(from)[i];
      if (now != agreed[i]) to[i] = agreed[i] = now;
    }
  }
}

/// A program may free memory that it never unregistered.
bool is_mapped(const Mirror& mirror) {
  unsigned char resident = 0;
  return mincore(pointer_to(page_of(mirror.host.address)), 1, &resident) == 0;
}

void push(Mirror& mirror) {
  carry_changes(pointer_to(mirror.host.address), mirror.device, mirror.agreed);
}

void pull(Mirror& mirror) {
  carry_changes(mirror.device, pointer_to(mirror.host.address), mirror.agreed);
}

void exchange_while_any() {
  using Clock = std::chrono::steady_clock;
  // Large mirrors get a twentieth of a core.
  constexpr int kRestsPerWork = 20;
  constexpr Clock::duration kShortestRest = std::chrono::milliseconds(1);
  const Lock lock;
  while (!mirrors().all.empty()) {
    const Clock::time_point start = Clock::now();
    for (Mirror& mirror : mirrors().all) {
      // On a guarded page, each of the program's accesses does this.
      if (guard_at(mirror.host.address) || !is_mapped(mirror)) continue;
      push(mirror);
      pull(mirror);
    }
    const Unlock unlock;
    std::this_thread::sleep_for(std::max(kShortestRest, kRestsPerWork * (Clock::now() - start)));
  }
  mirrors().has_thread = false;
}

}  // namespace

void add_mirror(Address allocation, wire::Range host, std::byte* device) {
  if (host.size == 0) return;
  mirrors().all.push_back({allocation, host, device, {device, device + host.size}});
  if (!std::exchange(mirrors().has_thread, true)) start_background_thread(exchange_while_any);
}

void remove_mirrors(Address allocation) {
  pull_mirrors();
  std::erase_if(mirrors().all,
                [&](const Mirror& mirror) { return mirror.allocation == allocation; });
}

bool has_mirror_thread() { return mirrors().has_thread; }

void push_mirrors() {
  for (Mirror& mirror : mirrors().all) {
    if (is_mapped(mirror)) push(mirror);
  }
}

void pull_mirrors() {
  for (Mirror& mirror : mirrors().all) {
    if (is_mapped(mirror)) pull(mirror);
  }
}

}  // namespace warpstep::client

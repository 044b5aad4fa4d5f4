#include "runtime_shim/client/pool.hpp"

#include <algorithm>

#include "runtime_shim/client/session.hpp"

namespace warpstep::client {
namespace {

/// Measured on an H200.
constexpr std::uint64_t kChunk = std::uint64_t{32} << 20;

}  // namespace

Pool::~Pool() {
  for (auto& [address, allocation] : allocations()) {
    if (allocation.pool == this) allocation.pool = nullptr;
  }
}

void Pool::catch_up() {
  if (std::exchange(waits_seen_, wait_count()) != wait_count()) trim(attributes_[kThreshold]);
}

bool Pool::has_room_for(std::uint64_t size) {
  return most_bytes == 0 || size <= round_up(most_bytes, kChunk) - get(kUsed);
}

void Pool::take(std::uint64_t size) {
  catch_up();
  const auto raise = [this](int attribute, std::uint64_t value) {
    return attributes_[attribute] = std::max(attributes_[attribute], value);
  };
  const std::uint64_t used = attributes_[kUsed] += size;
  raise(kMostUsed, used);
  raise(kMostReserved, raise(kReserved, round_up(used, kChunk)));
}

void Pool::give_back(std::uint64_t size) {
  catch_up();
  attributes_[kUsed] -= size;
}

void Pool::trim(std::uint64_t kept) {
  std::uint64_t& reserved = attributes_[kReserved];
  reserved = round_up(std::clamp(kept, attributes_[kUsed], reserved), kChunk);
}

void Pool::share(Allocation& allocation) const {
  if (allocation.is_host_visible()) return;
  for (const auto& [visitor, flags] : access) permit(allocation, visitor, flags);
}

std::uint64_t Pool::get(int attribute) {
  catch_up();
  return attributes_[attribute];
}

void Pool::set(int attribute, std::uint64_t value) {
  catch_up();
  const bool is_peak = attribute == kMostReserved || attribute == kMostUsed;
  require(attribute <= kThreshold || (is_peak && value == 0));
  attributes_[attribute] = is_peak ? attributes_[attribute - 1] : value;
}

}  // namespace warpstep::client

// Advice on managed memory.
#include <algorithm>

#include "runtime_shim/api/abi.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

Allocation& managed_at(Address pointer, std::size_t size) {
  current_context();
  Allocation* allocation = allocation_at(pointer);
  require(allocation != nullptr && allocation->kind == MemoryKind::managed && size != 0 &&
          size <= allocation->address + allocation->size - pointer);
  return *allocation;
}

/// The runs of pages that make up a range.
std::vector<Advice*> advice_for(Address pointer, std::size_t size) {
  Allocation& allocation = managed_at(pointer, size);
  std::map<std::uint64_t, Advice>& runs = allocation.advice;
  runs.try_emplace(0);
  const auto split = [&](std::uint64_t offset) {
    return runs.try_emplace(offset, std::prev(runs.upper_bound(offset))->second).first;
  };
  const wire::Range pages = pages_of({pointer - allocation.address, size});
  std::vector<Advice*> covered;
  for (auto run = split(pages.address), end = split(pages.end()); run != end; ++run) {
    covered.push_back(&run->second);
  }
  return covered;
}

/// What holds for every page.
Advice common_advice(Address pointer, std::size_t size) {
  const std::vector<Advice*> runs = advice_for(pointer, size);
  Advice common = *runs.front();
  for (const Advice* run : runs) {
    common.read_mostly &= run->read_mostly;
    if (run->preferred != common.preferred) common.preferred = kNoDevice;
    if (run->prefetched != common.prefetched) common.prefetched = kNoDevice;
    std::erase_if(common.accessed_by,
                  [&](int device) { return !run->accessed_by.contains(device); });
  }
  return common;
}

int device_at(abi::Location location) {
  require(location.type > abi::Location::kNone && location.type <= abi::Location::kCurrentNuma);
  if (location.type != abi::Location::kDevice) return kHostDevice;
  require(location.id >= 0 && location.id < device_count());
  return location.id;
}

abi::Location location_of(int device) {
  return {device == kHostDevice ? abi::Location::kHost : abi::Location::kDevice, device};
}

void advise(Address pointer, std::size_t size, int kind, abi::Location location) {
  enum : int { kReadMostly = 1, kNotReadMostly, kPrefer, kPreferNone, kAccessed, kNotAccessed };
  refuse_unsafe_call();
  for (Advice* advice : advice_for(pointer, size)) {
    require(kind >= kReadMostly && kind <= kNotAccessed);
    if (kind <= kNotReadMostly) advice->read_mostly = kind == kReadMostly;
    if (kind == kPrefer) advice->preferred = device_at(location);
    if (kind == kPreferNone) advice->preferred = kNoDevice;
    if (kind == kAccessed) advice->accessed_by.insert(device_at(location));
    if (kind == kNotAccessed) advice->accessed_by.erase(device_at(location));
  }
}

void advise_device(Address pointer, std::size_t size, int kind, int device) {
  advise(pointer, size, kind, location_of(device));
}

void prefetch(Address pointer, std::size_t size, abi::Location location, unsigned flags,
              const Stream& stream) {
  refuse_if_captured(stream.captured, Status::capture_unsupported);
  require(flags == 0);
  for (Advice* advice : advice_for(pointer, size)) advice->prefetched = device_at(location);
}

void prefetch_to_device(Address pointer, std::size_t size, int device, const Stream& stream) {
  prefetch(pointer, size, location_of(device), 0, stream);
}

void attach(const Stream& stream, Address pointer, std::size_t size, unsigned flags) {
  enum : unsigned { kGlobal = 1, kHost = 2, kSingle = 4 };
  refuse_if_captured(stream.captured, Status::capture_unsupported);
  refuse_unsafe_call();
  const Allocation& allocation = managed_at(pointer, 1);
  require(pointer == allocation.address && (size == 0 || size == allocation.size));
  require(flags == kGlobal || flags == kHost || (flags == kSingle && !stream.is_legacy));
}

void get_range_attribute(int* values, std::size_t bytes, int attribute, Address pointer,
                         std::size_t size) {
  constexpr int kAccessedBy = 3;
  const Advice advice = common_advice(pointer, size);
  const auto type_of = [](int device) {
    return device == kNoDevice ? 0 : location_of(device).type;
  };
  // Indexed by cudaMemRangeAttribute, from 1.
  const std::array<int, 8> scalars = {
      advice.read_mostly ? 1 : 0, advice.preferred,          kNoDevice,
      advice.prefetched,          type_of(advice.preferred), advice.preferred,
      type_of(advice.prefetched), advice.prefetched};
  const std::size_t index = static_cast<std::size_t>(attribute) - 1;
  require(values != nullptr && index < scalars.size() && bytes != 0 && bytes % sizeof(int) == 0);
  const std::size_t count = bytes / sizeof(int);
  require(count == 1 || attribute == kAccessedBy);
  std::fill_n(values, count, scalars[index]);
  if (attribute != kAccessedBy) return;
  std::copy_n(advice.accessed_by.begin(), std::min(count, advice.accessed_by.size()), values);
}

void get_range_attributes(int** values, const std::size_t* bytes, const int* attributes,
                          std::size_t count, Address pointer, std::size_t size) {
  require(values != nullptr && bytes != nullptr && attributes != nullptr);
  for (std::size_t i = 0; i < count; ++i) {
    get_range_attribute(values[i], bytes[i], attributes[i], pointer, size);
  }
}

}  // namespace

Calls advice_calls() {
  return {
      call<advise>("cudaMemAdvise@13 cudaMemAdvise_v2 cuMemAdvise_v2"),
      call<advise_device>("cudaMemAdvise@12 cuMemAdvise"),
      call<prefetch>("cudaMemPrefetchAsync@13 cudaMemPrefetchAsync_v2 cuMemPrefetchAsync_v2"),
      call<prefetch_to_device>("cudaMemPrefetchAsync@12 cuMemPrefetchAsync"),
      call<attach>("cudaStreamAttachMemAsync cuStreamAttachMemAsync"),
      call<get_range_attribute>("cudaMemRangeGetAttribute cuMemRangeGetAttribute"),
      call<get_range_attributes>("cudaMemRangeGetAttributes cuMemRangeGetAttributes"),
  };
}

}  // namespace warpstep::client

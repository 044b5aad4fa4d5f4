// NVTX's memory extension, by which a pool describes its buffers to tools. NVTX is all in headers:
// they open the library that NVTX_INJECTION64_PATH names, and it fills in their table of functions.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "runtime_shim/api/nvtx_abi.hpp"
#include "runtime_shim/client/described_pools.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

using Change = PoolChange::Kind;

/// A region's handle is its address. So is a heap's, unless an outer heap has that.
struct Handles {
  struct Heap {
    nvtx::Range range;
    /// If not, its regions only label memory that may all be touched.
    bool is_pool = false;
  };
  std::map<Address, Heap> heaps;
  /// Those regions, each with its heap.
  std::multimap<Address, Address> labels;
};

template <class Use>
auto with_handles(Use use) {
  const ClientScope scope;
  const Lock lock;
  return use(immortal<Handles>());
}

bool is_label(Address region) {
  return with_handles([&](Handles& handles) { return handles.labels.contains(region); });
}

template <class Element, class Visit>
void for_each(const nvtx::Array<Element>& array, Visit visit) {
  if (array.first == nullptr || array.stride < sizeof(Element)) return;
  for (std::size_t index = 0; index < array.count; ++index) {
    Element element;
    std::memcpy(&element, array.first + index * array.stride, sizeof element);
    visit(element);
  }
}

Address register_heap(const void* /*domain*/, const nvtx::Heap* heap) {
  if (heap == nullptr || heap->type != nvtx::kVirtualAddress || heap->range == nullptr) return 0;
  const Handles::Heap added{*heap->range,
                            heap->usage == nvtx::kSuballocator && heap->range->size != 0};
  const auto [size, address] = added.range;
  if (added.is_pool) describe_pool(Change::add_heap, address, size, __builtin_return_address(0));
  return with_handles([&](Handles& handles) {
    Address handle = added.range.address;
    while (handle == 0 || !handles.heaps.emplace(handle, added).second) ++handle;
    return handle;
  });
}

template <Change kChange>
void end_regions(const void* /*domain*/, Address handle) {
  const Handles::Heap heap = with_handles([&](Handles& handles) {
    std::erase_if(handles.labels, [&](const auto& label) { return label.second == handle; });
    const auto found = handles.heaps.find(handle);
    if (found == handles.heaps.end()) return Handles::Heap{};
    return kChange == Change::remove_heap ? handles.heaps.extract(found).mapped() : found->second;
  });
  const auto [size, address] = heap.range;
  if (heap.is_pool) describe_pool(kChange, address, size, __builtin_return_address(0));
}

void register_regions(const void* /*domain*/, const nvtx::NewRegions* batch) {
  if (batch == nullptr || batch->type != nvtx::kVirtualAddress) return;
  const void* caller = __builtin_return_address(0);
  Address* result = batch->handles;
  for_each(batch->ranges, [&](nvtx::Range range) {
    if (result != nullptr) *result++ = range.address;
    const bool is_buffer = with_handles([&](Handles& handles) {
      const auto heap = handles.heaps.find(batch->heap);
      if (heap == handles.heaps.end() || heap->second.is_pool) return true;
      handles.labels.emplace(range.address, batch->heap);
      return false;
    });
    if (is_buffer) describe_pool(Change::add_buffer, range.address, range.size, caller);
  });
}

void resize_regions(const void* /*domain*/, const nvtx::Batch<nvtx::Range>* batch) {
  if (batch == nullptr || batch->type != nvtx::kVirtualAddress) return;
  const void* caller = __builtin_return_address(0);
  for_each(batch->elements, [&](nvtx::Range range) {
    if (is_label(range.address)) return;
    describe_pool(Change::resize_buffer, range.address, range.size, caller);
  });
}

void unregister_regions(const void* /*domain*/, const nvtx::Batch<Address>* batch) {
  if (batch == nullptr) return;
  const void* caller = __builtin_return_address(0);
  for_each(batch->elements, [&](Address region) {
    const bool is_buffer =
        with_handles([&](Handles& handles) { return handles.labels.extract(region).empty(); });
    if (is_buffer) describe_pool(Change::remove_buffer, region, 0, caller);
  });
}

void name_regions(const void* /*domain*/, const nvtx::Batch<nvtx::Name>* batch) {
  if (batch == nullptr) return;
  const void* caller = __builtin_return_address(0);
  for_each(batch->elements, [&](nvtx::Name name) {
    if (name.type != nvtx::kAscii || name.text == nullptr || is_label(name.region)) return;
    describe_pool(Change::name_buffer, name.region, 0, caller, name.text);
  });
}

void mark_initialized(const void* /*domain*/, const void* /*stream*/, std::uint8_t /*per_thread*/,
                      const nvtx::Batch<nvtx::Range>* batch) {
  if (batch == nullptr || batch->type != nvtx::kVirtualAddress) return;
  const void* caller = __builtin_return_address(0);
  for_each(batch->elements, [&](nvtx::Range range) {
    describe_pool(Change::mark_written, range.address, range.size, caller);
  });
}

/// The user's own tool still gets all else. Returns 0 if there is none.
int pass_on(const char* function, void* argument) {
  const char* path = std::getenv(wire::kNvtxToolVariable);
  void* tool = path != nullptr && *path != '\0' ? dlopen(path, RTLD_LAZY) : nullptr;
  void* start = tool != nullptr ? dlsym(tool, function) : nullptr;
  return start != nullptr ? reinterpret_cast<int (*)(void*)>(start)(argument) : 0;
}

int attach(nvtx::ModuleInfo& info) {
  if (info.module != nvtx::kMemoryModule || info.compatibility != nvtx::kMemoryCompatibility ||
      info.segment_count == 0) {
    return pass_on("InitializeInjectionNvtxExtension", &info);
  }
  const auto fill = [&segment = *info.segments](nvtx::Slot slot, auto* function) {
    if (slot < segment.slot_count) segment.slots[slot] = reinterpret_cast<void*>(function);
  };
  fill(nvtx::kHeapRegister, register_heap);
  fill(nvtx::kHeapUnregister, end_regions<Change::remove_heap>);
  fill(nvtx::kHeapReset, end_regions<Change::reset_heap>);
  fill(nvtx::kRegionsRegister, register_regions);
  fill(nvtx::kRegionsResize, resize_regions);
  fill(nvtx::kRegionsUnregister, unregister_regions);
  fill(nvtx::kRegionsName, name_regions);
  fill(nvtx::kMarkInitialized, mark_initialized);
  return 1;
}

}  // namespace
}  // namespace warpstep::client

// NOLINTBEGIN(readability-identifier-naming): NVTX looks for these names.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(void* exports) {
  return warpstep::client::pass_on("InitializeInjectionNvtx2", exports);
}

extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    warpstep::client::nvtx::ModuleInfo* info) {
  return warpstep::client::attach(*info);
}
// NOLINTEND(readability-identifier-naming)

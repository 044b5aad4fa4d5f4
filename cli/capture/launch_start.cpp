#include "cli/capture/launch_start.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/capture/reachable.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::cli {
namespace {

/// Pages are counted from the start of each allocation.
constexpr std::uint64_t kPageSize = 4096;

void append(Capture::Buffer& buffer, std::uint64_t offset, const std::string& bytes) {
  if (timeline::is_zero(std::as_bytes(std::span(bytes)))) return;
  auto& pieces = buffer.pieces;
  if (pieces.empty() || pieces.back().offset + pieces.back().bytes.size() != offset) {
    pieces.push_back({offset});
  }
  pieces.back().bytes += bytes;
}

void append(std::vector<Capture::Range>& ranges, Capture::Range range) {
  if (!ranges.empty() && ranges.back().offset + ranges.back().size == range.offset) {
    ranges.back().size += range.size;
  } else {
    ranges.push_back(range);
  }
}

}  // namespace

LaunchStart::LaunchStart(const Device& device, const Sight& sight, const Grid& grid)
    : device_(device),
      sight_(sight),
      id_(grid.id),
      work_(grid.work),
      schedule_(device.options().schedule),
      // The device makes a new one for the replay.
      allocated_since_{grid.workspace} {
  schedule_.first_launch = grid.number;
  schedule_.first_switch = device.switch_count();
}

std::string LaunchStart::description() const {
  return fmt::format("launch {} ({})", to_string(work_->number),
                     ptx::short_name(kernel().entry.function().name));
}

void LaunchStart::put_aside(Address address, std::uint64_t size) {
  for (Address at = address; at - address < size; at = last_page_.first + last_page_.second) {
    if (at - last_page_.first < last_page_.second) continue;
    const Allocation* allocation = device_.memory().find(at);
    if (allocation == nullptr) return;
    const Address first = at - (at - allocation->address) % kPageSize;
    last_page_ = {first, std::min(kPageSize, allocation->address + allocation->size - first)};
    if (!pages_.contains(first)) pages_.emplace(first, page_at(*allocation, first));
  }
}

void LaunchStart::note_free(const Allocation& allocation) {
  if (allocated_since_.erase(allocation.address) != 0) return;
  fill(freed_since_[allocation.address] = describe(allocation), allocation);
}

LaunchStart::Page LaunchStart::page_at(const Allocation& allocation, Address first) const {
  const std::uint64_t offset = first - allocation.address;
  const std::uint64_t size = std::min(kPageSize, allocation.size - offset);
  return {std::string(reinterpret_cast<const char*>(allocation.bytes) + offset, size),
          sight_.unwritten(first, size)};
}

Capture::Buffer LaunchStart::describe(const Allocation& allocation) const {
  Capture::Buffer buffer{allocation.address, allocation.size, allocation.kind, allocation.name};
  const int device = kernel().module->ordinal;
  buffer.device = allocation.ordinal;
  buffer.is_readable = sight_.may_touch(allocation.address, device, false);
  buffer.is_writable = sight_.may_touch(allocation.address, device, true);
  if (allocation.site != 0) buffer.allocated_at = sight_.host_frames(allocation.site);
  return buffer;
}

void LaunchStart::fill(Capture::Buffer& buffer, const Allocation& allocation) const {
  for (std::uint64_t offset = 0; offset < allocation.size; offset += kPageSize) {
    const Address first = allocation.address + offset;
    const auto old = pages_.find(first);
    const Page page = old != pages_.end() ? old->second : page_at(allocation, first);
    append(buffer, offset, page.bytes);
    for (const auto& [address, size] : page.unwritten) {
      append(buffer.uninitialized, {address - allocation.address, size});
    }
  }
}

bool LaunchStart::has_aliases(const std::vector<Address>& addresses) const {
  std::map<std::uint64_t, Address> mappings;
  return std::ranges::any_of(addresses, [&](Address address) {
    const Mapping mapping = device_.memory().mapping_at(address);
    return mappings.try_emplace(mapping.pages, mapping.address).first->second != mapping.address;
  });
}

std::optional<Capture> LaunchStart::capture(const std::vector<Address>& touched) const {
  const DeviceOptions& options = device_.options();
  const LinkedModule& module = *kernel().module;
  Capture capture{
      .units = units_of(module),
      .kernel_unit = static_cast<std::uint32_t>(kernel().entry.unit - module.units.data()),
      .kernel = std::string(kernel().entry.function().name),
      .launch = std::get<Launch>(work_->action),
      .device = module.ordinal,
      .capability = options.is_lenient ? 0 : options.gpu.capability,
      .schedule = schedule_,
      .limits = device_.limits()};
  capture.launch.kernel = {};
  if (kernel().resources() != nullptr) capture.resources = module.resources->known();
  if (work_->site != 0) capture.launched_at = sight_.host_frames(work_->site);
  for (const PoolChange& change : sight_.pools(id_)) {
    capture.pools.push_back({change});
    if (change.site != 0) capture.pools.back().frames = sight_.host_frames(change.site);
  }

  std::map<Address, Capture::Buffer> buffers = freed_since_;
  for (const auto& [address, allocation] : device_.memory().allocations()) {
    if (!allocated_since_.contains(address)) buffers.try_emplace(address, describe(allocation));
  }
  std::vector<Range> ranges;
  ranges.reserve(buffers.size());
  for (const auto& [address, buffer] : buffers) ranges.push_back(Range::of(address, buffer.size));
  Reachable reachable(std::move(ranges));
  reachable.add_pointers_in(capture.launch.arguments);
  for (const Address address : touched) reachable.add(address);
  for (const Unit& unit : module.units) {
    for (const Address address : unit.variable_addresses) reachable.add(address);
  }
  std::vector<Address> reached;
  reachable.close([&](Range range) {
    Capture::Buffer& buffer = buffers.at(range.begin);
    if (!freed_since_.contains(range.begin)) {
      fill(buffer, device_.memory().allocations().at(range.begin));
      reached.push_back(range.begin);
    }
    for (const Capture::Piece& piece : buffer.pieces) {
      reachable.add_pointers_in(std::as_bytes(std::span(piece.bytes)));
    }
  });
  if (has_aliases(reached)) return std::nullopt;
  for (auto& [address, buffer] : buffers) {
    if (!reachable.overlaps(Range::of(address, buffer.size))) buffer.pieces.clear();
    capture.buffers.push_back(std::move(buffer));
  }
  return capture;
}

}  // namespace warpstep::cli

#include "interpreter/checks/memory/bounds.hpp"

#include <fmt/core.h>

#include <utility>

#include "interpreter/checks/shadow/variables.hpp"
#include "interpreter/execution/inspection.hpp"
#include "interpreter/memory/address_map.hpp"
#include "text/text.hpp"

namespace warpstep::checks {
namespace {

using ptx::Space;

/// A loop that runs off its array may never end on the zeros that it is given. After this many
/// stray accesses by one launch, they fault as on a GPU.
constexpr std::uint64_t kMostStrays = std::uint64_t{1} << 20;

std::string describe_overrun(const Spot& spot) {
  const Object& object = *spot.object;
  if (spot.address < object.address) {
    return fmt::format("starts {} before {}", counted(object.address - spot.address, "byte"),
                       describe(object));
  }
  return fmt::format("ends {} past {}",
                     counted(spot.address + spot.size - object.address - object.size, "byte"),
                     describe(object));
}

void describe_wild(Finding& finding, std::string_view what, Space space, Address address) {
  const bool is_host_pointer = space == Space::global && !is_repeatable(address);
  if (is_host_pointer) {
    finding.message = fmt::format(
        "{} through a pointer to no memory that the device can reach, such as the host's", what);
    finding.fix = "Pass a pointer from cudaMalloc, cudaMallocManaged or cudaMallocHost.";
    return;
  }
  finding.address = address;
  finding.message = fmt::format("{} at {} address {:#x}, where nothing is allocated", what,
                                ptx::name_of(space), address);
  finding.fix = "Check that the pointer was set, and that its allocation succeeded.";
}

}  // namespace

void Bounds::Window::frame(const Object& target) {
  object = &target;
  base = target.address;
  last = target.size - mode.size;
  is_empty = target.size < mode.size;
  is_plain =
      !is_empty && mode.alignment <= mode.size && ((base | mode.size) & (mode.size - 1U)) == 0;
  is_host_visible = target.is_host_visible();
}

bool Bounds::resolve(const WarpContext& warp, MemoryAccess& access, std::uint32_t site,
                     LaneMask& left, Touch& touch) {
  Window& window = windows_[site];
  while (left != 0) {
    LaneMask inside = 0;
    LaneMask misaligned = 0;
    std::uint64_t offset_bits = 0;
    for (const unsigned lane : EachLane{left}) {
      const Address address = access.address(lane);
      if (!window.holds(address)) continue;
      inside |= lane_bit(lane);
      if ((address & (access.mode.alignment - 1U)) != 0) misaligned |= lane_bit(lane);
      offset_bits |= address - window.base;
    }
    // Lowest lane first, so that the order of touches does not depend on where the window stood:
    // a batch's checker and the serial one must agree on it.
    if (inside == 0 || (!window.is_fixed && !has_lane(inside, lowest_lane(left)))) {
      left &= ~move_or_report(window, warp, access, site, left);
    } else if (misaligned != 0) {
      left &= ~misaligned;
      report_misaligned(window, warp, access, site, misaligned);
    } else {
      left &= ~inside;
      touch = touch_of(window, access);
      touch.footprint.lanes = inside;
      touch.footprint.alignment_bits |= static_cast<std::uint32_t>(offset_bits);
      if (window.mode.space == Space::local) touch.footprint.origin = access.base;
      return true;
    }
  }
  return false;
}

const Bounds::Expectation& Bounds::expectation(std::uint32_t site) {
  const auto [entry, is_new] = expectations_.try_emplace(site);
  Expectation& expected = entry->second;
  const std::optional<Provenance> provenance = is_new ? sites_.provenance(site) : std::nullopt;
  if (!provenance) return expected;

  const FunctionInfo& function = *provenance->function;
  const auto [kind, symbol, offset] = provenance->lineage;
  if (kind == Lineage::Kind::parameter) {
    if (function.definition.function().is_kernel) {
      expected.argument_offset = function.parameters[symbol.index].offset + offset;
    }
  } else if (symbol.kind == ptx::Symbol::Kind::module_variable) {
    const VariableRef variable = function.definition.unit->variables[symbol.index];
    expected.variable = variable.address();
    if (variable.variable().space == Space::shared) expected.shared = &variable.variable();
  } else if (symbol.kind == ptx::Symbol::Kind::body_variable) {
    const ptx::Variable& variable = function.body->variables[symbol.index];
    if (variable.space == Space::shared) expected.shared = &variable;
    if (variable.space == Space::local) expected.local = local_object(*provenance);
  }
  return expected;
}

const Object* Bounds::local_object_at(std::uint32_t site) {
  const std::optional<Object>& local = expectation(site).local;
  return local ? &*local : nullptr;
}

void Bounds::aim(Window& window, const WarpContext& warp, const MemoryAccess& access,
                 std::uint32_t site) {
  window = {.work = warp.grid->id, .generation = allocations_.generation(), .mode = access.mode};
  // Other agents' addresses are not the operands of the running instruction.
  if (access.mode.agent != Agent::thread || !reporter_.wants(Kind::out_of_bounds)) return;
  const Expectation& expected = expectation(site);
  if (window.mode.space == Space::local && expected.local) {
    window.frame(*expected.local);
    window.is_fixed = true;
  } else if (window.mode.space == Space::shared && expected.shared != nullptr) {
    const Program& program = *warp.grid->program;
    for (const SharedVariable& shared : program.shared_variables) {
      if (shared.variable == expected.shared) window.is_fixed = move(window, warp, shared.address);
    }
  } else if (window.mode.space == Space::global) {
    Address start = expected.variable;
    const std::vector<std::byte>& arguments = warp.launch().arguments;
    if (expected.argument_offset && *expected.argument_offset + sizeof start <= arguments.size()) {
      std::memcpy(&start, &arguments[*expected.argument_offset], sizeof start);
    }
    // A pointer into the middle of an allocation may have been biased there from another one, and
    // one range of reserved addresses may hold many mappings.
    const bool is_plain = !in_arena(start, kReservationArena) && move(window, warp, start);
    window.is_fixed = is_plain && window.object->address == start &&
                      window.object->kind != MemoryKind::registered;
  }
}

bool Bounds::move(Window& window, const WarpContext& warp, Address address) {
  if (window.mode.space == Space::local) {
    stack_.size = warp.warp->local_stride;
    // A stack that has grown says nothing of the other warps', so the window is not kept.
    if (stack_.size != warp.grid->program->local_bytes) window.work = 0;
    window.frame(stack_);
    return true;
  }
  if (window.mode.space == Space::global) {
    Region* region = allocations_.global_at(address);
    if (region == nullptr) return false;
    window.region = region;
    window.frame(*region->object);
    return true;
  }
  const std::vector<Object>& objects = shared_.objects(*warp.grid);
  const auto found = std::find_if(objects.begin(), objects.end(), [&](const Object& object) {
    return object.address == address || object.holds(address, 1);
  });
  if (found == objects.end()) return false;
  window.shared_index = static_cast<std::uint32_t>(found - objects.begin());
  window.frame(*found);
  return true;
}

const Object* Bounds::meant_object(const Window& window, const WarpContext& warp, Address address) {
  if (window.is_fixed || window.mode.space == Space::local) return window.object;
  if (window.mode.space == Space::global) return allocations_.nearest_global(address);
  const Object* below = nullptr;
  for (const Object& object : shared_.objects(*warp.grid)) {
    if (below == nullptr || object.address <= address) below = &object;
  }
  return below;
}

LaneMask Bounds::move_or_report(Window& window, const WarpContext& warp, MemoryAccess& access,
                                std::uint32_t site, LaneMask lanes) {
  const unsigned lane = lowest_lane(lanes);
  const Address address = access.address(lane);
  const auto lies_inside = [&](Address at) {
    const bool may_move = !window.is_fixed || window.object->holds(at, window.mode.size);
    return may_move && move(window, warp, at) && window.object->holds(at, window.mode.size);
  };
  if (lies_inside(address)) return 0;
  LaneMask strays = lane_bit(lane);
  for (const unsigned other : EachLane{lanes & ~strays}) {
    if (!lies_inside(access.address(other))) strays |= lane_bit(other);
  }
  // Neighbouring mappings of one reserved range may share an access.
  if (in_arena(address, kReservationArena) && allocations_.global_at(address) != nullptr &&
      allocations_.global_at(address + window.mode.size - 1) != nullptr) {
    return lane_bit(lane);
  }

  const bool is_freed = window.mode.space == Space::global && !window.is_fixed &&
                        allocations_.freed_at(address) != nullptr;
  const Kind kind = is_freed ? Kind::use_after_free : Kind::out_of_bounds;
  const auto describe_it = [&] {
    const Spot spot{meant_object(window, warp, address), address, window.mode.size, &warp.launch()};
    return describe_stray(reporter_.device_site(describe(access.mode), site, warp.block->index,
                                                warp.thread_index(lane)),
                          window.mode.space, spot);
  };
  if (reporter_.wants(kind) && reporter_.report({kind, {site}}, {warp.ref(), lane}, describe_it) &&
      may_go_on(warp)) {
    access.lanes &= ~strays;
  }
  return strays;
}

bool Bounds::may_go_on(const WarpContext& warp) {
  if (std::exchange(stray_work_, warp.grid->id) != warp.grid->id) strays_ = 0;
  return ++strays_ <= kMostStrays;
}

Finding Bounds::describe_stray(Site site, Space space, const Spot& spot) const {
  const FreedObject* freed = space == Space::global ? allocations_.freed_at(spot.address) : nullptr;
  if (freed != nullptr && spot.object == &freed->object) {
    return describe_freed_use(std::move(site), spot, *freed, reporter_);
  }
  const std::string what = site.role;
  Finding finding{.sites = {std::move(site)}};
  if (spot.object == nullptr) {
    describe_wild(finding, what, space, spot.address);
    return finding;
  }
  spot.annotate(finding, reporter_);
  finding.fix = "Compare the index with the length first, or make the array larger.";
  if (spot.launch == nullptr) {
    finding.variable = spot.object->name;
    finding.fix = "Check the call's size and offset against the size of the allocation.";
  }
  finding.message = fmt::format("{}{}{} {}", what, finding.variable.empty() ? "" : " of ",
                                finding.variable, describe_overrun(spot));
  return finding;
}

void Bounds::report_misaligned(const Window& window, const WarpContext& warp, MemoryAccess& access,
                               std::uint32_t site, LaneMask lanes) {
  const unsigned alignment = access.mode.alignment;
  const unsigned lane = lowest_lane(lanes);
  const auto describe_it = [&] {
    const Address address = access.address(lane);
    Finding finding{.message = fmt::format("{} at byte {} of {} is not aligned to {} bytes",
                                           describe(access.mode), address - window.object->address,
                                           describe(*window.object), alignment),
                    .sites = {reporter_.device_site(describe(access.mode), warp, lane)},
                    .fix = "Pad or align the data, or access it in smaller pieces."};
    Spot{window.object, address, window.mode.size, &warp.launch()}.annotate(finding, reporter_);
    return finding;
  };
  if (reporter_.wants(Kind::misaligned) &&
      reporter_.report({Kind::misaligned, {site}}, {warp.ref(), lane}, describe_it)) {
    access.lanes &= ~lanes;
  }
}

void Bounds::report_range(Address address, std::uint64_t size, AccessKind kind, HostSite site) {
  const Kind found =
      allocations_.freed_at(address) != nullptr ? Kind::use_after_free : Kind::out_of_bounds;
  if (!reporter_.wants(found)) return;
  reporter_.report({found, {site, true}}, {}, [&] {
    return describe_stray(
        reporter_.host_site(fmt::format("an API call's {}-byte {}", size, name_of(kind)), site),
        Space::global, {allocations_.nearest_global(address), address, size});
  });
}

void Bounds::report_fault(const Fault& fault, const Grid& grid, const Block& block) {
  const Kind kind =
      fault.kind == Fault::Kind::misaligned_address ? Kind::misaligned : Kind::out_of_bounds;
  const Warp& warp = block.warps[fault.warp.warp];
  const std::uint32_t site = sites_.id_of(grid, call_stack(warp, fault.lane, fault.instruction));
  const bool was_announced = stray_work_ == grid.id && strays_ > kMostStrays;
  const bool is_freed = allocations_.freed_at(fault.address) != nullptr;
  if (!reporter_.wants(kind) || was_announced || is_freed) return;
  reporter_.report({kind, {site}}, {fault.warp, fault.lane}, [&] {
    const Dim3 thread = grid.launch().block.index_at(warp.index * kWarpSize + fault.lane);
    Finding finding{.message = fault.reason,
                    .sites = {reporter_.device_site("faulting access", site, block.index, thread)},
                    .fix = "Check how the address is computed."};
    if (!is_repeatable(fault.address))
      describe_wild(finding, "access", Space::global, fault.address);
    return finding;
  });
}

}  // namespace warpstep::checks

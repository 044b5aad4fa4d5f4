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

std::string describe_overrun(const MemoryPlace& where) {
  const Object& object = *where.object;
  if (where.address < object.address) {
    return fmt::format("starts {} before {}", counted(object.address - where.address, "byte"),
                       describe(object));
  }
  return fmt::format("ends {} past {}",
                     counted(where.address + where.size - object.address - object.size, "byte"),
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

void Bounds::CachedObject::frame(const Object& target) {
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
  CachedObject& cached = cached_objects_[site];
  while (left != 0) {
    LaneMask inside = 0;
    LaneMask misaligned = 0;
    std::uint64_t offset_bits = 0;
    for (const unsigned lane : EachLane{left}) {
      const Address address = access.address(lane);
      if (!cached.holds(address)) continue;
      inside |= lane_bit(lane);
      if ((address & (access.mode.alignment - 1U)) != 0) misaligned |= lane_bit(lane);
      offset_bits |= address - cached.base;
    }
    // Lowest lane first, so that the order of touches does not depend on which object was cached:
    // a batch's checker and the serial one must agree on it.
    if (inside == 0 || (!cached.is_fixed && !has_lane(inside, lowest_lane(left)))) {
      left &= ~move_or_report(cached, warp, access, site, left);
    } else if (misaligned != 0) {
      left &= ~misaligned;
      report_misaligned(cached, warp, access, site, misaligned);
    } else {
      left &= ~inside;
      touch = touch_of(cached, access);
      touch.pattern.lanes = inside;
      touch.pattern.alignment_bits |= static_cast<std::uint32_t>(offset_bits);
      if (cached.mode.space == Space::local) touch.pattern.origin = access.base;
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

void Bounds::aim(CachedObject& cached, const WarpContext& warp, const MemoryAccess& access,
                 std::uint32_t site) {
  cached = {.work = warp.grid->id, .generation = allocations_.generation(), .mode = access.mode};
  // Other agents' addresses are not the operands of the running instruction.
  if (access.mode.agent != Agent::thread || !reporter_.wants(Kind::out_of_bounds)) return;
  const Expectation& expected = expectation(site);
  if (cached.mode.space == Space::local && expected.local) {
    cached.frame(*expected.local);
    cached.is_fixed = true;
  } else if (cached.mode.space == Space::shared && expected.shared != nullptr) {
    const Program& program = *warp.grid->program;
    for (const SharedVariable& shared : program.shared_variables) {
      if (shared.variable == expected.shared) cached.is_fixed = move(cached, warp, shared.address);
    }
  } else if (cached.mode.space == Space::global) {
    Address start = expected.variable;
    const std::vector<std::byte>& arguments = warp.launch().arguments;
    if (expected.argument_offset && *expected.argument_offset + sizeof start <= arguments.size()) {
      std::memcpy(&start, &arguments[*expected.argument_offset], sizeof start);
    }
    // A pointer into the middle of an allocation may have been biased there from another one, and
    // one range of reserved addresses may hold many mappings.
    const bool is_plain = !in_arena(start, kReservationArena) && move(cached, warp, start);
    cached.is_fixed = is_plain && cached.object->address == start &&
                      cached.object->kind != MemoryKind::registered;
  }
}

bool Bounds::move(CachedObject& cached, const WarpContext& warp, Address address) {
  if (cached.mode.space == Space::local) {
    stack_.size = warp.warp->local_stride;
    // A stack that has grown says nothing of the other warps', so it does not stay cached.
    if (stack_.size != warp.grid->program->local_bytes) cached.work = 0;
    cached.frame(stack_);
    return true;
  }
  if (cached.mode.space == Space::global) {
    Region* region = allocations_.global_at(address);
    if (region == nullptr) return false;
    cached.region = region;
    cached.frame(*region->object);
    return true;
  }
  const std::vector<Object>& objects = shared_.objects(*warp.grid);
  const auto found = std::find_if(objects.begin(), objects.end(), [&](const Object& object) {
    return object.address == address || object.holds(address, 1);
  });
  if (found == objects.end()) return false;
  cached.shared_index = static_cast<std::uint32_t>(found - objects.begin());
  cached.frame(*found);
  return true;
}

const Object* Bounds::meant_object(const CachedObject& cached, const WarpContext& warp,
                                   Address address) {
  if (cached.is_fixed || cached.mode.space == Space::local) return cached.object;
  if (cached.mode.space == Space::global) return allocations_.nearest_global(address);
  const Object* below = nullptr;
  for (const Object& object : shared_.objects(*warp.grid)) {
    if (below == nullptr || object.address <= address) below = &object;
  }
  return below;
}

LaneMask Bounds::move_or_report(CachedObject& cached, const WarpContext& warp, MemoryAccess& access,
                                std::uint32_t site, LaneMask lanes) {
  const unsigned lane = lowest_lane(lanes);
  const Address address = access.address(lane);
  const auto lies_inside = [&](Address at) {
    const bool may_move = !cached.is_fixed || cached.object->holds(at, cached.mode.size);
    return may_move && move(cached, warp, at) && cached.object->holds(at, cached.mode.size);
  };
  if (lies_inside(address)) return 0;
  LaneMask strays = lane_bit(lane);
  for (const unsigned other : EachLane{lanes & ~strays}) {
    if (!lies_inside(access.address(other))) strays |= lane_bit(other);
  }
  // Neighbouring mappings of one reserved range may share an access.
  if (in_arena(address, kReservationArena) && allocations_.global_at(address) != nullptr &&
      allocations_.global_at(address + cached.mode.size - 1) != nullptr) {
    return lane_bit(lane);
  }

  const bool is_freed = cached.mode.space == Space::global && !cached.is_fixed &&
                        allocations_.freed_at(address) != nullptr;
  const Kind kind = is_freed ? Kind::use_after_free : Kind::out_of_bounds;
  const auto describe_it = [&] {
    const MemoryPlace where{meant_object(cached, warp, address), address, cached.mode.size,
                            &warp.launch()};
    return describe_stray(reporter_.device_site(describe(access.mode), site, warp.block->index,
                                                warp.thread_index(lane)),
                          cached.mode.space, where);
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

Finding Bounds::describe_stray(Site site, Space space, const MemoryPlace& where) const {
  const FreedObject* freed =
      space == Space::global ? allocations_.freed_at(where.address) : nullptr;
  if (freed != nullptr && where.object == &freed->object) {
    return describe_freed_use(std::move(site), where, *freed, reporter_);
  }
  const std::string what = site.role;
  Finding finding{.sites = {std::move(site)}};
  if (where.object == nullptr) {
    describe_wild(finding, what, space, where.address);
    return finding;
  }
  where.annotate(finding, reporter_);
  finding.fix = "Compare the index with the length first, or make the array larger.";
  if (where.launch == nullptr) {
    finding.variable = where.object->name;
    finding.fix = "Check the call's size and offset against the size of the allocation.";
  }
  finding.message = fmt::format("{}{}{} {}", what, finding.variable.empty() ? "" : " of ",
                                finding.variable, describe_overrun(where));
  return finding;
}

void Bounds::report_misaligned(const CachedObject& cached, const WarpContext& warp,
                               MemoryAccess& access, std::uint32_t site, LaneMask lanes) {
  const unsigned alignment = access.mode.alignment;
  const unsigned lane = lowest_lane(lanes);
  const auto describe_it = [&] {
    const Address address = access.address(lane);
    Finding finding{.message = fmt::format("{} at byte {} of {} is not aligned to {} bytes",
                                           describe(access.mode), address - cached.object->address,
                                           describe(*cached.object), alignment),
                    .sites = {reporter_.device_site(describe(access.mode), warp, lane)},
                    .fix = "Pad or align the data, or access it in smaller pieces."};
    MemoryPlace{cached.object, address, cached.mode.size, &warp.launch()}.annotate(finding,
                                                                                   reporter_);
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

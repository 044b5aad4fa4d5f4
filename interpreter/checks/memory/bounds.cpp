#include "interpreter/checks/memory/bounds.hpp"

#include <fmt/core.h>

#include <utility>

#include "interpreter/access/general.hpp"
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
  if (object.holds(where.address, where.size)) {
    return fmt::format("lies in a pool of {}, but in none of its buffers",
                       counted(object.size, "byte"));
  }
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

void renew(Allocations& allocations, const WarpContext& warp, Address address, std::uint64_t size,
           WorkId at_least = 0) {
  const WorkId work = std::max(warp.grid->id, at_least);
  if (!allocations.pools().has_renewals(address, size, work)) return;
  require_direct_memory(warp);
  allocations.renew(address, size, work);
}

}  // namespace

void Bounds::CachedObject::frame(const Object& target, Address first, Address end, Address origin) {
  object = &target;
  base = first;
  skip = first - origin;
  last = end - first - mode.size;
  is_empty = end - first < mode.size;
  is_plain = !is_empty && mode.alignment <= mode.size &&
             ((base | skip | mode.size) & (mode.size - 1U)) == 0;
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
      offset_bits |= address - cached.base + cached.skip;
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
      touch.pattern.origin += cached.skip;
      return true;
    }
  }
  return false;
}

Bounds::Expectation& Bounds::expectation(std::uint32_t site) {
  const auto [entry, is_new] = expectations_.try_emplace(site);
  Expectation& expected = entry->second;
  if (!is_new) return expected;
  expected.own_load = sites_.pointer_load(site);
  const std::optional<Provenance> provenance = sites_.provenance(site);
  if (!provenance) return expected;

  const FunctionInfo& function = *provenance->function;
  const auto [kind, symbol, offset, statement] = provenance->lineage;
  if (kind == Lineage::Kind::loaded) {
    expected.from_load = provenance->load;
    expected.load_offset = offset;
  } else if (kind == Lineage::Kind::allocated) {
    if (provenance->calls_out)
      expected.stacked = {statement, *provenance->calls_out, std::nullopt, offset != 0};
  } else if (kind == Lineage::Kind::parameter) {
    if (function.definition.function().is_kernel) {
      expected.argument_offset = function.parameters[symbol.index].offset + offset;
    } else {
      expected.passed_in = {&function, provenance->lineage};
    }
  } else if (symbol.kind == ptx::Symbol::Kind::module_variable) {
    const VariableRef variable = function.definition.unit->variables[symbol.index];
    expected.variable = variable.address();
    if (variable.variable().space == Space::shared) expected.shared = &variable.variable();
  } else if (symbol.kind == ptx::Symbol::Kind::body_variable) {
    const ptx::Variable& variable = function.body->variables[symbol.index];
    if (variable.space == Space::shared) expected.shared = &variable;
    if (variable.space == Space::local) expected.local = local_object(*provenance);
    if (variable.space == Space::local && !expected.local && provenance->calls_out) {
      expected.stacked = {&function, *provenance->calls_out, object_in_frame(*provenance)};
    }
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
  Expectation& expected = expectation(site);
  if (expected.own_load != 0 || (expected.from_load != 0 && cached.mode.space == Space::global) ||
      (expected.stacked && cached.mode.space == Space::local) || expected.passed_in) {
    cached.loaded = &expected;
  }
  if (cached.mode.space == Space::local && expected.local) {
    const Object& local = *expected.local;
    cached.frame(local, local.address, local.address + local.size, 0);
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
    anchor(cached, warp, start);
  }
}

void Bounds::anchor(CachedObject& cached, const WarpContext& warp, Address pointer) {
  // A pointer into the middle of an allocation may have been biased there from another one.
  cached.is_fixed = false;
  if (!move_in_global(cached, warp, pointer) || cached.object->address != pointer) return;
  const Object& object = *cached.object;
  const Object& allocation = *cached.region->object;
  if (cached.work == 0 || !allocation.holds(pointer, object.size)) return;
  if (!object.is_pooled) {
    // One range of reserved addresses may hold many mappings.
    cached.is_fixed =
        !in_arena(pointer, kReservationArena) && object.kind != MemoryKind::registered;
    return;
  }
  cached.is_fixed = true;
  // A pool may leave no gap, and then this is also the end of the buffer before.
  const Pools::Part* before = allocations_.pools().at(pointer - 1, warp.grid->id).part;
  if (before == nullptr || before->is_heap || !allocation.holds(pointer - 1, 1)) return;
  const Address first = std::max(before->object.address, allocation.address);
  renew(allocations_, warp, first, pointer - first);
  cached.frame(object, first, pointer + object.size, allocation.address);
}

bool Bounds::move_in_global(CachedObject& cached, const WarpContext& warp, Address address) {
  Region* region = allocations_.global_at(address);
  if (region == nullptr) return false;
  const Object& allocation = *region->object;
  const Object* object = &allocation;
  if (const Pools& pools = allocations_.pools(); !pools.empty()) {
    const Pools::View view = pools.at(address, warp.grid->id);
    const Pools::Part* buffer = view.part;
    if (buffer != nullptr && buffer->is_heap) {
      // A kernel that can poll may be handed buffers while it runs.
      if (view.future == nullptr || !warp.grid->program->has(Sync::strong_access)) return false;
      buffer = view.future;
    }
    if (buffer != nullptr) object = &buffer->object;
    // Not all of it may be touched, so it does not stay cached.
    if (pools.is_divided(*object, buffer, warp.grid->id)) cached.work = 0;
    if (buffer != nullptr) {
      renew(allocations_, warp, object->address, object->size,
            buffer == view.future ? buffer->from : 0);
    }
  }
  cached.region = region;
  cached.is_host_visible = allocation.is_host_visible();
  cached.frame(*object, std::max(object->address, allocation.address),
               std::min(object->address + object->size, allocation.address + allocation.size),
               allocation.address);
  return true;
}

void Bounds::on_argument_load(const WarpContext& warp, const MemoryAccess& access) {
  if (access.mode.size < sizeof(Address) || !reporter_.wants(Kind::out_of_bounds)) return;
  const std::uint32_t load = expectation(sites_.id_at(warp)).own_load;
  if (load != 0) pointers_.record(warp, access, load);
}

void Bounds::follow_lanes(const CachedObject& cached, const WarpContext& warp, MemoryAccess& access,
                          std::uint32_t site) {
  const std::optional<Stacked>& stacked = cached.loaded->stacked;
  if (stacked && cached.mode.space == Space::local) follow_stack(*stacked, warp, access, site);
  if (cached.loaded->passed_in) follow_callers(warp, access, site);
  follow_loaded_pointers(cached, warp, access, site);
}

std::uint32_t Bounds::site_with_caller(const Grid& grid, std::uint32_t site,
                                       const Instruction* call, std::size_t least_calls) {
  std::uint32_t& known = expectation(site).with_caller[call];
  if (known != 0) return known;
  std::vector<const Instruction*> stack = sites_[site].stack;
  stack.push_back(call);
  known = sites_.id_of(grid, stack);
  const auto& passed_in = expectation(known).passed_in;
  for (stack.pop_back(); passed_in && stack.size() >= least_calls; stack.pop_back()) {
    const std::uint32_t shorter = sites_.id_of(grid, stack);
    if (expectation(shorter).passed_in == passed_in) return known = shorter;
  }
  return known;
}

void Bounds::follow_callers(const WarpContext& warp, MemoryAccess& access, std::uint32_t site) {
  if (access.lanes == 0) return;
  const std::vector<const Instruction*> stack =
      call_stack(*warp.warp, lowest_lane(access.lanes), warp.current);
  const std::size_t least_calls = sites_[site].stack.size();
  std::uint32_t whole = site;
  std::size_t calls = least_calls;
  while (calls < stack.size() && expectation(whole).passed_in) {
    const Instruction* call = stack[calls++];
    const std::uint32_t next = site_with_caller(*warp.grid, whole, call, least_calls);
    while (next == whole && calls < stack.size() && stack[calls] == call) ++calls;
    whole = next;
  }
  std::optional<Stacked> stacked = expectation(whole).stacked;
  if (stacked && access.mode.space == Space::local) {
    stacked->calls_out += static_cast<unsigned>(calls - sites_[whole].stack.size());
    return follow_stack(*stacked, warp, access, site);
  }
  CachedObject meant;
  aim(meant, warp, access, whole);
  LaneMask strays = 0;
  for (const unsigned lane : EachLane{meant.is_fixed ? access.lanes : 0}) {
    if (!meant.holds(access.address(lane))) strays |= lane_bit(lane);
  }
  if (strays != 0) report_strays(meant, warp, access, site, strays);
}

void Bounds::follow_stack(const Stacked& stacked, const WarpContext& warp, MemoryAccess& access,
                          std::uint32_t site) {
  const Lanes<StackFrames::Room>* rooms = frames_.find(warp, stacked.owner, stacked.calls_out);
  const auto bounds_for = [&](unsigned lane) {
    const auto [latest, end, earliest] = (*rooms)[lane];
    const std::uint32_t begin = stacked.may_be_earlier ? earliest : latest;
    if (!stacked.variable) return std::pair<Address, std::uint64_t>(begin, end - begin);
    return std::pair(begin + stacked.variable->address, stacked.variable->size);
  };
  LaneMask strays = 0;
  for (const unsigned lane : EachLane{rooms != nullptr ? access.lanes : 0}) {
    const auto [start, size] = bounds_for(lane);
    const std::uint64_t offset = access.address(lane) - start;
    if (offset > size || access.mode.size > size - offset) strays |= lane_bit(lane);
  }
  if (strays == 0) return;
  Object meant = stacked.variable.value_or(Object{Space::local});
  std::tie(meant.address, meant.size) = bounds_for(lowest_lane(strays));
  report_strays({.object = &meant, .mode = access.mode}, warp, access, site, strays);
}

void Bounds::follow_loaded_pointers(const CachedObject& cached, const WarpContext& warp,
                                    MemoryAccess& access, std::uint32_t site) {
  Expectation& expected = *cached.loaded;
  const Lanes<Address>* pointers =
      cached.mode.space == Space::global && expected.from_load != 0
          ? pointers_.find(warp, expected.from_load, expected.load_offset)
          : nullptr;
  if (expected.own_load != 0) pointers_.record(warp, access, expected.own_load);
  for (LaneMask left = pointers != nullptr ? access.lanes : 0; left != 0; left &= left - 1) {
    const unsigned lane = lowest_lane(left);
    const Address pointer = (*pointers)[lane];
    if (pointer == 0 || (cached.holds(pointer) && cached.holds(access.address(lane)))) continue;
    CachedObject meant{.work = warp.grid->id, .mode = cached.mode};
    anchor(meant, warp, pointer);
    LaneMask strays = 0;
    for (const unsigned other : EachLane{left}) {
      if ((*pointers)[other] != pointer) continue;
      if (meant.is_fixed && !meant.holds(access.address(other))) strays |= lane_bit(other);
      if (other != lane) left &= ~lane_bit(other);
    }
    if (strays == 0) continue;
    if (!expected.uses_latest_load) expected.uses_latest_load = sites_.uses_latest_load(site);
    if (!*expected.uses_latest_load) return;
    report_strays(meant, warp, access, site, strays);
  }
}

bool Bounds::move(CachedObject& cached, const WarpContext& warp, Address address) {
  if (cached.mode.space == Space::local) {
    stack_.size = warp.warp->local_stride;
    // A stack that has grown says nothing of the other warps', so it does not stay cached.
    if (stack_.size != warp.grid->program->local_bytes) cached.work = 0;
    cached.frame(stack_, 0, stack_.size, 0);
    return true;
  }
  if (cached.mode.space == Space::global) return move_in_global(cached, warp, address);
  const std::vector<Object>& objects = shared_.objects(*warp.grid);
  const auto found = std::find_if(objects.begin(), objects.end(), [&](const Object& object) {
    return object.address == address || object.holds(address, 1);
  });
  if (found == objects.end()) return false;
  cached.shared_index = static_cast<std::uint32_t>(found - objects.begin());
  cached.frame(*found, found->address, found->address + found->size, found->address);
  return true;
}

const Object* Bounds::meant_object(const CachedObject& cached, const WarpContext& warp,
                                   Address address) {
  if (cached.is_fixed || cached.mode.space == Space::local) return cached.object;
  if (cached.mode.space == Space::global)
    return allocations_.nearest_global(address, warp.grid->id);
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
    return (cached.is_fixed || move(cached, warp, at)) && cached.holds(at);
  };
  if (lies_inside(address)) return 0;
  // Neighbouring mappings of one reserved range may share an access.
  if (in_arena(address, kReservationArena) && !cached.is_fixed) {
    const Region* first = allocations_.global_at(address);
    const Region* last = allocations_.global_at(address + cached.mode.size - 1);
    if (first != nullptr && last != nullptr && first != last) return lane_bit(lane);
  }
  LaneMask strays = lane_bit(lane);
  for (const unsigned other : EachLane{lanes & ~strays}) {
    if (!lies_inside(access.address(other))) strays |= lane_bit(other);
  }
  report_strays(cached, warp, access, site, strays);
  return strays;
}

void Bounds::report_strays(const CachedObject& cached, const WarpContext& warp,
                           MemoryAccess& access, std::uint32_t site, LaneMask strays) {
  const unsigned lane = lowest_lane(strays);
  const Address address = access.address(lane);
  const bool is_freed = cached.mode.space == Space::global && !cached.is_fixed &&
                        allocations_.freed_at(address, warp.grid->id) != nullptr;
  const Kind kind = is_freed ? Kind::use_after_free : Kind::out_of_bounds;
  const auto describe_it = [&] {
    const MemoryPlace where{meant_object(cached, warp, address), address, cached.mode.size,
                            &warp.launch()};
    return describe_stray(reporter_.device_site(describe(access.mode), site, warp.block->index,
                                                warp.thread_index(lane)),
                          cached.mode.space, where, warp.grid->id);
  };
  if (reporter_.wants(kind) && reporter_.report({kind, {site}}, {warp.ref(), lane}, describe_it) &&
      may_go_on(warp)) {
    access.withhold(strays);
  }
}

bool Bounds::may_go_on(const WarpContext& warp) {
  if (std::exchange(stray_work_, warp.grid->id) != warp.grid->id) strays_ = 0;
  return ++strays_ <= kMostStrays;
}

Finding Bounds::describe_stray(Site site, Space space, const MemoryPlace& where,
                               WorkId work) const {
  const FreedObject* freed =
      space == Space::global ? allocations_.freed_at(where.address, work) : nullptr;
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
    access.withhold(lanes);
  }
}

void Bounds::report_range(Address address, std::uint64_t size, AccessKind kind, HostSite site) {
  const Kind found =
      allocations_.freed_at(address) != nullptr ? Kind::use_after_free : Kind::out_of_bounds;
  if (!reporter_.wants(found)) return;
  reporter_.report({found, {site, true}}, {}, [&] {
    return describe_stray(
        reporter_.host_site(fmt::format("an API call's {}-byte {}", size, name_of(kind)), site),
        Space::global, {allocations_.nearest_global(address), address, size}, 0);
  });
}

void Bounds::check_transfer(WorkId work, Address address, std::uint64_t size, AccessKind kind,
                            HostSite site) {
  allocations_.renew(address, size, work);
  const Pools::View view = allocations_.pools().at(address, work);
  if (view.part == nullptr || (!view.part->is_heap && view.part->object.holds(address, size)))
    return;
  const Kind found = view.freed != nullptr ? Kind::use_after_free : Kind::out_of_bounds;
  if (!reporter_.wants(found)) return;
  reporter_.report({found, {site, true}}, {}, [&] {
    return describe_stray(
        reporter_.host_site(fmt::format("{} by a copy or fill", name_of(kind)), site),
        Space::global, {allocations_.nearest_global(address, work), address, size}, work);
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

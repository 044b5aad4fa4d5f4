#include "interpreter/checks/races/transfers.hpp"

#include "interpreter/checks/uninitialized/host_copies.hpp"
#include "interpreter/checks/uninitialized/stand_ins.hpp"
#include "interpreter/device/transfers.hpp"

namespace warpstep::checks {
namespace {

bool is_dense(const Endpoint& endpoint, const Extent& extent) {
  return (extent.height == 1 || endpoint.row_pitch == extent.width) &&
         (extent.depth == 1 || endpoint.slice_pitch == extent.width * extent.height);
}

}  // namespace

void Transfers::begin(const WorkInfo& info, const Work& work) {
  if (const auto* copy = std::get_if<Copy>(&work.action)) {
    transfer(info, copy->to, &copy->from, copy->extent);
  } else if (const auto* fill = std::get_if<Fill>(&work.action)) {
    if (fill->pattern_size == 0) return spoil(info, fill->to, fill->extent.width);
    transfer(info, fill->to, nullptr, fill->extent);
  } else if (const auto* exchanged = std::get_if<Exchange>(&work.action)) {
    exchange(info, *exchanged);
  } else if (const auto* freed = std::get_if<Free>(&work.action)) {
    free(info, freed->address);
  }
}

Transfers::Piece Transfers::piece_at(const Endpoint& endpoint, std::uint64_t skip,
                                     std::uint64_t length, const WorkInfo& info, AccessKind kind) {
  if (endpoint.host != nullptr) return {.length = length};
  const Address address = endpoint.address + skip;
  Region* region = allocations_.global_at(address);
  if (region == nullptr) {
    lifetimes_.report_late_transfer(address, kind, info.site);
    return {.length = length};
  }
  const std::uint64_t offset = address - region->object->address;
  length = std::min(length, region->object->size - offset);
  bounds_.check_transfer(info.id, address, length, kind, info.site);
  if (kind == AccessKind::load) {
    region->catch_up(offset, length);
    region->release_withheld(offset, length);
  }
  return {region, offset, length};
}

void Transfers::transfer(const WorkInfo& info, const Endpoint& to, const Endpoint* from,
                         Extent extent) {
  if (is_dense(to, extent) && (from == nullptr || is_dense(*from, extent))) {
    extent = {extent.width * extent.height * extent.depth};
  }
  for (std::uint64_t row = 0; row < extent.height * extent.depth; ++row) {
    for (std::uint64_t done = 0; done < extent.width;) {
      const Piece target = piece_at(to, row_offset(to, extent, row) + done, extent.width - done,
                                    info, AccessKind::store);
      const std::uint64_t skip = from != nullptr ? row_offset(*from, extent, row) + done : 0;
      const Piece source = from != nullptr
                               ? piece_at(*from, skip, target.length, info, AccessKind::load)
                               : Piece{.length = target.length};
      const std::uint64_t length = source.length;
      const std::byte* data =
          from != nullptr && from->host != nullptr ? from->host + skip : nullptr;
      if (source.region != nullptr) {
        races_.on_transfer(info, AccessKind::load, *source.region, source.offset, length, nullptr);
        data = source.region->bytes + source.offset;
        if (to.host != nullptr ||
            (target.region != nullptr && target.region->object->is_in_host())) {
          check_copy_to_host(*source.region, source.offset, length, info.site, reporter_);
        }
      }
      done += length;
      if (target.region == nullptr) continue;
      races_.on_transfer(info, AccessKind::store, *target.region, target.offset, length, data);
      DefinedBytes& defined = target.region->defined;
      if (source.region != nullptr && target.region->sees_all_writes) {
        defined.copy(target.offset, source.region->defined, source.offset, length);
      } else {
        defined.define(target.offset, length);
      }
    }
  }
}

void Transfers::spoil(const WorkInfo& info, const Endpoint& to, std::uint64_t size) {
  for (std::uint64_t done = 0; done < size;) {
    const auto [region, offset, length] = piece_at(to, done, size - done, info, AccessKind::store);
    done += length;
    if (region == nullptr) continue;
    races_.on_transfer(info, AccessKind::store, *region, offset, length, nullptr);
    if (region->sees_all_writes) region->defined.undefine(offset, length);
  }
}

void Transfers::exchange(const WorkInfo& info, const Exchange& exchange) {
  const AccessKind kind = exchange.is_store ? AccessKind::store : AccessKind::load;
  auto& [bytes, unwritten] = *exchange.parcel;
  if (!exchange.is_store) unwritten.clear();
  UnwrittenRuns runs(unwritten);
  std::uint64_t packed = 0;
  for (const auto [start, size] : exchange.runs) {
    for (std::uint64_t done = 0; done < size;) {
      const auto [region, offset, length] = piece_at({start}, done, size - done, info, kind);
      if (region != nullptr) {
        races_.on_transfer(info, kind, *region, offset, length,
                           exchange.is_store ? &bytes[packed] : nullptr);
        if (exchange.is_store) {
          runs.store(packed, *region, offset, length);
        } else if (reporter_.wants(Kind::uninitialized)) {
          runs.fetch(packed, *region, offset, length);
        }
      }
      done += length;
      packed += length;
    }
  }
}

void Transfers::free(const WorkInfo& info, Address address) {
  Region* region = allocations_.global_at(address);
  const Access* use = region != nullptr ? races_.unordered_use(*region, info) : nullptr;
  if (use == nullptr || !reporter_.wants(Kind::use_after_free)) return;
  lifetimes_.report_early_free(*region->object, info.site, RaceReports::site_ref_of(*use),
                               races_.reports().site_of(*use, std::nullopt, "unordered "));
}

}  // namespace warpstep::checks

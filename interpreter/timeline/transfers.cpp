#include "interpreter/timeline/transfers.hpp"

#include "interpreter/device/transfers.hpp"

namespace warpstep::timeline {
namespace {

std::uint64_t span_of(const Endpoint& side, const Extent& extent) {
  if (extent.bytes() == 0) return 0;
  return (extent.depth - 1) * side.slice_pitch + (extent.height - 1) * side.row_pitch +
         extent.width;
}

template <class SomeCopy>
auto* host_side(SomeCopy& copy) {
  return copy.from.host != nullptr ? &copy.from : copy.to.host != nullptr ? &copy.to : nullptr;
}

/// Those in device memory that the work reads, or else writes.
template <class Visit>
void each_box(const Work& work, AccessKind kind, Visit visit) {
  const bool writes = kind != AccessKind::load;
  if (const auto* copy = std::get_if<Copy>(&work.action)) {
    const Endpoint& side = writes ? copy->to : copy->from;
    if (side.host == nullptr) visit(side, copy->extent);
  }
  const auto* fill = std::get_if<Fill>(&work.action);
  if (fill != nullptr && writes && fill->to.host == nullptr) visit(fill->to, fill->extent);
  const auto* exchange = std::get_if<Exchange>(&work.action);
  if (exchange != nullptr && exchange->is_store == writes) {
    for (const auto [start, size] : exchange->runs) visit(Endpoint{.address = start}, Extent{size});
  }
}

}  // namespace

std::byte* no_buffer() {
  static std::byte nothing{};
  return &nothing;
}

std::vector<Range> ranges_of(const Work& work, AccessKind kind) {
  std::vector<Range> ranges;
  each_box(work, kind, [&](const Endpoint& side, const Extent& extent) {
    ranges.push_back(Range::of(side.address, span_of(side, extent)));
  });
  return ranges;
}

std::vector<Range> parts_touched(const Work& work, AccessKind kind, Range range) {
  std::vector<Range> parts;
  each_box(work, kind, [&](const Endpoint& side, const Extent& extent) {
    if (!range.overlaps(Range::of(side.address, span_of(side, extent)))) return;
    for (std::uint64_t row = 0; row < extent.height * extent.depth; ++row) {
      const Address start = side.address + row_offset(side, extent, row);
      const Range part = range.within(Range::of(start, extent.width));
      if (!part.is_empty()) parts.push_back(part);
    }
  });
  return parts;
}

std::uint64_t buffer_size(const Work& work) {
  if (const auto* copy = std::get_if<Copy>(&work.action)) {
    const Endpoint* side = host_side(*copy);
    return side != nullptr ? span_of(*side, copy->extent) : 0;
  }
  std::uint64_t size = 0;
  if (const auto* exchange = std::get_if<Exchange>(&work.action)) {
    for (const Exchange::Run& run : exchange->runs) size += run.size;
  }
  return size;
}

bool is_download(const Work& work) {
  const auto* copy = std::get_if<Copy>(&work.action);
  const auto* exchange = std::get_if<Exchange>(&work.action);
  return (copy != nullptr && copy->to.host != nullptr) ||
         (exchange != nullptr && !exchange->is_store);
}

std::span<const std::byte> upload_of(const Work& work) {
  if (is_download(work)) return {};
  if (const auto* copy = std::get_if<Copy>(&work.action)) {
    return {copy->from.host, buffer_size(work)};
  }
  const auto* exchange = std::get_if<Exchange>(&work.action);
  return exchange != nullptr ? std::span(exchange->parcel->bytes) : std::span<std::byte>{};
}

std::shared_ptr<const Work> bare(std::shared_ptr<const Work> work) {
  if (buffer_size(*work) == 0) return work;
  const auto stripped = std::make_shared<Work>(*work);
  if (auto* copy = std::get_if<Copy>(&stripped->action)) {
    host_side(*copy)->host = no_buffer();
    copy->owner.reset();
  } else if (auto* exchange = std::get_if<Exchange>(&stripped->action)) {
    const auto parcel = std::make_shared<Exchange::Parcel>();
    if (exchange->is_store) parcel->unwritten = exchange->parcel->unwritten;
    exchange->parcel = parcel;
  }
  return stripped;
}

Work with_buffer(Work work, const Payload& upload) {
  const std::uint64_t size = buffer_size(work);
  if (size == 0) return work;
  const auto parcel = std::make_shared<Exchange::Parcel>();
  parcel->bytes.resize(std::max(size, upload.size()));
  upload.read(parcel->bytes.data());
  if (auto* copy = std::get_if<Copy>(&work.action)) {
    host_side(*copy)->host = parcel->bytes.data();
    copy->owner = parcel;
  } else if (auto* exchange = std::get_if<Exchange>(&work.action)) {
    parcel->unwritten = exchange->parcel->unwritten;
    exchange->parcel = parcel;
  }
  return work;
}

}  // namespace warpstep::timeline

#include "interpreter/instructions/texture/objects.hpp"

#include <fmt/core.h>

#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/row_operations.hpp"

namespace warpstep::texture {
namespace {

using textures::Descriptor;
using textures::ObjectKind;

/// A kernel may have written over it.
bool is_sound(const textures::Image& image) {
  const auto is_size = [](unsigned n) { return n == 1 || n == 2 || n == 4; };
  return is_size(image.format.channels) && is_size(image.format.channel_bytes) &&
         image.width != 0 && image.levels != 0 &&
         (!image.cubemap || (image.depth >= 6 && image.height == image.width));
}

void read_reference(WarpContext& warp, const Instruction& in) {
  constexpr AccessMode kMode{.agent = Agent::texture, .alignment = 8, .size = 8};
  const LanePointers variables =
      access_lanes(warp, kMode, warp.active, warp.row<Address>(in.slot(1)));
  for (const unsigned lane : EachLane{warp.active}) {
    std::memcpy(warp.row<Address>(in.slot(0)) + lane, variables[lane], sizeof(Address));
  }
}

void append_axes(Decoder& decoder, Values& sources, std::span<const ptx::Operand> elements,
                 unsigned axes, ptx::Type type) {
  if (elements.size() < axes) decoder.reject("a vector has too few coordinates");
  for (unsigned axis = 0; axis < 3; ++axis) {
    sources.push_back(axis < axes ? decoder.source(elements[axis], type)
                                  : decoder.constant(0, Width::word));
  }
}

std::span<const ptx::Operand> elements_of(const ptx::Operand& operand) {
  return operand.kind == ptx::Operand::Kind::vector ? std::span(operand.elements)
                                                    : std::span(&operand, 1);
}

}  // namespace

ObjectUse find_object(WarpContext& warp, const Instruction& in, LaneMask lanes, ObjectKind kind) {
  const auto* objects = warp.row<Address>(in.info->sources().front().slot);
  const unsigned first = lowest_lane(lanes);
  const Address object = objects[first];
  ObjectUse use;
  use.lanes = lanes;
  for (const unsigned lane : EachLane{is_uniform(objects) ? 0 : lanes}) {
    if (objects[lane] != object) use.lanes &= ~lane_bit(lane);
  }

  const Allocation* allocation = warp.environment->memory->find(object);
  const bool exists = allocation != nullptr && allocation->holds(object, sizeof(Descriptor));
  if (exists) {
    constexpr AccessMode kMode{
        .space = ptx::Space::global, .agent = Agent::texture, .size = sizeof(Descriptor)};
    std::memcpy(&use.descriptor, access_lane(warp, kMode, first, object), sizeof(Descriptor));
  }
  if (!exists || use.descriptor.kind != kind || !is_sound(use.descriptor.image)) {
    warp.fault(Fault::Kind::illegal_address, first,
               fmt::format("{:#x} is not a {} object, or has been destroyed", object,
                           kind == ObjectKind::texture ? "texture" : "surface"),
               object);
  }
  return use;
}

Geometry take_geometry(Decoder& decoder) {
  const auto geometry = decoder.take<Geometry>({{"1d", {1, false}},
                                                {"2d", {2, false}},
                                                {"3d", {3, false}},
                                                {"a1d", {1, true}},
                                                {"a2d", {2, true}},
                                                {"cube", {3, false}},
                                                {"acube", {3, true}}});
  if (!geometry) decoder.reject("its geometry is missing, or multisampled, which CUDA cannot make");
  return *geometry;
}

Value object_source(Decoder& decoder, const ptx::Operand& operand) {
  if (operand.kind != ptx::Operand::Kind::address || operand.elements.empty()) {
    decoder.reject("its texture or surface must be in brackets");
  }
  if (operand.elements.front().kind != ptx::Operand::Kind::symbol) {
    return decoder.source(operand.elements.front(), ptx::Type::u64);
  }
  const Value variable = decoder.address(operand, ptx::Space::generic);
  const Value object = decoder.temporary(Width::wide);
  decoder.emit(straight<read_reference>,
               Effects::query(UndefinedBits::transferred).touching(MemoryUse::load).with_roles(1),
               {object}, {variable});
  return object;
}

Values place_sources(Decoder& decoder, const ptx::Operand& operand, Geometry geometry,
                     ptx::Type type) {
  Values sources = {object_source(decoder, operand)};
  if (operand.elements.size() != 2)
    decoder.reject("it needs [object, {coordinates}]; separate samplers are OpenCL's");
  const std::span<const ptx::Operand> place = elements_of(operand.elements[1]);
  if (place.empty()) decoder.reject("it has no coordinates");
  sources.push_back(geometry.layered ? decoder.source(place.front(), ptx::Type::u32)
                                     : decoder.constant(0, Width::word));
  append_axes(decoder, sources, place.subspan(geometry.layered ? 1 : 0), geometry.axes, type);
  return sources;
}

void append_vector(Decoder& decoder, Values& sources, const ptx::Operand& vector, unsigned axes,
                   ptx::Type type) {
  append_axes(decoder, sources, elements_of(vector), axes, type);
}

}  // namespace warpstep::texture

// txq, suq and istypep.
#include "interpreter/instructions/texture/objects.hpp"

namespace warpstep::texture {
namespace {

using textures::ObjectKind;

struct Query {
  ObjectKind kind = ObjectKind::texture;
  unsigned axis = 0;
};

/// A texture's layers count as the dimension after its last.
std::uint32_t texture_extent(const textures::Image& whole, unsigned axis, std::uint32_t level) {
  if (level >= whole.levels) return 0;
  const textures::Image image = whole.level(level);
  const std::uint32_t layers = image.layered ? image.depth / (image.cubemap ? 6 : 1) : 0;
  if (axis == 0) return image.width;
  if (image.height == 0) return axis == 1 ? std::max(layers, 1U) : 0;
  if (axis == 1) return image.height;
  return image.layered || image.cubemap ? layers : image.depth;
}

void measure(WarpContext& warp, const Instruction& in) {
  const auto query = in.mode<Query>();
  Lanes<std::uint32_t> extents{};
  for (LaneMask rest = warp.active; rest != 0;) {
    const ObjectUse use = find_object(warp, in, rest, query.kind);
    rest &= ~use.lanes;
    const textures::Image& image = use.descriptor.image;
    for (const unsigned lane : EachLane{use.lanes}) {
      extents[lane] =
          query.kind == ObjectKind::texture
              ? texture_extent(image, query.axis, warp.row<std::uint32_t>(in.slot(2))[lane])
              : std::array{image.width, image.height, image.depth}[query.axis];
    }
  }
  for (const unsigned lane : EachLane{warp.active}) warp.set(in, 0, lane, extents[lane]);
}

template <ObjectKind Kind>
void decode_query(Decoder& decoder) {
  const bool has_level = Kind == ObjectKind::texture && decoder.take("level");
  const auto axis = decoder.take<unsigned>({{"width", 0}, {"height", 1}, {"depth", 2}});
  if (!axis) decoder.reject("of an object, CUDA can tell only .width, .height and .depth");
  decoder.take_type({ptx::Type::b32});
  decoder.expect_operands(has_level ? 3 : 2);
  Values sources = {
      object_source(decoder, decoder.operand(1)),
      has_level ? decoder.source(2, ptx::Type::u32) : decoder.constant(0, Width::word)};
  decoder
      .emit(straight<measure>,
            Effects::query(UndefinedBits::spread).touching(MemoryUse::load).with_roles(1),
            {decoder.destination(0, ptx::Type::b32)}, std::move(sources))
      .with_mode(Query{Kind, *axis});
}

/// An object is no reference of any kind.
void decode_istypep(Decoder& decoder) {
  decoder.take_type({ptx::Type::texref, ptx::Type::samplerref, ptx::Type::surfref});
  decoder.expect_operands(2);
  decoder.emit_copy(decoder.destination(0, ptx::Type::pred), decoder.constant(0, Width::predicate));
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"txq", decode_query<ObjectKind::texture>, ".width, .height and .depth, of any .level"},
    {"suq", decode_query<ObjectKind::surface>, ".width, .height and .depth"},
    {"istypep", decode_istypep, "always false, as it is of an object on the H100"},
});

}  // namespace

std::span<const InstructionSpec> query_instructions() { return kInstructions; }

}  // namespace warpstep::texture

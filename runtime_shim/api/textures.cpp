// Textures, surfaces and tensor maps.
#include <cstring>

#include "interpreter/textures/tensor_map_encoder.hpp"
#include "runtime_shim/api/arrays.hpp"
#include "runtime_shim/api/attributes.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

using textures::Descriptor;
using textures::Filter;
using textures::ObjectKind;

enum DriverFlags : unsigned {
  kReadAsInteger = 0x01,
  kNormalizedCoordinates = 0x02,
  kSrgb = 0x10,
  kNoTrilinearOptimization = 0x20,
  kSeamlessCubemap = 0x40,
};

/// The program knows it by the device address of its descriptor.
struct ImageObject : Object {
  ~ImageObject() override;

  std::unique_ptr<OwnedMemory> memory;
  ObjectKind kind = ObjectKind::texture;
  abi::Resource<textures::TexelFormat> resource{};
  abi::Texture texture{};
};

auto& image_objects() { return immortal<std::map<Address, ImageObject*>>(); }

ImageObject::~ImageObject() { image_objects().erase(memory->address()); }

ImageObject& image_object(Address handle, ObjectKind kind) {
  const auto found = image_objects().find(handle);
  require(found != image_objects().end() && found->second->kind == kind);
  return *found->second;
}

template <class To, class From>
abi::Resource<To> with_format(const abi::Resource<From>& from, To format) {
  return {static_cast<typename abi::Resource<To>::Kind>(from.kind),
          from.memory,
          format,
          from.width,
          from.height,
          from.pitch};
}

template <class Format>
abi::Resource<textures::TexelFormat> read_resource(const abi::Resource<Format>& given) {
  require(given.kind >= given.kArray && given.kind <= given.kPitched);
  return with_format(
      given, given.kind >= given.kLinear ? texel_format(given.format) : textures::TexelFormat{});
}

textures::Image image_of(const abi::Resource<textures::TexelFormat>& resource) {
  if (resource.kind < resource.kLinear) return object<Array>(pointer_to(resource.memory)).image;
  require(resource.memory % attribute_value(Attribute::texture_alignment) == 0);
  textures::Image image{.format = resource.format, .buffer = resource.kind == resource.kLinear};
  image.width =
      static_cast<std::uint32_t>(resource.width / (image.buffer ? image.format.bytes() : 1));
  if (!image.buffer) {
    require(resource.pitch >= image.row_bytes() && resource.height != 0 &&
            resource.pitch % attribute_value(Attribute::texture_pitch_alignment) == 0);
    image.height = static_cast<std::uint32_t>(resource.height);
    image.pitch = resource.pitch;
  }
  // As on a GPU, it may reach past its allocation until a fetch goes there.
  check_range({resource.memory, 1}, wire::Misuse::Kind::read);
  image.address = resource.memory;
  return image;
}

textures::Sampler sampler_of(const abi::Texture& texture) {
  const abi::Mipmapping& levels = texture.mipmapping;
  textures::Sampler sampler{
      .filter = texture.filter != 0 ? Filter::linear : Filter::point,
      .mipmap_filter = levels.filter != 0 ? Filter::linear : Filter::point,
      .normalized_coordinates = texture.normalized_coordinates != 0,
      .normalized_values = texture.read_mode != 0,
      .srgb = texture.srgb != 0,
      .seamless_cubemap = texture.seamless_cubemap != 0,
      .disable_trilinear_optimization = texture.disable_trilinear_optimization != 0,
      .max_anisotropy = static_cast<std::uint8_t>(std::min(levels.anisotropy, 16U)),
      .level_bias = levels.bias,
      .min_level = levels.least_level,
      .max_level = levels.most_level,
      .border = texture.border};
  for (std::size_t axis = 0; axis < sampler.address_modes.size(); ++axis) {
    require(static_cast<unsigned>(texture.address_modes[axis]) < 4);
    sampler.address_modes[axis] = static_cast<textures::AddressMode>(texture.address_modes[axis]);
  }
  return sampler;
}

bool can_normalize(textures::TexelFormat format) {
  return format.kind != textures::ChannelKind::floating && format.channel_bytes < 4;
}

abi::Texture read_texture(const abi::Texture& texture, const textures::Image& image) {
  const bool is_float = image.format.kind == textures::ChannelKind::floating;
  require(texture.read_mode == 0 || can_normalize(image.format), Status::invalid_norm_setting);
  require(texture.filter == 0 || is_float || texture.read_mode != 0 || image.buffer,
          Status::invalid_filter_setting);
  return texture;
}

abi::Texture read_texture(const abi::DriverTexture& texture, const textures::Image& image) {
  const auto has = [&](unsigned flag) { return (texture.flags & flag) != 0 ? 1 : 0; };
  return {texture.address_modes,
          texture.filter,
          can_normalize(image.format) ? 1 - has(kReadAsInteger) : 0,
          has(kSrgb),
          texture.border,
          has(kNormalizedCoordinates),
          texture.mipmapping,
          has(kNoTrilinearOptimization),
          has(kSeamlessCubemap)};
}

Address create_object(ObjectKind kind, const abi::Resource<textures::TexelFormat>& resource,
                      const abi::Texture& texture) {
  refuse_unsafe_call();
  const Descriptor descriptor{kind, image_of(resource), sampler_of(texture)};
  auto memory = std::make_unique<OwnedMemory>(
      allocate(sizeof descriptor, MemoryKind::internal, Allocation::Owner::object));
  const Address handle = memory->address();
  auto& created = create<ImageObject>(&current_context());
  created.memory = std::move(memory);
  created.kind = kind;
  created.resource = resource;
  created.texture = texture;
  image_objects()[handle] = &created;
  service().tell(wire::Initialize{handle, wire::encode(descriptor)});
  return handle;
}

template <class Format, class Texture>
void create_texture(Address& handle, const abi::Resource<Format>& given, const Texture& texture,
                    const abi::ResourceView* view) {
  current_context();
  if (view != nullptr) unsupported("a texture object with a resource view");
  const auto resource = read_resource(given);
  handle = create_object(ObjectKind::texture, resource, read_texture(texture, image_of(resource)));
}

template <class Format>
void create_surface(Address& handle, const abi::Resource<Format>& given) {
  current_context();
  require(given.kind == given.kArray);
  handle = create_object(ObjectKind::surface, read_resource(given), {});
}

template <ObjectKind kind>
void destroy_object(Address handle) {
  if (handle == 0) return;
  refuse_after_fault();
  refuse_unsafe_call();
  if (!image_objects().contains(handle)) {
    return report_mistake("uses an object that was destroyed, or never created",
                          "Destroy each object once, after its last use.");
  }
  // The call does not wait, so the descriptor stays for the work that is queued.
  ImageObject& doomed = image_object(handle, kind);
  Queue queue(*doomed.context, new_stream_id());
  queue.follow_all();
  issue(queue, FreeOp{handle});
  destroy(doomed);
}

template <ObjectKind kind, class Format>
void get_resource(abi::Resource<Format>& resource, Address handle) {
  const auto& known = image_object(handle, kind).resource;
  Format format{};
  describe(known.format, format);
  resource = with_format(known, format);
}

void get_texture(abi::Texture& texture, Address handle) {
  texture = image_object(handle, ObjectKind::texture).texture;
}

void store(std::byte& map, const std::optional<textures::TensorMap>& encoded) {
  current_context();
  if (!encoded || (encoded->needs_blackwell() && service().gpu().capability < 100)) {
    refuse(Status::invalid_value);
  }
  std::memcpy(&map, &*encoded, sizeof *encoded);
}

void encode_tiled(std::byte& map, unsigned type, unsigned rank, Address address,
                  const std::uint64_t* extents, const std::uint64_t* strides,
                  const std::uint32_t* box, const std::uint32_t* steps, unsigned interleave,
                  unsigned swizzle, unsigned promotion, unsigned fill) {
  store(map, textures::encode_tiled({type, rank, address, extents, strides, steps, interleave,
                                     swizzle, promotion, fill},
                                    box));
}

void encode_im2col(std::byte& map, unsigned type, unsigned rank, Address address,
                   const std::uint64_t* extents, const std::uint64_t* strides, const int* lower,
                   const int* upper, unsigned channels, unsigned pixels, const std::uint32_t* steps,
                   unsigned interleave, unsigned swizzle, unsigned promotion, unsigned fill) {
  store(map, textures::encode_im2col({type, rank, address, extents, strides, steps, interleave,
                                      swizzle, promotion, fill},
                                     textures::BoxKind::im2col, lower, upper, channels, pixels));
}

void encode_wide(std::byte& map, unsigned type, unsigned rank, Address address,
                 const std::uint64_t* extents, const std::uint64_t* strides, int lower, int upper,
                 unsigned channels, unsigned pixels, const std::uint32_t* steps,
                 unsigned interleave, unsigned mode, unsigned swizzle, unsigned promotion,
                 unsigned fill) {
  using enum textures::BoxKind;
  require(mode <= 1);
  store(map,
        textures::encode_im2col(
            {type, rank, address, extents, strides, steps, interleave, swizzle, promotion, fill},
            mode == 0 ? im2col_wide : im2col_wide128, &lower, &upper, channels, pixels));
}

void set_allocation_class(textures::TensorMap& map, unsigned wanted, unsigned* given) {
  constexpr unsigned kSmall = 1;
  constexpr unsigned kLarge = 2;
  if (given != nullptr) *given = kSmall;
  require(map.signature == textures::TensorMap::kSignature && wanted <= kLarge);
  map.is_large = wanted == kLarge;
  if (given != nullptr && map.is_large) *given = kLarge;
}

void replace_address(textures::TensorMap& map, Address address) {
  require(map.signature == textures::TensorMap::kSignature && address % 16 == 0);
  map.address = address;
}

}  // namespace

Calls texture_calls() {
  using abi::ChannelFormat;
  using abi::DriverFormat;
  return {
      call<create_texture<ChannelFormat, abi::Texture>>("cudaCreateTextureObject"),
      call<create_texture<DriverFormat, abi::DriverTexture>>("cuTexObjectCreate"),
      call<create_surface<ChannelFormat>>("cudaCreateSurfaceObject"),
      call<create_surface<DriverFormat>>("cuSurfObjectCreate"),
      call<destroy_object<ObjectKind::texture>>("cudaDestroyTextureObject cuTexObjectDestroy"),
      call<destroy_object<ObjectKind::surface>>("cudaDestroySurfaceObject cuSurfObjectDestroy"),
      call<get_resource<ObjectKind::texture, ChannelFormat>>("cudaGetTextureObjectResourceDesc"),
      call<get_resource<ObjectKind::texture, DriverFormat>>("cuTexObjectGetResourceDesc"),
      call<get_resource<ObjectKind::surface, ChannelFormat>>("cudaGetSurfaceObjectResourceDesc"),
      call<get_resource<ObjectKind::surface, DriverFormat>>("cuSurfObjectGetResourceDesc"),
      call<get_texture>("cudaGetTextureObjectTextureDesc"),
      call<encode_tiled>("cuTensorMapEncodeTiled"),
      call<encode_im2col>("cuTensorMapEncodeIm2col"),
      call<encode_wide>("cuTensorMapEncodeIm2colWide"),
      call<set_allocation_class>("cuTensorMapSetAllocationClass"),
      call<replace_address>("cuTensorMapReplaceAddress"),
  };
}

}  // namespace warpstep::client

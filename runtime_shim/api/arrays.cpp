// Arrays.
#include "runtime_shim/api/arrays.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "runtime_shim/api/attributes.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

using textures::ChannelKind;
using textures::TexelFormat;

enum Flags : unsigned { kLayered = 1, kSurface = 2, kCubemap = 4, kGather = 8, kNoFlag = 0x200 };

struct NamedFormat {
  int number;
  ChannelKind kind;
  std::uint8_t bytes;
};

/// By CUarray_format.
constexpr auto kDriverFormats =
    std::to_array<NamedFormat>({{0x01, ChannelKind::unsigned_integer, 1},
                                {0x02, ChannelKind::unsigned_integer, 2},
                                {0x03, ChannelKind::unsigned_integer, 4},
                                {0x08, ChannelKind::signed_integer, 1},
                                {0x09, ChannelKind::signed_integer, 2},
                                {0x0a, ChannelKind::signed_integer, 4},
                                {0x10, ChannelKind::floating, 2},
                                {0x20, ChannelKind::floating, 4}});

[[noreturn]] void refuse_format() {
  unsupported("a block-compressed, planar or normalised array format");
}

bool is_channel_count(std::size_t count) { return count == 1 || count == 2 || count == 4; }

bool fits(abi::Extent extent, Attribute width, std::optional<Attribute> height = {},
          std::optional<Attribute> depth = {}) {
  const auto limit = [](std::optional<Attribute> attribute) {
    return attribute ? static_cast<std::size_t>(attribute_value(*attribute)) : 0;
  };
  return extent.x <= limit(width) && extent.y <= limit(height) && extent.z <= limit(depth);
}

bool is_possible(abi::Extent extent, unsigned flags) {
  using enum Attribute;
  constexpr std::size_t kFaces = 6;
  const bool is_layered = (flags & kLayered) != 0;
  if (extent.x == 0 || (is_layered && extent.z == 0)) return false;
  if ((flags & kGather) != 0) {
    return extent.y != 0 && fits(extent, max_texture2d_gather_width, max_texture2d_gather_height);
  }
  if ((flags & kCubemap) != 0) {
    return extent.x == extent.y && (is_layered ? extent.z % kFaces == 0 : extent.z == kFaces) &&
           fits(extent, max_texturecubemap_width, max_texturecubemap_width,
                max_texturecubemap_layered_layers);
  }
  if (is_layered) {
    return fits(extent, max_texture2d_layered_width, max_texture2d_layered_height,
                max_texture2d_layered_layers);
  }
  if (extent.z == 0) return fits(extent, max_texture2d_width, max_texture2d_height);
  return extent.y != 0 &&
         (fits(extent, max_texture3d_width, max_texture3d_height, max_texture3d_depth) ||
          fits(extent, max_texture3d_width_alternate, max_texture3d_height_alternate,
               max_texture3d_depth_alternate));
}

Array* create_array(TexelFormat format, abi::Extent extent, unsigned levels, unsigned flags) {
  Context& context = current_context();
  refuse_unsafe_call();
  require(flags < kNoFlag);
  if (flags >= 2 * kGather) unsupported("a sparse or deferred array");
  require(is_possible(extent, flags));
  textures::Image image{.width = static_cast<std::uint32_t>(extent.x),
                        .height = static_cast<std::uint32_t>(extent.y),
                        .depth = static_cast<std::uint32_t>(extent.z),
                        .format = format,
                        .layered = (flags & kLayered) != 0,
                        .cubemap = (flags & kCubemap) != 0};
  const std::uint32_t longest =
      std::max({image.width, image.height, image.layered || image.cubemap ? 0 : image.depth});
  image.levels =
      static_cast<std::uint8_t>(std::clamp<unsigned>(levels, 1, std::bit_width(longest)));
  auto memory = std::make_unique<OwnedMemory>(
      allocate(image.total_bytes(), MemoryKind::array, Allocation::Owner::object));
  image.address = memory->address();
  auto& array = create<Array>(&context);
  array.image = image;
  array.flags = flags;
  array.memory = std::move(memory);
  return &array;
}

void allocate_mipmapped(Array*& array, const abi::ChannelFormat& format, abi::Extent extent,
                        unsigned levels, unsigned flags) {
  array = create_array(texel_format(format), extent, levels, flags);
}

void allocate_3d(Array*& array, const abi::ChannelFormat& format, abi::Extent extent,
                 unsigned flags) {
  allocate_mipmapped(array, format, extent, 1, flags);
}

void allocate_2d(Array*& array, const abi::ChannelFormat& format, std::size_t width,
                 std::size_t height, unsigned flags) {
  allocate_3d(array, format, {width, height, 0}, flags);
}

void create_mipmapped(Array*& array, const abi::DriverArray3D& wanted, unsigned levels) {
  array = create_array(texel_format(wanted.format), wanted.extent, levels, wanted.flags);
}

void create_3d(Array*& array, const abi::DriverArray3D& wanted) {
  create_mipmapped(array, wanted, 1);
}

void create_2d(Array*& array, const abi::DriverArray2D& wanted) {
  create_3d(array, {{wanted.width, wanted.height, 0}, wanted.format, 0});
}

void free_array(const void* handle) {
  if (handle == nullptr && is_runtime_call()) return;
  refuse_unsafe_call();
  synchronize(*object<Array>(handle).context);
  destroy(object<Array>(handle));
}

void get_level(Array*& level, Array& array, unsigned index) {
  require(index < array.image.levels);
  array.levels.resize(array.image.levels);
  if (!array.levels[index]) {
    array.levels[index] = std::make_unique<Array>();
    array.levels[index]->context = array.context;
    array.levels[index]->image = array.image.level(index);
    array.levels[index]->flags = array.flags;
  }
  level = array.levels[index].get();
}

abi::Extent extent_of(const Array& array) {
  return {array.image.width, array.image.height, array.image.depth};
}

void get_format(abi::ChannelFormat& format, const Array& array) {
  describe(array.image.format, format);
}

void get_info(abi::ChannelFormat* format, abi::Extent* extent, unsigned* flags,
              const Array& array) {
  if (format != nullptr) get_format(*format, array);
  give(extent, extent_of(array));
  give(flags, array.flags);
}

void get_descriptor_3d(abi::DriverArray3D& descriptor, const Array& array) {
  descriptor = {extent_of(array), {}, array.flags};
  describe(array.image.format, descriptor.format);
}

void get_descriptor_2d(abi::DriverArray2D& descriptor, const Array& array) {
  descriptor = {array.image.width, array.image.height, {}};
  describe(array.image.format, descriptor.format);
}

abi::ChannelFormat make_format(int x, int y, int z, int w, int kind) {
  return {{x, y, z, w}, kind};
}

}  // namespace

TexelFormat texel_format(const abi::ChannelFormat& format) {
  constexpr int kNoKind = 3;
  if (format.kind > kNoKind) refuse_format();
  const int bits = format.bits[0];
  const auto* const end = std::find(format.bits.begin(), format.bits.end(), 0);
  const auto channels = static_cast<std::size_t>(std::count(format.bits.begin(), end, bits));
  const auto unused = static_cast<std::size_t>(std::count(end, format.bits.end(), 0));
  const auto kind = static_cast<ChannelKind>(format.kind);
  require(format.kind >= 0 && format.kind < kNoKind && is_channel_count(channels) &&
              channels + unused == format.bits.size() &&
              (bits == 32 || bits == 16 || (bits == 8 && kind != ChannelKind::floating)),
          Status::invalid_channel_descriptor);
  return {kind, static_cast<std::uint8_t>(channels), static_cast<std::uint8_t>(bits / 8)};
}

TexelFormat texel_format(const abi::DriverFormat& format) {
  require(is_channel_count(format.channels));
  for (const NamedFormat& known : kDriverFormats) {
    if (known.number == format.format) {
      return {known.kind, static_cast<std::uint8_t>(format.channels), known.bytes};
    }
  }
  refuse_format();
}

void describe(TexelFormat format, abi::ChannelFormat& description) {
  description = {{}, static_cast<int>(format.kind)};
  std::fill_n(description.bits.begin(), format.channels, format.channel_bytes * 8);
}

void describe(TexelFormat format, abi::DriverFormat& description) {
  for (const NamedFormat& known : kDriverFormats) {
    if (known.kind == format.kind && known.bytes == format.channel_bytes) {
      description = {known.number, format.channels};
    }
  }
}

Calls array_calls() {
  return {
      raw_call<make_format>("cudaCreateChannelDesc"),
      call<allocate_2d>("cudaMallocArray"),
      call<allocate_3d>("cudaMalloc3DArray"),
      call<allocate_mipmapped>("cudaMallocMipmappedArray"),
      call<create_2d>("cuArrayCreate_v2"),
      call<create_3d>("cuArray3DCreate_v2"),
      call<create_mipmapped>("cuMipmappedArrayCreate"),
      call<free_array>(
          "cudaFreeArray cudaFreeMipmappedArray cuArrayDestroy cuMipmappedArrayDestroy"),
      call<get_level>("cudaGetMipmappedArrayLevel cuMipmappedArrayGetLevel"),
      call<get_format>("cudaGetChannelDesc"),
      call<get_info>("cudaArrayGetInfo"),
      call<get_descriptor_2d>("cuArrayGetDescriptor_v2"),
      call<get_descriptor_3d>("cuArray3DGetDescriptor_v2"),
  };
}

}  // namespace warpstep::client

#include "ptx/fat_binary.hpp"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "ptx/bytes.hpp"
#include "ptx/limits.hpp"

namespace warpstep::ptx {
namespace {

constexpr const char* kWhat = "the fat binary";
constexpr std::string_view kMagic = "\x50\xed\x55\xba";

struct Header {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t padded_size;
  std::uint32_t compressed_size;
  /// Where, in the header, the offset and size of the compiler's options stand; 0 for nowhere.
  std::uint32_t options_place;
  std::uint32_t unused;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t decompressed_size;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr std::uint64_t kLz4Flag = 0x2000;
constexpr std::uint64_t kZstdFlag = 0x8000;
constexpr std::uint64_t kArchitectureSpecificFlag = 0x100000;
constexpr std::uint64_t kFamilySpecificFlag = 0x200000;

[[noreturn]] void damaged(std::string_view detail) {
  throw Error(fmt::format("the fat binary is damaged ({}); build or copy the file again", detail));
}

CodeImage::Kind kind_of(const EntryHeader& entry) {
  switch (entry.kind) {
    case 1:
      return CodeImage::Kind::ptx;
    case 2:
      return CodeImage::Kind::cubin;
    case 8:
      return CodeImage::Kind::lto;
    default:
      return CodeImage::Kind::other;
  }
}

model::Target target_of(const EntryHeader& entry) {
  using enum model::Target::Portability;
  if ((entry.flags & kArchitectureSpecificFlag) != 0) return {entry.architecture, none};
  return {entry.architecture, (entry.flags & kFamilySpecificFlag) != 0 ? family : all};
}

std::string_view options_of(const EntryHeader& entry, Bytes header) {
  using Range = std::array<std::uint32_t, 2>;
  if (entry.options_place == 0 || entry.options_place > header.size() - sizeof(Range)) return {};
  const auto [offset, size] = read_record<Range>(header, entry.options_place, kWhat);
  return offset < header.size() ? as_text(header).substr(offset, size) : "";
}

/// `bytes` start with the entry's header.
CodeImage image_of(const EntryHeader& entry, Bytes bytes) {
  const Bytes payload = slice(bytes, entry.header_size, entry.padded_size, kWhat);
  CodeImage image{.kind = kind_of(entry),
                  .target = target_of(entry),
                  .payload = payload,
                  .decompressed_size = payload.size(),
                  .options = options_of(entry, bytes.first(entry.header_size))};
  if ((entry.flags & (kLz4Flag | kZstdFlag)) != 0) {
    image.compression =
        (entry.flags & kZstdFlag) != 0 ? CodeImage::Compression::zstd : CodeImage::Compression::lz4;
    image.payload = slice(payload, 0, entry.compressed_size, kWhat);
    image.decompressed_size = entry.decompressed_size;
  }
  return image;
}

/// The bytes after the header.
Bytes contents(Bytes bytes) {
  const auto header = read_record<Header>(bytes, 0, kWhat);
  if (!is_fat_binary(bytes) || header.header_size < sizeof header) damaged("bad header");
  return slice(bytes, header.header_size, header.size, kWhat);
}

}  // namespace

bool is_fat_binary(Bytes bytes) { return as_text(bytes).starts_with(kMagic); }

std::vector<CodeImage> fat_binary_entries(Bytes bytes) {
  std::vector<CodeImage> images;
  for (Bytes rest = contents(bytes); !rest.empty();) {
    const auto entry = read_record<EntryHeader>(rest, 0, kWhat);
    if (entry.header_size < sizeof entry) damaged("bad entry header");
    images.push_back(image_of(entry, rest));
    rest = rest.subspan(entry.header_size + entry.padded_size);
  }
  return images;
}

std::vector<Bytes> split_fat_binaries(Bytes section) {
  std::vector<Bytes> result;
  for (std::size_t start = 0;
       (start = as_text(section).find_first_not_of('\0')) != std::string_view::npos;) {
    section = section.subspan(start);
    const Bytes body = contents(section);
    result.emplace_back(section.data(), body.data() + body.size());
    section = section.subspan(result.back().size());
  }
  return result;
}

std::string decompress(const CodeImage& image) {
  if (image.decompressed_size > kMaxModuleBytes || image.payload.size() > kMaxModuleBytes) {
    throw Error(fmt::format("{} bytes of device code are past the limit of {}; split the module",
                            image.decompressed_size, kMaxModuleBytes));
  }
  const std::string_view packed = as_text(image.payload);
  if (image.compression == CodeImage::Compression::none) return std::string(packed);
  // Neither format expands further, so a size which is a lie costs no more than a true one can.
  const bool is_zstd = image.compression == CodeImage::Compression::zstd;
  const std::size_t most = packed.size() * (is_zstd ? 32768 : 256);
  std::string text(std::min<std::size_t>(image.decompressed_size, most), '\0');
  if (is_zstd) {
    const std::size_t size =
        ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size());
    if (ZSTD_isError(size) != 0) damaged(fmt::format("zstd: {}", ZSTD_getErrorName(size)));
    text.resize(size);
  } else {
    const int size = LZ4_decompress_safe(
        packed.data(), text.data(), static_cast<int>(packed.size()), static_cast<int>(text.size()));
    if (size < 0) damaged("bad LZ4 data");
    text.resize(size);
  }
  return text;
}

}  // namespace warpstep::ptx

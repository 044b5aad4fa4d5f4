#include "ptx/fat_binary.hpp"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>

#include "ptx/bytes.hpp"
#include "ptx/fat_binary_layout.hpp"
#include "ptx/limits.hpp"

namespace warpstep::ptx {
namespace {

using namespace fat;

constexpr const char* kWhat = "the fat binary";

[[noreturn]] void damaged(std::string_view detail) {
  throw Error(fmt::format("the fat binary is damaged ({}); build or copy the file again", detail));
}

CodeImage::Kind kind_of(const EntryHeader& entry) {
  switch (entry.kind) {
    case kPtxKind:
      return CodeImage::Kind::ptx;
    case kCubinKind:
      return CodeImage::Kind::cubin;
    case kLtoKind:
      return CodeImage::Kind::lto;
    case kTileKind:
      return CodeImage::Kind::tile;
    default:
      return CodeImage::Kind::other;
  }
}

model::Target target_of(const EntryHeader& entry) {
  using enum model::Target::Portability;
  if ((entry.flags & kArchitectureSpecificFlag) != 0) return {entry.architecture, none};
  return {entry.architecture, (entry.flags & kFamilySpecificFlag) != 0 ? family : all};
}

/// `bytes` start with the entry's header.
CodeImage image_of(const EntryHeader& entry, Bytes bytes) {
  const Bytes payload = slice(bytes, entry.header_size, entry.padded_size, kWhat);
  CodeImage image{.kind = kind_of(entry),
                  .target = target_of(entry),
                  .payload = payload,
                  .decompressed_size = payload.size(),
                  .options = options_of(entry, as_text(bytes.first(entry.header_size)))};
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

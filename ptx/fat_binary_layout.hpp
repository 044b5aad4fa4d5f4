// The records of a fat binary. The client reads them too, and can link nothing of this folder.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace warpstep::ptx::fat {

inline constexpr std::string_view kMagic = "\x50\xed\x55\xba";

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

inline constexpr std::uint16_t kPtxKind = 1;
inline constexpr std::uint16_t kCubinKind = 2;
inline constexpr std::uint16_t kLtoKind = 8;
inline constexpr std::uint16_t kTileKind = 0x80;

inline constexpr std::uint64_t kDebugFlag = 0x2;
inline constexpr std::uint64_t kLz4Flag = 0x2000;
inline constexpr std::uint64_t kZstdFlag = 0x8000;
inline constexpr std::uint64_t kArchitectureSpecificFlag = 0x100000;
inline constexpr std::uint64_t kFamilySpecificFlag = 0x200000;

/// `header` is all of the entry's, and so no shorter than the record.
inline std::string_view options_of(const EntryHeader& entry, std::string_view header) {
  std::array<std::uint32_t, 2> range{};
  if (entry.options_place == 0 || entry.options_place > header.size() - sizeof range) return {};
  std::memcpy(range.data(), &header[entry.options_place], sizeof range);
  return range[0] < header.size() ? header.substr(range[0], range[1]) : "";
}

}  // namespace warpstep::ptx::fat

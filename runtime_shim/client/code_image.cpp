#include "runtime_shim/client/code_image.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "ptx/fat_binary_layout.hpp"
#include "runtime_shim/client/carried_code.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/object.hpp"

namespace warpstep::client {
namespace {

namespace fat = ptx::fat;

constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::string_view kLinkedMagic = "WSLINK01";
constexpr std::size_t kLinkedHeaderSize = 16;

struct Wrapper {
  std::uint32_t magic;
  /// 2 after a device link, which leaves the PTX in `units`.
  std::uint32_t version;
  const void* fat_binary;
  const void* const* units;
};

template <class T>
T read(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

bool starts_with(const void* image, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

std::size_t size_of(const char* image) {
  if (starts_with(image, fat::kMagic)) {
    const auto header = read<fat::Header>(image);
    return header.header_size + header.size;
  }
  if (starts_with(image, kLinkedMagic)) {
    return kLinkedHeaderSize + read<std::uint64_t>(image + kLinkedMagic.size());
  }
  if (starts_with(image, ELFMAG)) {
    const auto header = read<Elf64_Ehdr>(image);
    return std::max(header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize,
                    header.e_phoff + std::size_t{header.e_phnum} * header.e_phentsize);
  }
  return std::strlen(image);
}

wire::Bytes copy_of(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

std::span<const std::byte> extent_of(const void* image) {
  require(image != nullptr);
  const std::size_t size = size_of(static_cast<const char*>(image));
  require(size < wire::Decoder<wire::ByteSource>::kMostBytes, Status::invalid_image);
  return {static_cast<const std::byte*>(image), size};
}

/// None unless a device link has made it.
std::vector<const void*> units_of(const Wrapper& wrapper) {
  std::vector<const void*> units;
  for (const auto* unit = wrapper.units;
       wrapper.version == 2 && unit != nullptr && *unit != nullptr; ++unit) {
    units.push_back(*unit);
  }
  return units;
}

Debuggability debuggability_of_entries(const void* fat_binary) {
  Debuggability best = Debuggability::none;
  if (fat_binary == nullptr || !starts_with(fat_binary, fat::kMagic)) return best;
  const auto header = read<fat::Header>(fat_binary);
  std::string_view rest(static_cast<const char*>(fat_binary) + header.header_size, header.size);
  while (rest.size() >= sizeof(fat::EntryHeader)) {
    const auto entry = read<fat::EntryHeader>(rest.data());
    if (entry.header_size < sizeof entry || entry.header_size > rest.size()) break;
    const std::string_view options = options_of(entry, rest.substr(0, entry.header_size));
    if ((entry.flags & fat::kDebugFlag) != 0 || options.find("-line-info") != options.npos) {
      return Debuggability::source;
    }
    if (entry.kind == fat::kPtxKind) best = Debuggability::ptx;
    rest.remove_prefix(entry.header_size);
    rest.remove_prefix(std::min<std::uint64_t>(entry.padded_size, rest.size()));
  }
  return best;
}

}  // namespace

Debuggability debuggability_of(const void* image) {
  if (image == nullptr || !starts_with(image, kWrapperMagic))
    return debuggability_of_entries(image);
  const auto wrapper = read<Wrapper>(image);
  Debuggability best = debuggability_of_entries(wrapper.fat_binary);
  for (const void* unit : units_of(wrapper)) best = std::max(best, debuggability_of(unit));
  return best;
}

wire::Code code_in(const void* image) {
  if (image == nullptr || !starts_with(image, kWrapperMagic)) return code_in(extent_of(image));
  const auto wrapper = read<Wrapper>(image);
  wire::Code code;
  for (const void* unit : units_of(wrapper)) {
    code.units.push_back(std::move(code_in(unit).units.at(0)));
  }
  if (code.units.empty()) return code_in(wrapper.fat_binary);
  code.machine_code = copy_of(extent_of(wrapper.fat_binary));
  return code;
}

wire::Code code_in(std::span<const std::byte> image) {
  const std::span<const std::byte> inner = carried_code_or_same(image);
  if (inner.size() < kLinkedHeaderSize || !starts_with(inner.data(), kLinkedMagic)) {
    wire::Code code;
    code.units.push_back(copy_of(inner));
    return code;
  }
  try {
    return {wire::decode<std::vector<wire::Bytes>>(inner.subspan(kLinkedHeaderSize)),
            inner.size() != image.size() ? copy_of(image) : wire::Bytes{}, true};
  } catch (const wire::BrokenConnection&) {
    refuse(Status::invalid_image);
  }
}

wire::Bytes read_file(const char& path) {
  const auto close = [](std::FILE* open) { (void)std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(&path, "rbe"), close);
  require(file != nullptr, Status::file_not_found);
  wire::ByteSink content;
  std::array<std::byte, kPageSize> part{};
  while (std::feof(file.get()) == 0) {
    content.write(part.data(), std::fread(part.data(), 1, part.size(), file.get()));
    require(std::ferror(file.get()) == 0, Status::file_not_found);
  }
  return std::move(content.bytes);
}

wire::Bytes linked_image(const std::vector<wire::Bytes>& units) {
  wire::ByteSink sink;
  sink.write(kLinkedMagic.data(), kLinkedMagic.size());
  wire::Encoder<wire::ByteSink>{sink}(wire::encode(units));
  return std::move(sink.bytes);
}

}  // namespace warpstep::client

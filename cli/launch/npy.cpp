#include "cli/launch/npy.hpp"

#include <fmt/core.h>

#include <strings.h>

#include <cstring>

#include "cli/system/exit.hpp"
#include "interpreter/base/ids.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// The header's length follows the magic and two bytes of version.
constexpr std::size_t kLengthOffset = kMagic.size() + 2;

/// The header is a Python dictionary. This gives what stands between the brackets or quotes of a
/// key's value, or nothing if the value has another form.
std::optional<std::string_view> value_of(std::string_view header, std::string_view key, char open,
                                         char close) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view value = trimmed(header.substr(colon + 1));
  const std::size_t end = value.find(close, 1);
  if (!value.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return value.substr(1, end - 1);
}

std::uint64_t item_size(std::string_view header) {
  auto type = value_of(header, "descr", '\'', '\'');
  if (!type) type = value_of(header, "descr", '"', '"');
  const bool is_number = type && type->size() > 2 &&
                         std::string_view("biufcV").find((*type)[1]) != std::string_view::npos;
  const auto size = is_number ? parse_number(type->substr(2)) : std::nullopt;
  if (!size)
    throw Refusal("its elements are not plain numbers; save a numeric array, or use tofile()");
  if (type->starts_with('>')) throw Refusal("it is big-endian; convert it with astype()");
  return *size;
}

bool is_fortran_order(std::string_view header) {
  const std::size_t colon = header.find(':', header.find("fortran_order"));
  return colon != std::string_view::npos && trimmed(header.substr(colon + 1)).starts_with("True");
}

/// A zip file whose first member is an array.
bool is_archive_of_arrays(std::string_view file) {
  constexpr std::size_t kNameLengthOffset = 26;
  constexpr std::size_t kNameOffset = 30;
  if (!file.starts_with("PK\3\4") || file.size() < kNameOffset) return false;
  std::uint16_t length = 0;
  std::memcpy(&length, file.data() + kNameLengthOffset, sizeof length);
  return has_extension(file.substr(kNameOffset, length), ".npy");
}

std::uint64_t data_size(std::string_view header) {
  std::uint64_t size = item_size(header);
  const auto shape = value_of(header, "shape", '(', ')');
  if (!shape) throw Refusal("its header has no shape");
  unsigned long_axes = 0;
  for (const std::string_view part : split(*shape, ',')) {
    if (trimmed(part).empty()) continue;
    const auto length = parse_number(trimmed(part));
    if (!length || __builtin_mul_overflow(size, *length, &size))
      throw Refusal("its shape is damaged");
    if (*length > 1) ++long_axes;
  }
  // Which order the kernel expects cannot be known.
  if (long_axes > 1 && size != 0 && is_fortran_order(header)) {
    throw Refusal(
        "it is in Fortran order; save numpy.ascontiguousarray(a) for a kernel that reads rows, or "
        "a.T for one that reads columns");
  }
  return size;
}

std::size_t data_offset(std::string_view file) {
  if (!file.starts_with(kMagic) || file.size() < kLengthOffset + sizeof(std::uint32_t)) {
    throw Refusal("it does not start as one; give raw bytes another extension");
  }
  const char version = file[kMagic.size()];
  if (version < 1 || version > 3) throw Refusal("its version is unknown");
  const std::size_t length_size = version == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, file.data() + kLengthOffset, length_size);
  const std::size_t offset = kLengthOffset + length_size + length;
  if (offset > file.size()) throw Refusal("its header is cut short");
  const std::uint64_t size = data_size(file.substr(offset - length, length));
  if (size != file.size() - offset) {
    throw Refusal(
        fmt::format("its shape takes {} bytes, and it has {}", size, file.size() - offset));
  }
  return offset;
}

}  // namespace

bool has_extension(std::string_view path, std::string_view extension) {
  return path.size() >= extension.size() && strncasecmp(&path[path.size() - extension.size()],
                                                        extension.data(), extension.size()) == 0;
}

std::size_t array_data_offset(std::string_view file, const std::string& name) {
  if (has_extension(name, ".npz") || is_archive_of_arrays(file)) {
    throw Refusal(name + " is a .npz archive; save the one array with numpy.save, or unzip it");
  }
  if (!has_extension(name, ".npy") && !file.starts_with(kMagic)) return 0;
  try {
    return data_offset(file);
  } catch (const Refusal& refusal) {
    throw Refusal(fmt::format("cannot read {} as a .npy file: {}", name, refusal.what()));
  }
}

std::string npy_header(std::string_view type, const std::vector<std::uint64_t>& shape) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kStart = kLengthOffset + 2;
  std::string lengths;
  for (const std::uint64_t length : shape) lengths += fmt::format("{},", length);
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, lengths);
  header.resize(round_up(kStart + header.size() + 1, kAlignment) - kStart, ' ');
  header.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(header.size()),
                                       static_cast<char>(header.size() >> 8)};
  return std::string(kMagic) + version_and_length + header;
}

}  // namespace warpstep::cli

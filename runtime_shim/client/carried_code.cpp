#include "runtime_shim/client/carried_code.hpp"

#include <elf.h>

#include <array>
#include <cstring>
#include <optional>

namespace warpstep::client {
namespace {

struct Footer {
  std::uint64_t image_offset = 0;
  std::array<char, 8> magic{'W', 'S', 'C', 'U', 'B', 'I', 'N', '1'};
};

std::size_t size_of_section_headers(const Elf64_Ehdr& header) {
  return std::size_t{header.e_shnum} * header.e_shentsize;
}

std::optional<Elf64_Ehdr> elf_header(std::span<const std::byte> file) {
  Elf64_Ehdr header;
  if (file.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, file.data(), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shoff < sizeof header ||
      header.e_shoff > file.size() ||
      size_of_section_headers(header) > file.size() - header.e_shoff) {
    return std::nullopt;
  }
  return header;
}

}  // namespace

wire::Bytes with_carried_code(wire::Bytes cubin, std::span<const std::byte> image) {
  std::optional<Elf64_Ehdr> header = elf_header(cubin);
  if (!header) return cubin;
  // The padding goes before the image, whose end is then the footer's start.
  constexpr std::size_t kAlignment = alignof(Elf64_Shdr);
  const std::size_t image_end =
      (cubin.size() + image.size() + kAlignment - 1) / kAlignment * kAlignment;
  const Footer footer{.image_offset = image_end - image.size()};
  const std::size_t headers = image_end + sizeof footer;
  cubin.resize(headers + size_of_section_headers(*header));
  std::memcpy(cubin.data() + footer.image_offset, image.data(), image.size());
  std::memcpy(cubin.data() + image_end, &footer, sizeof footer);
  std::memcpy(cubin.data() + headers, cubin.data() + header->e_shoff, cubin.size() - headers);
  header->e_shoff = headers;
  std::memcpy(cubin.data(), &*header, sizeof *header);
  return cubin;
}

std::span<const std::byte> carried_code_or_same(std::span<const std::byte> file) {
  const std::optional<Elf64_Ehdr> header = elf_header(file);
  if (!header) return file;
  Footer footer;
  const std::size_t image_end = header->e_shoff - sizeof footer;
  std::memcpy(&footer, file.data() + image_end, sizeof footer);
  if (footer.magic != Footer{}.magic || footer.image_offset > image_end) return file;
  return file.first(image_end).subspan(footer.image_offset);
}

}  // namespace warpstep::client

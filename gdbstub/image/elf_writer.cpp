#include "gdbstub/image/elf_writer.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "gdbstub/image/byte_writer.hpp"

namespace warpstep::gdb {
namespace {

class ElfWriter {
 public:
  ElfWriter() {
    file_.put(Elf64_Ehdr{});
    add("", {}, "");
  }

  /// Returns the section's index.
  std::uint32_t add(std::string_view name, Elf64_Shdr header, std::string_view bytes) {
    file_.align(alignof(Elf64_Sym));
    header.sh_name = names_.size();
    if (header.sh_type != SHT_NULL) header.sh_offset = file_.size();
    if (header.sh_type != SHT_NOBITS) header.sh_size = bytes.size();
    names_.text(name);
    file_.raw(bytes);
    headers_.push_back(header);
    return headers_.size() - 1;
  }

  std::string finish() {
    constexpr std::string_view kName = ".shstrtab";
    const std::string names = ByteWriter(names_).text(kName).bytes;
    const auto names_index = static_cast<Elf64_Half>(add(kName, {.sh_type = SHT_STRTAB}, names));
    file_.align(alignof(Elf64_Shdr));
    const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                        EV_CURRENT, ELFOSABI_GNU},
                            .e_type = ET_EXEC,
                            .e_machine = EM_X86_64,
                            .e_version = EV_CURRENT,
                            .e_shoff = file_.size(),
                            .e_ehsize = sizeof(Elf64_Ehdr),
                            .e_shentsize = sizeof(Elf64_Shdr),
                            .e_shnum = static_cast<Elf64_Half>(headers_.size()),
                            .e_shstrndx = names_index};
    for (const Elf64_Shdr& section : headers_) file_.put(section);
    std::memcpy(file_.bytes.data(), &header, sizeof header);
    return std::move(file_.bytes);
  }

 private:
  ByteWriter file_;
  ByteWriter names_;
  std::vector<Elf64_Shdr> headers_;
};

Elf64_Section add_region(ElfWriter& writer, const ElfContents::Region& region) {
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;
  for (const ElfContents::Symbol& symbol : region.symbols) {
    begin = std::min(begin, symbol.address);
    end = std::max(end, symbol.address + symbol.size);
  }
  const Elf64_Xword flags = region.is_code ? SHF_ALLOC | SHF_EXECINSTR : SHF_ALLOC | SHF_WRITE;
  return static_cast<Elf64_Section>(writer.add(
      region.name,
      {.sh_type = SHT_NOBITS, .sh_flags = flags, .sh_addr = begin, .sh_size = end - begin}, ""));
}

void add_symbols(ElfWriter& writer, const std::vector<ElfContents::Region>& regions) {
  ByteWriter names;
  ByteWriter symbols;
  names.text("");
  symbols.put(Elf64_Sym{});
  for (const ElfContents::Region& region : regions) {
    if (region.symbols.empty()) continue;
    const Elf64_Section index = add_region(writer, region);
    const auto info = static_cast<unsigned char>(
        ELF64_ST_INFO(STB_GLOBAL, region.is_code ? STT_FUNC : STT_OBJECT));
    for (const ElfContents::Symbol& symbol : region.symbols) {
      symbols.put(Elf64_Sym{.st_name = static_cast<Elf64_Word>(names.size()),
                            .st_info = info,
                            .st_shndx = index,
                            .st_value = symbol.address,
                            .st_size = symbol.size});
      names.text(symbol.name);
    }
  }
  const std::uint32_t strings = writer.add(".strtab", {.sh_type = SHT_STRTAB}, names.bytes);
  writer.add(
      ".symtab",
      {.sh_type = SHT_SYMTAB, .sh_link = strings, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym)},
      symbols.bytes);
}

}  // namespace

std::string write_elf(const ElfContents& contents) {
  ElfWriter writer;
  add_symbols(writer, contents.regions);
  for (const auto& section : contents.sections) {
    if (!section.bytes.empty()) writer.add(section.name, {.sh_type = SHT_PROGBITS}, section.bytes);
  }
  return writer.finish();
}

}  // namespace warpstep::gdb

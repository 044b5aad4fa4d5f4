#include "ptx/elf.hpp"

#include <gelf.h>

#include <algorithm>

#include "ptx/bytes.hpp"

namespace warpstep::ptx {
namespace {

constexpr const char* kElfFile = "the ELF file";

/// CUDA 13 moved the architecture to the flags' second byte, and raised the ABI version to 8.
unsigned architecture_of(const GElf_Ehdr& header) {
  return (header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xff;
}

Elf* open_in_memory(Bytes bytes) {
  elf_version(EV_CURRENT);
  // libelf writes to an image only when it is asked to update it.
  return elf_memory(const_cast<char*>(as_text(bytes).data()), bytes.size());
}

}  // namespace

bool ElfFile::is_elf(Bytes bytes) { return as_text(bytes).starts_with(ELFMAG); }

ElfFile::ElfFile(Bytes bytes) : elf_(open_in_memory(bytes), elf_end) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf_.get(), &header) == nullptr) throw damaged_file(kElfFile);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error("this is not a 64-bit little-endian ELF file; warpstep serves x86-64 Linux");
  }
  if (header.e_machine == EM_CUDA) cuda_architecture_ = architecture_of(header);
  if (header.e_shoff == 0) return;

  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_.get(), &names) != 0) throw damaged_file(kElfFile);
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf_.get(), each)) != nullptr;) {
    GElf_Shdr section;
    if (gelf_getshdr(each, &section) == nullptr) throw damaged_file(kElfFile);
    // Cubins have section types of their own that take no room in the file.
    const bool has_data = section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS &&
                          section.sh_type <= SHT_LOPROC;
    sections_.push_back(
        {string_at(names, section.sh_name), elf_ndxscn(each), section.sh_link,
         has_data ? slice(bytes, section.sh_offset, section.sh_size, kElfFile) : Bytes(),
         section.sh_flags});
  }
  // libelf takes a file that ends before its section headers for one that has none.
  if (sections_.empty()) throw damaged_file(kElfFile);
}

std::string_view ElfFile::string_at(std::size_t table, std::uint64_t offset) const {
  const char* text = elf_strptr(elf_.get(), table, offset);
  return text != nullptr ? text : "";
}

template <class Record, class Read>
std::vector<Record> ElfFile::records(const Section* table, Read read) const {
  std::vector<Record> result;
  if (table == nullptr) return result;
  Elf_Data* data = elf_getdata(elf_getscn(elf_.get(), table->index), nullptr);
  for (Record record; read(data, static_cast<int>(result.size()), &record) != nullptr;) {
    result.push_back(record);
  }
  return result;
}

const ElfFile::Section* ElfFile::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found != sections_.end() ? &*found : nullptr;
}

std::vector<ElfFile::Symbol> ElfFile::symbols() const {
  std::vector<Symbol> result;
  for (const Section* table : {find_section(".symtab"), find_section(".dynsym")}) {
    for (const GElf_Sym& symbol : records<GElf_Sym>(table, gelf_getsym)) {
      result.push_back({string_at(table->link, symbol.st_name), symbol.st_shndx, symbol.st_value,
                        GELF_ST_TYPE(symbol.st_info) == STT_FUNC});
    }
  }
  return result;
}

std::map<std::uint64_t, ElfFile::Relocation> ElfFile::relocations(const Section& section) const {
  const std::string name(section.name);
  std::map<std::uint64_t, Relocation> result;
  for (const GElf_Rel& entry : records<GElf_Rel>(find_section(".rel" + name), gelf_getrel)) {
    result[entry.r_offset] = {GELF_R_SYM(entry.r_info)};
  }
  for (const GElf_Rela& entry : records<GElf_Rela>(find_section(".rela" + name), gelf_getrela)) {
    result[entry.r_offset] = {GELF_R_SYM(entry.r_info), entry.r_addend};
  }
  return result;
}

std::vector<std::string_view> ElfFile::dynamic_strings(std::int64_t tag) const {
  std::vector<std::string_view> result;
  const Section* table = find_section(".dynamic");
  for (const GElf_Dyn& entry : records<GElf_Dyn>(table, gelf_getdyn)) {
    if (entry.d_tag == tag) result.push_back(string_at(table->link, entry.d_un.d_val));
  }
  return result;
}

}  // namespace warpstep::ptx

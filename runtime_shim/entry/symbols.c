#include "runtime_shim/entry/symbols.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

MappedFile map_file(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return (MappedFile){0};
  struct stat status;
  const size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
  char* bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  return (MappedFile){bytes == MAP_FAILED ? NULL : bytes, size};
}

static bool lies_within(size_t offset, size_t size, size_t file_size) {
  return offset <= file_size && size <= file_size - offset;
}

// The loader has checked the file's header, but never looks at its sections.
SymbolTable symbol_table(const char* file, size_t size, Elf64_Word type) {
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)file;
  const SymbolTable none = {0};
  if (!lies_within(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size)) return none;
  const Elf64_Shdr* sections = (const Elf64_Shdr*)(file + header->e_shoff);
  for (const Elf64_Shdr* table = sections; table < sections + header->e_shnum; ++table) {
    if (table->sh_type != type || table->sh_link >= header->e_shnum) continue;
    const Elf64_Shdr* names = &sections[table->sh_link];
    if (!lies_within(table->sh_offset, table->sh_size, size) || names->sh_size == 0 ||
        !lies_within(names->sh_offset, names->sh_size, size) ||
        file[names->sh_offset + names->sh_size - 1] != '\0') {
      return none;
    }
    return (SymbolTable){(const Elf64_Sym*)(file + table->sh_offset),
                         table->sh_size / sizeof(Elf64_Sym), file + names->sh_offset,
                         names->sh_size};
  }
  return none;
}

const char* symbol_name(const SymbolTable* table, const Elf64_Sym* symbol) {
  return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

void* find_symbol(const SymbolTable* table, const char* name, Elf64_Addr base) {
  for (size_t i = 0; i < table->count; ++i) {
    const Elf64_Sym* symbol = &table->symbols[i];
    const int type = ELF64_ST_TYPE(symbol->st_info);
    if ((type == STT_FUNC || type == STT_OBJECT) && symbol->st_shndx != SHN_UNDEF &&
        strcmp(symbol_name(table, symbol), name) == 0) {
      return (void*)(base + symbol->st_value);
    }
  }
  return NULL;
}

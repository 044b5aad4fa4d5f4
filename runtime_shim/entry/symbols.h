// The symbol tables of an ELF file that is mapped whole.
#pragma once

#include <elf.h>
#include <stddef.h>

typedef struct {
  const Elf64_Sym* symbols;
  size_t count;
  const char* names;
  size_t names_size;
} SymbolTable;

typedef struct {
  /// Null if it cannot be read.
  char* bytes;
  size_t size;
} MappedFile;

/// For reading. The caller unmaps it.
MappedFile map_file(const char* path);

/// `type` is SHT_SYMTAB or SHT_DYNSYM. The table is empty if it is missing or damaged.
SymbolTable symbol_table(const char* file, size_t size, Elf64_Word type);

/// Empty if the name lies outside the table.
const char* symbol_name(const SymbolTable* table, const Elf64_Sym* symbol);

/// Null unless the file, which is loaded at `base`, defines a function or variable of that name.
void* find_symbol(const SymbolTable* table, const char* name, Elf64_Addr base);

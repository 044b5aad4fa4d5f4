#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpstep::gdb {

/// An x86-64 executable with symbols and debug sections. It takes addresses but holds no contents.
struct ElfContents {
  struct Symbol {
    std::string name;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
  };
  /// It reaches from its first symbol to its last.
  struct Region {
    std::string name;
    bool is_code = false;
    std::vector<Symbol> symbols;
  };
  struct Section {
    std::string name;
    std::string bytes;
  };
  std::vector<Region> regions;
  std::vector<Section> sections;
};

[[nodiscard]] std::string write_elf(const ElfContents& contents);

}  // namespace warpstep::gdb

// Reads the sections and symbols of 64-bit little-endian ELF files: cubins and host programs.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "ptx/device_code.hpp"

struct Elf;

namespace warpstep::ptx {

/// Points into the caller's bytes, and trusts nothing in them. Throws Error.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    std::size_t index = 0;
    std::uint32_t link = 0;
    Bytes data;
    std::uint64_t flags = 0;
  };
  struct Symbol {
    std::string_view name;
    /// 0 if it is not defined here.
    std::size_t section = 0;
    std::uint64_t value = 0;
    bool is_function = false;
  };
  struct Relocation {
    std::size_t symbol = 0;
    /// None where it is kept in the place itself.
    std::optional<std::int64_t> addend;
  };

  [[nodiscard]] static bool is_elf(Bytes bytes);
  explicit ElfFile(Bytes bytes);

  /// 90 for a cubin for sm_90; 0 for host code.
  [[nodiscard]] unsigned cuda_architecture() const { return cuda_architecture_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  /// Null if there is none.
  [[nodiscard]] const Section* find_section(std::string_view name) const;
  /// The full table, by index, and then the dynamic one.
  [[nodiscard]] std::vector<Symbol> symbols() const;
  /// By the offset in `section` that each applies to.
  [[nodiscard]] std::map<std::uint64_t, Relocation> relocations(const Section& section) const;
  /// The values of the dynamic entries with a tag such as DT_NEEDED.
  [[nodiscard]] std::vector<std::string_view> dynamic_strings(std::int64_t tag) const;

 private:
  [[nodiscard]] std::string_view string_at(std::size_t table, std::uint64_t offset) const;
  template <class Record, class Read>
  [[nodiscard]] std::vector<Record> records(const Section* table, Read read) const;

  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::vector<Section> sections_;
  unsigned cuda_architecture_ = 0;
};

}  // namespace warpstep::ptx

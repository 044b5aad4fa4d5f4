#include "ptx/machine_code/cubin.hpp"

#include <algorithm>

#include "ptx/bytes.hpp"
#include "ptx/dwarf/cursor.hpp"
#include "ptx/elf.hpp"

namespace warpstep::ptx {
namespace {

using Symbols = std::vector<ElfFile::Symbol>;

Section copy_of(const ElfFile::Section& section) { return {std::string(as_text(section.data))}; }

/// The records that `cuobjdump --dump-elf` lists: a format, an attribute, and a value or its size.
void read_attributes(const Section& info, std::size_t symbol, KernelResources& resources) {
  constexpr unsigned kSizedFormat = 4;
  constexpr unsigned kLeastStackSize = 0x12;
  constexpr unsigned kRegisterCount = 0x2f;
  constexpr unsigned kBarrierCount = 0x4c;
  constexpr std::uint32_t kUnboundedStack = 0xffffffff;
  for (dwarf::Cursor cursor(info, 0); !cursor.at_end();) {
    const std::uint64_t format = cursor.fixed(1);
    const std::uint64_t attribute = cursor.fixed(1);
    const std::uint64_t size = cursor.fixed(2);
    if (attribute == kBarrierCount) resources.barriers = static_cast<std::uint8_t>(size);
    if (format != kSizedFormat) continue;
    dwarf::Cursor record = cursor.part(size);
    if (attribute != kLeastStackSize && attribute != kRegisterCount) continue;
    if (record.fixed(4) != symbol) continue;
    const auto value = static_cast<std::uint32_t>(record.fixed(4));
    if (attribute == kRegisterCount) resources.registers = value;
    if (attribute == kLeastStackSize && value != kUnboundedStack) resources.stack_bytes = value;
  }
}

/// A function moves the stack pointer before it saves any register.
std::uint32_t frame_size(dwarf::Cursor instructions) {
  constexpr unsigned kAdvanceLocation4 = 0x04;
  constexpr unsigned kDefineFrameAddress = 0x0c;
  std::uint64_t size = 0;
  while (!instructions.at_end()) {
    const std::uint64_t opcode = instructions.fixed(1);
    if (opcode == kAdvanceLocation4) {
      instructions.fixed(4);
    } else if (opcode == kDefineFrameAddress) {
      instructions.unsigned_leb();
      size = std::max(size, instructions.unsigned_leb());
    } else {
      break;
    }
  }
  return static_cast<std::uint32_t>(size);
}

/// Only DWARF's call frame information gives the frames of an optimised recursive kernel.
void read_frames(const ElfFile& cubin, const Symbols& symbols, std::string_view kernel,
                 KernelResources& resources) {
  const ElfFile::Section* section = cubin.find_section(".debug_frame");
  if (section == nullptr) return;
  // An optimised kernel has a copy of its own of each function that it calls.
  const std::string own_copy = std::string("$").append(kernel).append("$");
  std::map<std::pair<std::size_t, std::uint64_t>, std::string_view> functions;
  for (const ElfFile::Symbol& symbol : symbols) {
    const bool is_own = symbol.name.starts_with(own_copy);
    if (!symbol.is_function || (symbol.name.starts_with('$') && !is_own)) continue;
    functions[{symbol.section, symbol.value}] = symbol.name.substr(is_own ? own_copy.size() : 0);
  }
  const auto relocations = cubin.relocations(*section);
  const Section entries = copy_of(*section);
  for (dwarf::Cursor cursor(entries, 0); !cursor.at_end();) {
    const std::uint64_t short_length = cursor.fixed(4);
    const bool is_dwarf64 = short_length == 0xffffffff;
    dwarf::Cursor entry = cursor.part(is_dwarf64 ? cursor.fixed(8) : short_length);
    const bool is_common =
        static_cast<std::uint32_t>(entry.fixed(is_dwarf64 ? 8 : 4)) == 0xffffffff;
    const auto start = relocations.find(entry.offset());
    if (is_common || start == relocations.end() || start->second.symbol >= symbols.size()) continue;
    const ElfFile::Symbol& base = symbols[start->second.symbol];
    const auto offset = static_cast<std::uint64_t>(start->second.addend.value_or(entry.fixed(8)));
    entry.fixed(8);  // the size of the code
    const auto function = functions.find({base.section, base.value + offset});
    if (function == functions.end()) continue;
    const std::uint32_t size = frame_size(entry);
    if (size != 0) resources.frames[std::string(function->second)] = size;
  }
}

}  // namespace

ResourceTable read_resources(Bytes cubin, std::string_view kernel) {
  const ElfFile elf(cubin);
  const Symbols symbols = elf.symbols();
  const auto symbol = std::ranges::find(symbols, kernel, &ElfFile::Symbol::name);
  const ElfFile::Section* info = elf.find_section(".nv.info");
  if (symbol == symbols.end() || info == nullptr) return {};
  KernelResources resources;
  const auto index = static_cast<std::size_t>(symbol - symbols.begin());
  read_attributes(copy_of(*info), index, resources);
  // CUDA 12 has the barriers among the flags of the code's section, and 13 in a record.
  if (const ElfFile::Section* code = elf.find_section(std::string(".text.").append(kernel))) {
    resources.barriers = code->flags >> 20 & 0x1f;
  }
  if (const ElfFile::Section* own = elf.find_section(std::string(".nv.info.").append(kernel))) {
    read_attributes(copy_of(*own), index, resources);
  }
  read_frames(elf, symbols, kernel, resources);
  return {{std::string(kernel), std::move(resources)}};
}

}  // namespace warpstep::ptx

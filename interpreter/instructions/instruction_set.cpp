#include "interpreter/instructions/instruction_set.hpp"

#include <unordered_map>

namespace warpstep {

const std::vector<InstructionFamily>& instruction_families() {
  static const std::vector<InstructionFamily> families = [] {
    std::vector<InstructionFamily> all;
    for (const auto folder : {arithmetic_families, core_families, async_families, matrix_families,
                              tensor_memory_families, texture_families}) {
      const std::vector<InstructionFamily> more = folder();
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }();
  return families;
}

const InstructionSpec* find_instruction(std::string_view name) {
  static const auto by_mnemonic = [] {
    std::unordered_map<std::string_view, const InstructionSpec*> table;
    for (const InstructionFamily& family : instruction_families()) {
      for (const InstructionSpec& spec : family.instructions) table[spec.mnemonic] = &spec;
    }
    return table;
  }();
  while (true) {
    if (const auto found = by_mnemonic.find(name); found != by_mnemonic.end()) return found->second;
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos) return nullptr;
    name = name.substr(0, dot);
  }
}

}  // namespace warpstep

#include "interpreter/instructions/tensor_memory/forms.hpp"

#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/instruction_set.hpp"

namespace warpstep {

std::vector<InstructionFamily> tensor_memory_families() {
  return {{"Allocation of tensor memory", tmem::allocation_instructions()},
          {"Loads and stores of tensor memory", tmem::transfer_instructions()},
          {"Matrix products in tensor memory", tmem::product_instructions()},
          {"Copies to tensor memory, commits and fences", tmem::pipeline_instructions()}};
}

namespace tmem {

std::uint8_t take_members(Decoder& decoder) {
  const auto members = decoder.take<std::uint8_t>({{"cta_group::1", 1}, {"cta_group::2", 2}});
  if (!members) decoder.reject("it needs .cta_group::1 or .cta_group::2");
  return *members;
}

Value tensor_address(Decoder& decoder, std::size_t operand) {
  const Decoder::AddressParts parts =
      decoder.address_parts(decoder.operand(operand), ptx::Space::shared);
  return parts.offset == 0 ? parts.base
                           : decoder.address(decoder.operand(operand), ptx::Space::shared);
}

std::uint32_t first_rank(const WarpContext& warp, unsigned lane, unsigned members) {
  const std::uint32_t first = warp.block->cluster_rank / members * members;
  if (members > 1 && first + members > warp.block->cluster.size()) {
    warp.fault(Fault::Kind::illegal_instruction, lane,
               "an instruction with .cta_group::2 runs in a block that has no peer: launch "
               "clusters with an even number of blocks");
  }
  return first;
}

void check_is_whole_warp(WarpContext& warp, const Instruction& in) {
  if (warp.active == kAllLanes) return;
  report(warp, {Misuse::Kind::tensor_lacks_lanes, Party::at(warp, in, lowest_lane(warp.active))});
}

std::uint32_t uniform_source(WarpContext& warp, const Instruction& in, std::size_t source) {
  const Register reg = in.info->sources()[source];
  const std::uint64_t first = warp.warp->get(reg, lowest_lane(warp.active));
  for (const unsigned lane : EachLane{warp.reports_sync ? warp.active : 0}) {
    if (warp.warp->get(reg, lane) == first) continue;
    report(warp, {Misuse::Kind::tensor_operand_varies, Party::at(warp, in, lane)});
    break;
  }
  return static_cast<std::uint32_t>(first);
}

}  // namespace tmem
}  // namespace warpstep

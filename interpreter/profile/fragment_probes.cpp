// The costs of wmma.load and wmma.store: those of the loads and stores that ptxas makes of them,
// one for each tile of 8 rows or columns.
#include "interpreter/profile/requests.hpp"
#include "ptx/module.hpp"
#include "text/text.hpp"

namespace warpstep::profile {
namespace {

struct Fragment {
  Request request;
  unsigned element_bits = 0;
  /// The matrix in memory: its rows or columns, which lie a stride apart.
  unsigned runs = 0;
  unsigned run_bytes = 0;
  /// Neighbouring lanes take different runs, as for wide sums that are stored by columns.
  bool crosses_runs = false;
};

/// Its sources are the address and the stride.
void count_fragment(WarpContext& warp, const Instruction& in) {
  const auto& fragment = in.detail<Fragment>();
  const unsigned size = fragment.request.size;
  const Address base = warp.get(in, 0, lowest_lane(warp.active));
  const Address pitch = warp.get(in, 1, lowest_lane(warp.active)) * fragment.element_bits / 8;
  const CostCounters counters(warp, in);
  const unsigned tile_bytes = (fragment.crosses_runs ? 8 : 4) * size;
  const auto count = [&](unsigned run, unsigned byte) {
    Lanes<Address> addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned own_run = fragment.crosses_runs ? lane % 4 * 2 : lane / 4;
      const unsigned own_place = fragment.crosses_runs ? lane / 4 : lane % 4;
      addresses[lane] = base + (run + own_run) * pitch + byte + Address{own_place} * size;
    }
    count_request(counters, fragment.request, addresses, warp.active);
  };
  for (unsigned run = 0; run < fragment.runs; run += 8) {
    for (unsigned byte = 0; byte < fragment.run_bytes; byte += tile_bytes) {
      count(run, byte);
      if (fragment.crosses_runs) count(run + 1, byte);
    }
  }
}

/// The number at `start`, as in "m16n16k8" and "bf16".
unsigned number_at(std::string_view text, std::size_t start) {
  unsigned number = 0;
  std::from_chars(text.data() + start, text.data() + text.size(), number);
  return number;
}

}  // namespace

Operation fragment_probe(const Operation& access) {
  std::string_view shape;
  Fragment fragment;
  for (const std::string_view modifier : split(access.origin.statement->name, '.')) {
    const std::size_t digit = modifier.find_first_of("123456789");
    if (modifier == "global") fragment.request.space = ptx::Space::global;
    if (modifier.starts_with("shared")) fragment.request.space = ptx::Space::shared;
    if (digit == modifier.npos) continue;
    modifier[0] == 'm' ? void(shape = modifier)
                       : void(fragment.element_bits = number_at(modifier, digit));
  }
  const auto extent = [&](char name) { return number_at(shape, shape.find(name) + 1); };
  const unsigned rows = extent(has_modifier(access, "b") ? 'k' : 'm');
  const unsigned columns = extent(has_modifier(access, "a") ? 'k' : 'n');
  const bool by_rows = has_modifier(access, "row");
  const unsigned element_bytes = fragment.element_bits / 8;
  const bool holds_wide_sums =
      (has_modifier(access, "c") || has_modifier(access, "d")) && element_bytes >= 4;
  fragment.runs = by_rows ? rows : columns;
  fragment.run_bytes = (by_rows ? columns : rows) * fragment.element_bits / 8;
  fragment.crosses_runs = holds_wide_sums && !by_rows;
  fragment.request.size =
      holds_wide_sums && by_rows ? 2 * element_bytes : std::max(element_bytes, 4U);
  if (fragment.run_bytes < 4 * fragment.request.size)
    fragment.request.size = fragment.run_bytes / 4;
  return probe_of(access, straight<count_fragment>, 2).with_detail(fragment);
}

}  // namespace warpstep::profile

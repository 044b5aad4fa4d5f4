#include "interpreter/access/studied_access.hpp"

#include "interpreter/access/row_access.hpp"
#include "interpreter/access/study.hpp"

namespace warpstep {
namespace {

using Word = std::uint32_t;

void study(WarpContext& warp, const Instruction& in) {
  Study found{*warp.row<Lanes<Word>>(in.slots[1])};
  const Lanes<Word>& keys = found.keys;
  const Word least = *std::min_element(keys.begin(), keys.end());
  bool fits = true;
  bool are_runs = true;
  bool are_alike = true;
  found.least = least;
  found.is_row = steps_by<PortableRows>(keys.data(), 4);
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    Word& start = found.starts[lane / 8];
    if (lane % 8 == 0) start = *std::min_element(&keys[lane], &keys[lane] + 8) - least;
    found.picks[lane] = static_cast<std::uint8_t>((keys[lane] - least - start) / 4);
    fits &= keys[lane] % 4 == 0 && keys[lane] - least - start < 32;
    are_runs &= found.picks[lane] == lane % 8;
    are_alike &= found.picks[lane] == 0;
    found.extent = std::max(found.extent, start + std::uint64_t{32});
  }
  using enum Study::Eights;
  found.eights = are_runs ? runs : are_alike ? one_word : picks;
  if (!fits) found.extent = std::uint64_t{1} << 32;
  *warp.row<Study>(in.slots[0]) = found;
}

template <class Isa, AccessKind Kind>
struct StudiedTransfer {
  using Access = RowAccess<Isa, Kind, AddressForm::word, Word>;
  static constexpr bool kLoads = Access::kLoads;

  WARPSTEP_AVX2 static const Instruction* run(WarpContext& warp, const Instruction& in) {
    if (!Access::moves_whole_row(warp, in) || (warp.reports(Kind) && !warp.take_foreseen(in)))
      return kApart<Isa, run_carefully>(warp, in);
    const Study& study = *warp.row<Study>(in.slots[kLoads ? 1 : 0]);
    std::byte* const memory = memory_of(warp, in, study);
    if (memory == nullptr) return Access::as_row(warp, in);
    move(warp, in, memory, study);
    return &in + 1;
  }

  WARPSTEP_AVX2 static void move(WarpContext& warp, const Instruction& in, std::byte* memory,
                                 const Study& study) {
    Word* const cells = Access::row(warp, in);
    kLoads ? load(cells, memory, study) : Isa::copy(reinterpret_cast<Word*>(memory), cells);
  }

  /// For observers, and for some of the lanes.
  WARPSTEP_AVX2 static const Instruction* run_carefully(WarpContext& warp, const Instruction& in) {
    const Study& study = *warp.row<Study>(in.slots[kLoads ? 1 : 0]);
    std::byte* const memory = memory_of(warp, in, study);
    if (memory == nullptr) return Access::as_row(warp, in);
    const bool is_reported = warp.reports(Kind) && !warp.take_foreseen(in);
    const LaneMask lanes = is_reported ? report(warp, in, study) : warp.active;
    if (lanes == kAllLanes) {
      move(warp, in, memory, study);
    } else if constexpr (kLoads) {
      SpreadRoom loaded;
      load(loaded.data(), memory, study);
      Isa::merge(Access::row(warp, in), loaded.data(), lanes);
    } else {
      Isa::merge(reinterpret_cast<Word*>(memory), Access::row(warp, in), lanes);
    }
    return &in + 1;
  }

  static LaneMask report(WarpContext& warp, const Instruction& in, const Study& study) {
    const auto offset = static_cast<Address>(in.mode<Addressing>().offset);
    return report_access(warp, in, ptx::Space::shared, study.is_row ? study.least + offset : offset,
                         study.is_row ? Access::Operands::row_offsets() : study.keys.data(),
                         study.is_row, true);
  }

  static std::byte* memory_of(WarpContext& warp, const Instruction& in, const Study& study) {
    return kLoads || study.is_row ? study.memory_of(warp, in) : nullptr;
  }

  WARPSTEP_AVX2 static void load(Word* __restrict cells, const std::byte* memory,
                                 const Study& study) {
    RowOfEights loaded;
    study.load(memory, loaded);
    Isa::set(cells, loaded);
  }
};

template <class Isa>
Handler handler_for(bool loads) {
  return loads ? kApart<Isa, StudiedTransfer<Isa, AccessKind::load>::run>
               : kApart<Isa, StudiedTransfer<Isa, AccessKind::store>::run>;
}

}  // namespace

Handler study_handler() { return straight<study>; }

Handler studied_handler(VectorIsa isa, AccessKind kind) {
  const bool loads = kind == AccessKind::load;
  return isa == VectorIsa::avx512 ? handler_for<Avx512Rows>(loads) : handler_for<Avx2Rows>(loads);
}

}  // namespace warpstep

// Each pattern has a function of its own, so that the simple ones need no stack frame.
#include "interpreter/instructions/core/row_transfer.hpp"

#include <immintrin.h>

#include "interpreter/instructions/core/row_operands.hpp"

// NOLINTBEGIN(portability-simd-intrinsics)
namespace warpstep {
namespace {

using Word = std::uint32_t;

#define WARPSTEP_HANDLER [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 static const Instruction*

/// Eight words from the 32 bytes at `memory`, in the order that the low bits of `picks` give.
WARPSTEP_AVX2 inline __m256i pick_eight(const void* memory, __m256i picks) {
  return _mm256_permutevar8x32_epi32(_mm256_loadu_si256(static_cast<const __m256i*>(memory)),
                                     picks);
}

/// Later warps mostly go on where this one stops. With so many instructions between their accesses,
/// the processor does not look far enough ahead by itself.
template <class T>
void prefetch_later_row(const T* row) {
  constexpr std::uintptr_t kRowsAhead = 12;
  const auto later = reinterpret_cast<std::uintptr_t>(row) + kRowsAhead * sizeof(Lanes<T>);
#pragma GCC unroll 4
  for (std::size_t line = 0; line < sizeof(Lanes<T>); line += sizeof(CacheLine)) {
    __builtin_prefetch(reinterpret_cast<const void*>(later + line));
  }
}

template <AccessKind Kind, AddressForm Form, class T>
struct RowTransfer {
  static constexpr bool kLoads = Kind == AccessKind::load;
  using Operands = RowOperands<Form, T>;

  static Operands operands(WarpContext& warp, const Instruction& in) {
    return {warp, in, &in.slots[kLoads ? 1 : 0]};
  }
  static T* row(WarpContext& warp, const Instruction& in) {
    return warp.row<T>(in.slots[kLoads ? 0 : 1 + is_indexed(Form)]);
  }
  static bool moves_whole_row(const WarpContext& warp, const Instruction& in) {
    return (warp.active | (kLoads ? in.spare_lanes : 0)) == kAllLanes;
  }
  static const Instruction* spread(WarpContext& warp, const Instruction& in) {
    return kSpreadHandlers[!kLoads][sizeof(T) == 8][static_cast<unsigned>(Form)](warp, in);
  }
  static const Instruction* scattered(WarpContext& warp, const Instruction& in) {
    if constexpr (kLoads && sizeof(T) == 4) return gather(warp, in);
    return spread(warp, in);
  }

  WARPSTEP_HANDLER run(WarpContext& warp, const Instruction& in) {
    if (warp.reports(Kind)) return run_carefully(warp, in);
    if (warp.active != kAllLanes) return run_partly(warp, in);
    const Operands at = operands(warp, in);
    if (!at.starts_nearby()) return scattered(warp, in);
    if (!at.is_row()) return kLoads ? load_nearby(warp, in) : run_unmapped(warp, in);
    T* const memory = at.memory(at.keys.address(0));
    if (Form != AddressForm::word) prefetch_later_row(memory);
    kLoads ? copy_row(row(warp, in), memory) : copy_row(memory, row(warp, in));
    return &in + 1;
  }

  /// Inactive lanes often hold equal keys, which must not pass for a pattern.
  WARPSTEP_HANDLER run_partly(WarpContext& warp, const Instruction& in) {
    const Keys<Form> keys = operands(warp, in).keys;
    const Address span = keys.address(kWarpSize - 1) - keys.address(0);
    if (span == (kWarpSize - 1) * sizeof(T)) return run_carefully(warp, in);
    // One test, since the first half alone is hard to predict.
    const LaneMask doubts = (~warp.active & (lane_bit(0) | lane_bit(7))) |
                            LaneMask{!operands(warp, in).starts_nearby()};
    return kLoads && doubts == 0 ? load_nearby(warp, in) : scattered(warp, in);
  }

  /// For observers, and for some of the lanes.
  WARPSTEP_HANDLER run_carefully(WarpContext& warp, const Instruction& in) {
    const Operands at = operands(warp, in);
    if (!at.starts_nearby() || !at.is_row()) return spread(warp, in);
    T* const memory = at.memory(at.keys.address(0));
    const LaneMask lanes =
        warp.reports(Kind) ? at.report(warp, in, memory, at.row_offsets()) : warp.active;
    if (Form != AddressForm::word) prefetch_later_row(memory);
    T* const to = kLoads ? row(warp, in) : memory;
    const T* const from = kLoads ? memory : row(warp, in);
    if (lanes == kAllLanes) {
      copy_row(to, from);
    } else if (kLoads || Form == AddressForm::word) {
      Avx2Rows::merge(to, from, lanes);
    } else {
      // Others may be writing the neighbouring bytes of global memory.
      for (const unsigned lane : EachLane{lanes}) to[lane] = from[lane];
    }
    return &in + 1;
  }

  /// In a sandbox, no site has the memory that the launch writes.
  WARPSTEP_HANDLER run_unmapped(WarpContext& warp, const Instruction& in) {
    if constexpr (Form != AddressForm::word) {
      Sandbox* sandbox = warp.environment->sandbox;
      if (sandbox == nullptr || warp.active != kAllLanes) return spread(warp, in);
      const Operands at(warp, in, &in.slots[kLoads ? 1 : 0],
                        sandbox->opened(in.site, Use::written));
      if (at.is_row()) {
        auto* home = reinterpret_cast<std::byte*>(at.memory(at.keys.address(0)));
        auto* cells = reinterpret_cast<std::byte*>(row(warp, in));
        kLoads ? sandbox->read(home, sizeof(Lanes<T>), cells)
               : sandbox->write(home, sizeof(Lanes<T>), cells);
        return &in + 1;
      }
    }
    return spread(warp, in);
  }

  /// All lanes read one element; or, as in tiles, each eight read from within eight words.
  WARPSTEP_HANDLER load_nearby(WarpContext& warp, const Instruction& in) {
    const Operands at = operands(warp, in);
    if (at.range.size == 0) return run_unmapped(warp, in);
    if (!moves_whole_row(warp, in)) return scattered(warp, in);
    if (at.keys.row[kWarpSize - 1] == at.keys.row[0] && steps_by<Avx2Rows>(at.keys.row, 0)) {
      if (!at.holds(at.keys.address(0), 1)) return spread(warp, in);
      std::fill_n(row(warp, in), kWarpSize, *at.memory(at.keys.address(0)));
      return &in + 1;
    }
    if constexpr (sizeof(T) == 4) {
      if (load_clustered(row(warp, in), at)) return &in + 1;
    }
    return scattered(warp, in);
  }

  WARPSTEP_AVX2 static bool load_clustered(T* cells, const Operands& at) {
    using Key = std::make_unsigned_t<typename Keys<Form>::Key>;
    std::array<std::uint64_t, 4> starts{};
    std::uint64_t bits = 0;
    std::uint64_t last = 0;
    EightWords steps[4];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes
    EightWords strays = {};
#pragma GCC unroll 4
    for (unsigned group = 0; group < 4; ++group) {
      const auto* keys = reinterpret_cast<const Key*>(at.keys.row) + 8 * group;
      distances_of_eight(keys, keys[0], steps[group], strays);
      starts[group] = at.keys.address(8 * group);
      // An index near the end of its range could wrap round.
      bits |= is_indexed(Form) ? starts[group] | keys[0] >> 30 : starts[group];
      last = std::max(last, starts[group]);
    }
    strays |= (steps[0] | steps[1] | steps[2] | steps[3]) & ~(7 * Operands::kKeyStep);
    if (bits % sizeof(T) != 0 || !at.holds(last, 8) || !is_zero(strays, Avx2Rows{})) return false;
    const std::byte* bytes = at.range.bytes;
#pragma GCC unroll 4
    for (unsigned group = 0; group < 4; ++group) {
      reinterpret_cast<__m256i*>(cells)[group] = pick_eight(
          bytes + starts[group], reinterpret_cast<__m256i>(steps[group] / Operands::kKeyStep));
    }
    return true;
  }

  /// By single loads, which AMD's processors do faster than a gather instruction.
  WARPSTEP_HANDLER gather(WarpContext& warp, const Instruction& in) {
    const LaneMask lanes = warp.active;
    SpreadRoom room;
    const std::byte* bytes = operands(warp, in).scatter(lanes, room);
    if (bytes == nullptr) return spread(warp, in);
    auto* cells = reinterpret_cast<EightWords*>(row(warp, in));
    keep_in_memory(room);
    const auto word = [&](unsigned lane) {
      return *reinterpret_cast<const int*>(bytes +
                                           std::size_t{room[lane]} * (4 / Operands::kKeyStep));
    };
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      __m128i halves[2];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes
#pragma GCC unroll 2
      for (unsigned half = 0; half < 2; ++half) {
        const unsigned first = lane + 4 * half;
        __m128i four = _mm_insert_epi32(_mm_cvtsi32_si128(word(first)), word(first + 1), 1);
        halves[half] =
            _mm_insert_epi32(_mm_insert_epi32(four, word(first + 2), 2), word(first + 3), 3);
      }
      const auto loaded = reinterpret_cast<EightWords>(_mm256_set_m128i(halves[1], halves[0]));
      const EightWords own = *reinterpret_cast<const EightWords*>(&kLaneBits[lane]);
      cells[lane / 8] = (own & lanes) == own ? loaded : cells[lane / 8];
    }
    return &in + 1;
  }
};

template <AddressForm Form>
struct GroupedLoad {
  using Plain = RowTransfer<AccessKind::load, Form, Word>;

  static LoadGroup& group_of(WarpContext& warp, const Instruction& in) {
    return warp.environment->load_groups[in.mode<Addressing>().group];
  }

  WARPSTEP_HANDLER lead(WarpContext& warp, const Instruction& in) {
    group_of(warp, in).is_fetched = false;
    // Where a debugger or a seed rules, another warp may run between the group's loads.
    const bool is_alone = warp.may_hand_over && !warp.reports_loads;
    return is_alone && !Plain::operands(warp, in).starts_nearby() ? fetch(warp, in)
                                                                  : Plain::run(warp, in);
  }

  WARPSTEP_HANDLER follow(WarpContext& warp, const Instruction& in) {
    const LoadGroup& group = group_of(warp, in);
    if (!group.is_fetched) return Plain::run(warp, in);
    const Word* fetched = group.rows[in.mode<Addressing>().word_in_group].data();
    Plain::moves_whole_row(warp, in) ? copy_row(Plain::row(warp, in), fetched)
                                     : Avx2Rows::merge(Plain::row(warp, in), fetched, warp.active);
    return &in + 1;
  }

  WARPSTEP_HANDLER fetch(WarpContext& warp, const Instruction& in) {
    SpreadRoom room;
    const std::byte* bytes = Plain::operands(warp, in).scatter(warp.active, room, 4);
    if (bytes == nullptr) return Plain::run(warp, in);
    keep_in_memory(room);
    LoadGroup& group = group_of(warp, in);
    const auto words = [&](unsigned lane) {
      return reinterpret_cast<const float*>(bytes + std::size_t{room[lane]} *
                                                        (4 / Plain::Operands::kKeyStep));
    };
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      // Two 4x4 transposes, one in each half of the vectors.
      const __m256 a = _mm256_loadu2_m128(words(lane + 4), words(lane));
      const __m256 b = _mm256_loadu2_m128(words(lane + 5), words(lane + 1));
      const __m256 c = _mm256_loadu2_m128(words(lane + 6), words(lane + 2));
      const __m256 d = _mm256_loadu2_m128(words(lane + 7), words(lane + 3));
      const __m256 ab_low = _mm256_unpacklo_ps(a, b);
      const __m256 ab_high = _mm256_unpackhi_ps(a, b);
      const __m256 cd_low = _mm256_unpacklo_ps(c, d);
      const __m256 cd_high = _mm256_unpackhi_ps(c, d);
      const auto eight = [&](unsigned word) {
        return reinterpret_cast<float*>(&group.rows[word][lane]);
      };
      _mm256_store_ps(eight(0), _mm256_shuffle_ps(ab_low, cd_low, 0x44));
      _mm256_store_ps(eight(1), _mm256_shuffle_ps(ab_low, cd_low, 0xee));
      _mm256_store_ps(eight(2), _mm256_shuffle_ps(ab_high, cd_high, 0x44));
      _mm256_store_ps(eight(3), _mm256_shuffle_ps(ab_high, cd_high, 0xee));
    }
    group.is_fetched = true;
    return follow(warp, in);
  }

  static Handler handler(Addressing addressing) {
    return addressing.word_in_group == 0 ? lead : follow;
  }
};

/// What `study` leaves in a wide register.
struct Study {
  /// So that every other way can take it for the register that it was made from.
  Lanes<Word> keys;
  /// For each eight lanes: how far above `least` they start, and the word that each then takes.
  std::array<Word, 4> starts;
  Lanes<std::uint8_t> picks;
  std::uint64_t least;
  /// The bytes from `least` on that a load may read; too many for any memory if there is no
  /// pattern.
  std::uint64_t extent;
  bool is_row;
  /// What each eight lanes read.
  enum class Eights : std::uint8_t { runs, one_word, picks } eights;
};
static_assert(sizeof(Study) <= sizeof(Lanes<std::uint64_t>));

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

template <AccessKind Kind>
struct StudiedTransfer {
  using Plain = RowTransfer<Kind, AddressForm::word, Word>;
  static constexpr bool kLoads = Plain::kLoads;

  WARPSTEP_HANDLER run(WarpContext& warp, const Instruction& in) {
    if (warp.reports(Kind) || !Plain::moves_whole_row(warp, in)) return run_carefully(warp, in);
    const Study& study = *warp.row<Study>(in.slots[kLoads ? 1 : 0]);
    std::byte* const memory = memory_of(warp, in, study);
    if (memory == nullptr) return Plain::run(warp, in);
    move(warp, in, memory, study);
    return &in + 1;
  }

  WARPSTEP_AVX2 static void move(WarpContext& warp, const Instruction& in, std::byte* memory,
                                 const Study& study) {
    Word* const cells = Plain::row(warp, in);
    kLoads ? load(cells, memory, study) : copy_row(reinterpret_cast<Word*>(memory), cells);
  }

  /// For observers, and for some of the lanes.
  WARPSTEP_HANDLER run_carefully(WarpContext& warp, const Instruction& in) {
    const Study& study = *warp.row<Study>(in.slots[kLoads ? 1 : 0]);
    std::byte* const memory = memory_of(warp, in, study);
    if (memory == nullptr) return Plain::run(warp, in);
    const LaneMask lanes = warp.reports(Kind) ? report(warp, in, study) : warp.active;
    if (lanes == kAllLanes) {
      move(warp, in, memory, study);
    } else if constexpr (kLoads) {
      SpreadRoom loaded;
      load(loaded.data(), memory, study);
      Avx2Rows::merge(Plain::row(warp, in), loaded.data(), lanes);
    } else {
      Avx2Rows::merge(reinterpret_cast<Word*>(memory), Plain::row(warp, in), lanes);
    }
    return &in + 1;
  }

  static LaneMask report(WarpContext& warp, const Instruction& in, const Study& study) {
    const auto offset = static_cast<Address>(in.mode<Addressing>().offset);
    return report_access(warp, in, ptx::Space::shared, study.is_row ? study.least + offset : offset,
                         study.is_row ? Plain::Operands::row_offsets() : study.keys.data(),
                         study.is_row);
  }

  /// Of the lowest address; null if the study is of no use.
  static std::byte* memory_of(WarpContext& warp, const Instruction& in, const Study& study) {
    const MappedRange& shared = warp.ranges[kSharedSite];
    const std::int64_t start =
        static_cast<std::int64_t>(study.least) + in.mode<Addressing>().offset;
    if (start < 0 || start + study.extent > shared.size || (!kLoads && !study.is_row))
      return nullptr;
    if (shared.bytes == nullptr) __builtin_unreachable();
    return shared.bytes + start;
  }

  WARPSTEP_AVX2 static void load(Word* __restrict cells, const std::byte* memory,
                                 const Study& study) {
    using enum Study::Eights;
    if (study.eights == runs) return load_eights<runs>(cells, memory, study);
    if (study.eights == one_word) return load_eights<one_word>(cells, memory, study);
    load_eights<picks>(cells, memory, study);
  }

  template <Study::Eights Eights>
  WARPSTEP_AVX2 static void load_eights(Word* __restrict cells, const std::byte* memory,
                                        const Study& study) {
#pragma GCC unroll 4
    for (std::size_t group = 0; group < 4; ++group) {
      const std::byte* start = memory + study.starts[group];
      __m256i& eight = reinterpret_cast<__m256i*>(cells)[group];
      if constexpr (Eights == Study::Eights::runs) {
        eight = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(start));
      } else if constexpr (Eights == Study::Eights::one_word) {
        eight = _mm256_set1_epi32(*reinterpret_cast<const int*>(start));
      } else {
        const auto* picks = reinterpret_cast<const __m128i*>(&study.picks[8 * group]);
        eight = pick_eight(start, _mm256_cvtepu8_epi32(_mm_loadl_epi64(picks)));
      }
    }
  }
};

#undef WARPSTEP_HANDLER

template <AccessKind Kind, class T>
constexpr std::array<Handler, 4> kByForm = {RowTransfer<Kind, AddressForm::word, T>::run,
                                            RowTransfer<Kind, AddressForm::wide, T>::run,
                                            RowTransfer<Kind, AddressForm::signed_index, T>::run,
                                            RowTransfer<Kind, AddressForm::unsigned_index, T>::run};

template <AccessKind Kind>
Handler by_size(Addressing addressing) {
  return (addressing.size_shift == 2
              ? kByForm<Kind, Word>
              : kByForm<Kind, std::uint64_t>)[static_cast<unsigned>(addressing.form)];
}

}  // namespace

Handler row_handler(AccessKind kind, Addressing addressing) {
  return kind == AccessKind::load ? by_size<AccessKind::load>(addressing)
                                  : by_size<AccessKind::store>(addressing);
}

Handler grouped_load_handler(Addressing addressing) {
  constexpr std::array kChoosers = {GroupedLoad<AddressForm::word>::handler,
                                    GroupedLoad<AddressForm::wide>::handler,
                                    GroupedLoad<AddressForm::signed_index>::handler,
                                    GroupedLoad<AddressForm::unsigned_index>::handler};
  return kChoosers[static_cast<unsigned>(addressing.form)](addressing);
}

std::optional<StudiedAccess> studied_access(VectorIsa isa, AccessMode mode, Addressing addressing) {
  const bool loads = mode.kind == AccessKind::load;
  if (isa == VectorIsa::portable || addressing.form != AddressForm::word || mode.size != 4 ||
      addressing.count != 1 || addressing.offset % 4 != 0 || (loads && mode.order != Order::weak)) {
    return std::nullopt;
  }
  return StudiedAccess{straight<study>, loads ? StudiedTransfer<AccessKind::load>::run
                                              : StudiedTransfer<AccessKind::store>::run};
}

}  // namespace warpstep
// NOLINTEND(portability-simd-intrinsics)

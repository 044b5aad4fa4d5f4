#include "interpreter/access/local_transfer.hpp"

#include "interpreter/access/row_access.hpp"

namespace warpstep {
namespace {

template <class Isa, AccessKind Kind, AddressForm Form, class T>
struct LocalTransfer {
  using Access = RowAccess<Isa, Kind, Form, T>;

  WARPSTEP_AVX2 static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const Keys<Form> keys(warp, in, &in.slots[Access::kLoads ? 1 : 0], std::countr_zero(sizeof(T)));
    const Address address = keys.address(0);
    const std::size_t stride = warp.warp->local_stride;
    if (address >= stride || address + sizeof(T) > stride || address % sizeof(T) != 0 ||
        !steps_by<Avx2Rows>(keys.row, 0)) {
      return Access::spread(warp, in);
    }
    static constexpr Lanes<std::uint32_t> kZeros{};
    const LaneMask lanes = warp.reports(Kind) ? report_access(warp, in, ptx::Space::local, address,
                                                              kZeros.data(), false)
                                              : warp.active;
    std::byte* const first = warp.warp->local.data() + address;
    T* const cells = Access::row(warp, in);
    if (lanes != kAllLanes) {
      for (const unsigned lane : EachLane{lanes}) move(cells[lane], first + lane * stride);
    } else if constexpr (Access::kLoads) {
      load_row(cells, first, stride, std::make_index_sequence<32 / sizeof(T)>());
    } else {
      store_row(cells, first, stride);
    }
    return &in + 1;
  }

  static T& element(std::byte* memory) { return *reinterpret_cast<T*>(memory); }
  static void move(T& cell, std::byte* memory) {
    Access::kLoads ? cell = element(memory) : element(memory) = cell;
  }

  /// It stores whole vectors, or the next instruction's loads would wait for the parts.
  template <std::size_t... Lane>
  WARPSTEP_AVX2 static void load_row(T* cells, std::byte* memory, std::size_t stride,
                                     std::index_sequence<Lane...> /*unused*/) {
    using Vector [[gnu::vector_size(32)]] = T;
    constexpr std::size_t kLanes = sizeof...(Lane);
    RowOfEights loaded;
    for (std::size_t half = 0; half < sizeof(T) / 4; ++half) {
#pragma GCC unroll 4
      for (EightWords& part : loaded) {
        part = reinterpret_cast<EightWords>(Vector{element(memory + Lane * stride)...});
        memory += kLanes * stride;
        // Or the compiler works out all 32 places first, and has no registers for them.
        asm("" : "+r"(memory));
      }
      Isa::set(reinterpret_cast<std::uint32_t*>(cells) + half * kWarpSize, loaded);
    }
  }

  static void store_row(T* cells, std::byte* memory, std::size_t stride) {
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kWarpSize; ++lane, memory += stride) move(cells[lane], memory);
  }
};

template <class Isa, AccessKind Kind, class T>
constexpr std::array<Handler, 4> kByForm = {
    kApart<Isa, LocalTransfer<Isa, Kind, AddressForm::word, T>::run>,
    kApart<Isa, LocalTransfer<Isa, Kind, AddressForm::wide, T>::run>,
    kApart<Isa, LocalTransfer<Isa, Kind, AddressForm::signed_index, T>::run>,
    kApart<Isa, LocalTransfer<Isa, Kind, AddressForm::unsigned_index, T>::run>};

template <class Isa>
constexpr AccessHandlers kHandlersFor = {
    {{kByForm<Isa, AccessKind::load, std::uint32_t>, kByForm<Isa, AccessKind::load, std::uint64_t>},
     {kByForm<Avx2Rows, AccessKind::store, std::uint32_t>,
      kByForm<Avx2Rows, AccessKind::store, std::uint64_t>}}};

}  // namespace

Handler local_handler(VectorIsa isa, AccessKind kind, Addressing addressing) {
  const AccessHandlers& handlers =
      isa == VectorIsa::avx512 ? kHandlersFor<Avx512Rows> : kHandlersFor<Avx2Rows>;
  return handlers[kind != AccessKind::load][addressing.size_shift == 3]
                 [static_cast<unsigned>(addressing.form)];
}

}  // namespace warpstep

#include "interpreter/access/addressing.hpp"

namespace warpstep {

Lanes<Address> lane_addresses(const WarpContext& warp, const Instruction& in) {
  const auto addressing = in.mode<Addressing>();
  const Register* parts = in.info->sources().data();
  const auto offset = static_cast<Address>(addressing.offset);
  Lanes<Address> addresses;
  const auto fill = [&]<class Key>(const Key* keys, auto address_of) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses[lane] = address_of(keys[lane]);
  };
  if (addressing.form == AddressForm::word) {
    fill(warp.row<std::uint32_t>(parts[0].slot),
         [&](std::uint32_t key) { return key + static_cast<std::uint32_t>(offset); });
  } else if (addressing.form == AddressForm::wide) {
    fill(warp.row<Address>(parts[0].slot), [&](Address key) { return key + offset; });
  } else {
    const Address start = *warp.row<Address>(parts[0].slot) + offset;
    const int shift = addressing.size_shift;
    const auto indexed = [&](auto key) { return start + (static_cast<Address>(key) << shift); };
    addressing.form == AddressForm::signed_index
        ? fill(warp.row<std::int32_t>(parts[1].slot), indexed)
        : fill(warp.row<std::uint32_t>(parts[1].slot), indexed);
  }
  return addresses;
}

}  // namespace warpstep

#include "interpreter/access/routes.hpp"

#include "interpreter/access/grouped_loads.hpp"
#include "interpreter/access/local_transfer.hpp"
#include "interpreter/access/polling.hpp"
#include "interpreter/access/row_transfer.hpp"
#include "interpreter/access/spread.hpp"
#include "interpreter/access/studied_access.hpp"
#include "interpreter/access/transfer.hpp"
#include "interpreter/access/updates.hpp"

namespace warpstep {
namespace {

bool moves_a_plain_word(VectorIsa isa, const AccessDetail& access, Addressing addressing) {
  return access.mode.kind != AccessKind::atomic && access.mode.size == 4 && !access.may_poll &&
         route_for(isa, access, addressing) == Route::row;
}

Handler handler_of_route(VectorIsa isa, const AccessDetail& access, Addressing addressing) {
  const AccessKind kind = access.mode.kind;
  const bool is_atomic = kind == AccessKind::atomic;
  switch (route_for(isa, access, addressing)) {
    case Route::studied:
      return studied_handler(isa, kind);
    case Route::grouped:
      return grouped_load_handler(isa, addressing);
    case Route::local:
      return local_handler(isa, kind, addressing);
    case Route::row:
      return is_atomic ? row_update_handler(addressing) : row_handler(isa, kind, addressing);
    case Route::spread:
      return is_atomic ? spread_update_handler(isa, access)
                       : spread_transfer_handler(isa, kind, addressing);
    case Route::general:
      break;
  }
  return is_atomic ? general_update_handler(addressing)
                   : general_transfer_handler(kind, addressing);
}

}  // namespace

Route route_for(VectorIsa isa, const AccessDetail& access, Addressing addressing) {
  const unsigned size = access.mode.size;
  const bool is_one_register = addressing.count == 1 && size >= 4;
  const bool has_rows = isa != VectorIsa::portable;
  if (access.mode.kind == AccessKind::atomic) {
    if (!is_one_register) return Route::general;
    return has_rows && size == 4 && access.adds_integers ? Route::row : Route::spread;
  }
  if (addressing.is_studied) return Route::studied;
  if (addressing.is_grouped) return Route::grouped;
  if (has_rows && is_one_register)
    return addressing.space == ptx::Space::local ? Route::local : Route::row;
  return addressing.count <= 4 && size <= kLargestSpreadElement ? Route::spread : Route::general;
}

bool can_be_studied(VectorIsa isa, const AccessDetail& access, Addressing addressing) {
  return moves_a_plain_word(isa, access, addressing) && addressing.form == AddressForm::word &&
         addressing.offset % 4 == 0;
}

bool can_be_grouped(VectorIsa isa, const AccessDetail& access, Addressing addressing) {
  return moves_a_plain_word(isa, access, addressing) && access.mode.kind == AccessKind::load &&
         !addressing.is_linear;
}

Handler choose_handler(VectorIsa isa, AccessDetail& access, Addressing addressing) {
  const Handler run = handler_of_route(isa, access, addressing);
  if (!access.may_poll) return run;
  access.unpolled = run;
  return run_polled;
}

std::uint16_t CacheSlots::take(AccessKind kind, ptx::Space space) {
  if (space == ptx::Space::shared) return kSharedCacheSlot;
  if (space == ptx::Space::local || space == ptx::Space::param) return kPrivateCacheSlot;
  // The general route has the last slot too.
  constexpr unsigned kFirst = kGeneralCacheSlot + 1;
  const unsigned writes = kind != AccessKind::load ? 1 : 0;
  return kFirst + 2 * (taken_[writes]++ % ((kCacheSlotCount - 1 - kFirst) / 2)) + writes;
}

}  // namespace warpstep

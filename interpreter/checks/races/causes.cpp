#include "interpreter/checks/races/causes.hpp"

namespace warpstep::checks {
namespace {

Explanation explain_async_proxy(const Access& earlier) {
  constexpr std::string_view kUnfenced = ", with no proxy fence between them";
  if (earlier.actor != Actor::thread) {
    return {
        kUnfenced,
        "Bulk copies, wgmma and tcgen05 use the async proxy, and cp.async and st.async do not: put "
        "fence.proxy.async after the wait for the earlier copy."};
  }
  if (!earlier.writes()) {
    return {kUnfenced,
            "A bulk copy can overtake ordinary loads: put fence.proxy.async after them, before the "
            "buffer is handed back."};
  }
  return {kUnfenced,
          "Bulk copies, wgmma and tcgen05 use the async proxy, which a barrier alone does not "
          "order: put "
          "fence.proxy.async, for this state space, after the write and before the barrier."};
}

Explanation explain_read_only(const Access& later, const Access& earlier) {
  if (later.work != earlier.work) {
    return {", through a read-only cache that may be filled before the wait for it",
            "Load what an overlapping kernel writes without __ldg or a texture, and through a "
            "pointer that is not both const and __restrict__: ld.global.nc may be moved above "
            "griddepcontrol.wait."};
  }
  return {" in the same launch, whose writes the read-only cache does not see",
          "Load what this launch writes without __ldg or a texture, and through a pointer that is "
          "not both const and __restrict__. No barrier or fence orders ld.global.nc."};
}

}  // namespace

std::optional<Explanation> explain(const Access& later, const Conflict& conflict) {
  switch (conflict.cause) {
    case Cause::unordered:
      break;
    case Cause::async_proxy:
      return explain_async_proxy(conflict.earlier);
    case Cause::read_only:
      return explain_read_only(later, conflict.earlier);
    case Cause::map_unfenced:
      return Explanation{
          " of the tensor map, with no tensormap fences between them",
          "Put fence.proxy.tensormap::generic.release after the edit, and then "
          "fence.proxy.tensormap::generic.acquire of this map in each block that uses it."};
    case Cause::map_in_flight:
      return Explanation{" of the tensor map by a copy that may still be in flight",
                         "Wait for the copy's mbarrier or bulk group before changing its map, or "
                         "use another map."};
    case Cause::surface:
      return Explanation{" by another block, which no fence makes visible to a surface load",
                         "Read the surface in a later launch, or keep the data in global memory."};
    case Cause::mixed_size:
      return Explanation{" of another size",
                         "Atomic and volatile accesses exclude each other only if they overlap "
                         "completely: give both the same size."};
    case Cause::dependent_launch:
      return Explanation{
          " by a kernel that a programmatic dependent launch lets it overlap",
          "Put griddepcontrol.wait (cudaGridDependencySynchronize) in the later kernel, before its "
          "access."};
    case Cause::mbarrier_scope:
      return Explanation{" in another block, outside the scope of the mbarrier's operations",
                         "Arrive with .release.cluster and wait with .acquire.cluster: the default "
                         "scope of both is the block."};
    case Cause::copy_issuer:
      return Explanation{
          ", which the completion of that thread's copy does not release",
          "A copy's arrival at an mbarrier covers only the copy: let the thread arrive too, with "
          "mbarrier.arrive after its own writes."};
    case Cause::restricted_fence:
      return Explanation{
          ", which the restricted fence after it does not cover",
          "fence.mbarrier_init orders only mbarrier.init, and .sync_restrict only shared memory: "
          "arrive with .release, or use fence.acq_rel.cluster."};
    case Cause::device_scope:
      return Explanation{" that was released only to its own GPU",
                         "Put __threadfence_system() between the data and the flag, and give the "
                         "flag's accesses system scope."};
  }
  return std::nullopt;
}

}  // namespace warpstep::checks

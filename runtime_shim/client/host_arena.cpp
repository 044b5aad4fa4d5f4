#include "runtime_shim/client/host_arena.hpp"

#include <sys/mman.h>

#include "interpreter/memory/address_map.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/session.hpp"

namespace warpstep::client {
namespace {

bool is_arena_taken() {
  // Nothing of ours is ever placed on its last page.
  static const bool is_taken =
      msync(pointer_to(kHostArena + kArenaSize - kPageSize), kPageSize, MS_ASYNC) == 0;
  return is_taken;
}

}  // namespace

Address place_for_view(std::uint64_t size) {
  if (!is_arena_taken()) return 0;
  const void* place = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(place != MAP_FAILED, Status::out_of_memory);
  return address_of(place);
}

void map_view(wire::Range pages, std::uint64_t file_offset) {
  const bool is_in_arena = in_arena(pages.address, kHostArena);
  if (is_in_arena && is_arena_taken()) unsupported("a __managed__ variable under ThreadSanitizer");
  const void* view = mmap(pointer_to(pages.address), pages.size, PROT_READ | PROT_WRITE,
                          MAP_SHARED | (is_in_arena ? MAP_FIXED_NOREPLACE : MAP_FIXED),
                          service().memory_file(), static_cast<off_t>(file_offset));
  require(view == pointer_to(pages.address), Status::out_of_memory);
}

}  // namespace warpstep::client

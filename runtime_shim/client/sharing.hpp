// The handles by which processes name the memory, pools and events that they share.
#pragma once

#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/stream.hpp"

namespace warpstep::client {

/// As CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, the one type that Linux has on a single machine.
inline constexpr int kFileHandle = 1;

/// Has the size of a cudaIpcMemHandle_t, a cudaIpcEventHandle_t and a cudaMemPoolPtrExportData.
struct SharingHandle {
  enum class Kind : std::uint64_t { memory = 0x7770'7374'6570'0001, event, pages, pool, pooled };

  std::uint64_t kind = 0;
  /// Tells one warpstep from another.
  std::uint64_t service = 0;
  std::uint64_t process = 0;
  std::uint64_t id = 0;
  std::uint64_t size = 0;
  /// Among all devices, whichever a process sees.
  std::uint64_t device = 0;
  /// For a pool's memory, the id of that pool's handle.
  std::uint64_t pool = 0;
  std::uint64_t unused = 0;

  [[nodiscard]] static SharingHandle of(Kind kind, wire::ExportId id, int device,
                                        std::uint64_t size = 0);
  /// Refuses a handle that is not of this kind, or comes from another warpstep.
  void check(Kind wanted, Status otherwise) const;
  [[nodiscard]] bool is_own() const;
  /// As this process numbers it; the current one if it is hidden.
  [[nodiscard]] int visible_device() const;
};
static_assert(sizeof(SharingHandle) == 64);

/// A new file, which the service can tell to be open for as long as any process has it.
[[nodiscard]] int make_handle_file();
void write_handle(int file, const SharingHandle& handle);
/// `file` is a descriptor, passed as a pointer.
[[nodiscard]] SharingHandle read_handle(Address file, SharingHandle::Kind kind);

/// For memory that the program frees by its address.
[[nodiscard]] SharingHandle lend(Allocation& allocation, SharingHandle::Kind kind);

/// Tells other processes of the event's newest record, if it is shared.
void publish_record(Event& event);
/// The work to wait for, which follows another process's record if that is the newest; or 0.
[[nodiscard]] WorkId newest_record(Event& event);

}  // namespace warpstep::client

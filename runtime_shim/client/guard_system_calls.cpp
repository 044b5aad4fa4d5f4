#include "runtime_shim/client/guard_system_calls.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>

#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/page_guard.hpp"

SystemCallHooks warpstep_system_call_hooks;

namespace warpstep::client {
namespace {

/// The kernel reads it at each system call.
thread_local volatile char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
thread_local bool can_trap = false;

struct Transfer {
  enum class Form : std::uint8_t { buffer, vectors, message };

  long number;
  Form form;
  bool writes_memory;
  /// The argument that points to the data; its length or count is next.
  std::size_t pointer = 1;
};

using enum Transfer::Form;
constexpr auto kTransfers = std::to_array<Transfer>({
    {SYS_read, buffer, true},
    {SYS_write, buffer, false},
    {SYS_pread64, buffer, true},
    {SYS_pwrite64, buffer, false},
    {SYS_recvfrom, buffer, true},
    {SYS_sendto, buffer, false},
    {SYS_readv, vectors, true},
    {SYS_writev, vectors, false},
    {SYS_preadv, vectors, true},
    {SYS_pwritev, vectors, false},
    {SYS_preadv2, vectors, true},
    {SYS_pwritev2, vectors, false},
    {SYS_recvmsg, message, true},
    {SYS_sendmsg, message, false},
    {SYS_getrandom, buffer, true, 0},
});

const Transfer* transfer_of(const SystemCall& call) {
  const auto* found = std::find_if(kTransfers.begin(), kTransfers.end(),
                                   [&](const Transfer& row) { return row.number == call.number; });
  return found == kTransfers.end() ? nullptr : found;
}

/// Visits the first `most` bytes that the call moves.
template <class Visit>
void for_each_buffer(const SystemCall& call, const Transfer& transfer, std::uint64_t most,
                     Visit visit) {
  std::byte* pointer = pointer_to(static_cast<Address>(call.arguments[transfer.pointer]));
  const auto count = static_cast<std::size_t>(call.arguments[transfer.pointer + 1]);
  if (pointer == nullptr) return;
  const iovec whole{pointer, count};
  std::span<const iovec> parts(&whole, 1);
  if (transfer.form == vectors) {
    parts = {reinterpret_cast<const iovec*>(pointer), static_cast<unsigned>(count)};
  } else if (transfer.form == message) {
    const auto& header = *reinterpret_cast<const msghdr*>(pointer);
    parts = {header.msg_iov, header.msg_iovlen};
  }
  if (parts.size() > IOV_MAX) return;  // the kernel refuses it
  for (const iovec& part : parts) {
    const std::uint64_t size = std::min(part.iov_len, most);
    visit(wire::Range{address_of(part.iov_base), size});
    most -= size;
  }
}

/// Any argument may point to a path or a structure, which is shorter than a page.
void open_for(const void* opener, const SystemCall& call) {
  open_borrowed_pages(opener);
  for (const long argument : call.arguments) {
    const wire::Range maybe{static_cast<Address>(argument), kPageSize};
    if (has_guards() && maybe.address >= kPageSize) open_pages(opener, maybe);
  }
  if (const Transfer* transfer = transfer_of(call)) {
    for_each_buffer(call, *transfer, INT_MAX, [&](wire::Range part) { open_pages(opener, part); });
  }
}

void check_buffers(const SystemCall& call, const Transfer& transfer, std::uint64_t moved) {
  for_each_buffer(call, transfer, moved, [&](wire::Range part) {
    (void)check_host_access(part, transfer.writes_memory, call.caller);
  });
}

void before_call(SystemCall* call) {
  const int programs_errno = errno;
  call->was_trapping = set_trapping(false);
  if (transfer_of(*call) != nullptr) open_for(call, *call);
  errno = programs_errno;
}

void after_call(SystemCall* call, long result) {
  const int programs_errno = errno;
  const bool has_begun_trapping = set_trapping(false);
  if (const Transfer* transfer = transfer_of(*call)) {
    if (result > 0) check_buffers(*call, *transfer, static_cast<std::uint64_t>(result));
    close_pages(call);
  }
  set_trapping(call->was_trapping || has_begun_trapping);
  errno = programs_errno;
}

}  // namespace

void hook_system_calls() {
  warpstep_system_call_hooks.after = after_call;
  std::atomic_ref(warpstep_system_call_hooks.before).store(before_call);
}

void admit_trapped_call(const void* opener, const SystemCall& call) {
  open_for(opener, call);
  // Of a buffer that is to be filled, only the first byte is sure to be.
  if (const Transfer* transfer = transfer_of(call)) {
    check_buffers(call, *transfer, transfer->writes_memory ? 1 : INT_MAX);
  }
}

bool prepare_trapping(const void* restorer) {
  constexpr std::size_t kRestorerSize = 16;
  can_trap = can_trap || prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, restorer,
                               kRestorerSize, &selector) == 0;
  return can_trap;
}

bool set_trapping(bool traps) {
  const bool before = selector == SYSCALL_DISPATCH_FILTER_BLOCK;
  selector = traps && can_trap ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
  return before;
}

}  // namespace warpstep::client

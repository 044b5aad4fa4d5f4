#include "runtime_shim/client/guard_system_calls.hpp"

#include <poll.h>
#include <sys/epoll.h>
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
#include "runtime_shim/client/trapping.hpp"

SystemCallHooks warpstep_system_call_hooks;

namespace warpstep::client {
namespace {

/// Covers a time, a status, a set of signals and a socket's address.
constexpr std::uint64_t kSmallStructure = 144;

/// A call that may sleep for long, while other threads go on. It opens no more than it needs.
struct Sleeper {
  long number;
  std::size_t argument_count;
  /// If not 0, the argument `array` points to as many of these as the next one says.
  std::uint64_t element_size = 0;
  std::size_t array = 0;
};

constexpr auto kSleepers = std::to_array<Sleeper>({
    {SYS_futex, 5},
    {SYS_sched_yield, 0},
    {SYS_pause, 0},
    {SYS_nanosleep, 2},
    {SYS_clock_nanosleep, 4},
    {SYS_poll, 0, sizeof(pollfd)},
    {SYS_ppoll, 4, sizeof(pollfd)},
    {SYS_select, 5},
    {SYS_pselect6, 6},
    {SYS_epoll_wait, 0, sizeof(epoll_event), 1},
    {SYS_epoll_pwait, 5, sizeof(epoll_event), 1},
    {SYS_wait4, 4},
    {SYS_waitid, 5},
    {SYS_accept, 3},
    {SYS_accept4, 3},
    {SYS_rt_sigsuspend, 1},
    {SYS_rt_sigtimedwait, 3},
});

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

template <class Row, std::size_t count>
const Row* row_for(const std::array<Row, count>& table, const SystemCall& call) {
  const auto* found = std::find_if(table.begin(), table.end(),
                                   [&](const Row& row) { return row.number == call.number; });
  return found == table.end() ? nullptr : found;
}

const Transfer* transfer_of(const SystemCall& call) { return row_for(kTransfers, call); }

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

void open_if_pointer(const void* opener, Address maybe, std::uint64_t size) {
  if (maybe >= kPageSize) open_pages(opener, {maybe, size});
}

void open_arguments(const void* opener, const SystemCall& call, std::size_t first, std::size_t end,
                    std::uint64_t size) {
  for (std::size_t i = first; i < end; ++i) open_if_pointer(opener, call.arguments[i], size);
}

void open_array(const void* opener, const SystemCall& call, std::size_t argument,
                std::uint64_t element_size) {
  const auto count = static_cast<unsigned>(call.arguments[argument + 1]);
  open_if_pointer(opener, call.arguments[argument], count * element_size);
}

void open_for(const void* opener, const SystemCall& call, const Transfer& transfer) {
  if (transfer.form == vectors) open_array(opener, call, transfer.pointer, sizeof(iovec));
  if (call.number == SYS_recvfrom || call.number == SYS_sendto) {
    open_arguments(opener, call, 4, 6, kSmallStructure);
  }
  if (transfer.form == message && call.arguments[1] != 0) {
    const auto& header = *reinterpret_cast<const msghdr*>(pointer_to(call.arguments[1]));
    open_if_pointer(opener, call.arguments[1], sizeof header);
    open_if_pointer(opener, address_of(header.msg_name), header.msg_namelen);
    open_if_pointer(opener, address_of(header.msg_iov), header.msg_iovlen * sizeof(iovec));
    open_if_pointer(opener, address_of(header.msg_control), header.msg_controllen);
  }
  for_each_buffer(call, transfer, INT_MAX, [&](wire::Range part) { open_pages(opener, part); });
}

void open_for(const void* opener, const SystemCall& call, const Sleeper& sleeper) {
  open_arguments(opener, call, 0, sleeper.argument_count, kSmallStructure);
  if (sleeper.element_size != 0) open_array(opener, call, sleeper.array, sleeper.element_size);
}

void check_buffers(const SystemCall& call, const Transfer& transfer, std::uint64_t moved) {
  for_each_buffer(call, transfer, moved, [&](wire::Range part) {
    (void)check_host_access(part, transfer.writes_memory, call.caller);
  });
}

void before_call(SystemCall* call) {
  const int programs_errno = errno;
  Untrapped untrapped;
  call->was_trapping = untrapped.then_pause();
  if (const Transfer* transfer = transfer_of(*call)) open_for(call, *call, *transfer);
  errno = programs_errno;
}

void after_call(SystemCall* call, long result) {
  const int programs_errno = errno;
  Untrapped untrapped;
  if (call->was_trapping) untrapped.then_resume();
  if (Roster::wants_all) enlist();
  if (const Transfer* transfer = transfer_of(*call)) {
    if (result > 0) check_buffers(*call, *transfer, static_cast<std::uint64_t>(result));
    close_pages(call);
  }
  errno = programs_errno;
}

}  // namespace

void hook_system_calls() {
  warpstep_system_call_hooks.after = after_call;
  std::atomic_ref(warpstep_system_call_hooks.before).store(before_call);
}

void admit_trapped_call(const void* opener, const SystemCall& call) {
  if (const Transfer* transfer = transfer_of(call)) {
    open_for(opener, call, *transfer);
    // Of a buffer that is to be filled, only the first byte is sure to be.
    check_buffers(call, *transfer, transfer->writes_memory ? 1 : INT_MAX);
  } else if (const Sleeper* sleeper = row_for(kSleepers, call)) {
    open_for(opener, call, *sleeper);
  } else {
    // Any argument may point to a path or a structure, and that to anything.
    open_borrowed_pages(opener);
    open_arguments(opener, call, 0, std::size(call.arguments), kPageSize);
  }
}

}  // namespace warpstep::client

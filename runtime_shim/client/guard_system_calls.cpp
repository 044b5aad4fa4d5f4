#include "runtime_shim/client/guard_system_calls.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstring>

#include "runtime_shim/client/guard_table.hpp"
#include "runtime_shim/client/memory.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/recruiting.hpp"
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

wire::Range buffer_of(const SystemCall& call, const Transfer& transfer) {
  return {static_cast<Address>(call.arguments[transfer.pointer]),
          std::min<std::uint64_t>(call.arguments[transfer.pointer + 1], INT_MAX)};
}

void copy_past_guards(Address to, Address from, wire::Range guarded) {
  open_pages(&to, guarded);
  std::memcpy(pointer_to(to), pointer_to(from), guarded.size);
  close_pages(&to);
}

/// Without keys, a call that sleeps would keep its pages open and so hold the other threads. Only
/// the ends of a buffer can share a page with busy bytes and not race.
void substitute_copy(SystemCall& call, const Transfer& transfer) {
  const wire::Range own = buffer_of(call, transfer);
  if (transfer.form != buffer || own.size == 0 || __libc_single_threaded != 0) return;
  if (!may_be_guarded(own.address) && !may_be_guarded(own.end() - 1)) return;
  const void* pages = mmap(nullptr, pages_of(own).size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return;
  const Address copy = address_of(pages) + own.address % kPageSize;  // aligned alike, for O_DIRECT
  if (!transfer.writes_memory) copy_past_guards(copy, own.address, own);
  call.programs_buffer = std::exchange(call.arguments[transfer.pointer], static_cast<long>(copy));
}

void restore_buffer(SystemCall& call, const Transfer& transfer, std::uint64_t moved) {
  const wire::Range copy = buffer_of(call, transfer);
  call.arguments[transfer.pointer] = call.programs_buffer;
  const wire::Range filled{static_cast<Address>(call.programs_buffer), std::min(copy.size, moved)};
  if (transfer.writes_memory) copy_past_guards(filled.address, copy.address, filled);
  munmap(pointer_to(page_of(copy.address)), pages_of(copy).size);
}

void before_call(SystemCall* call) {
  call->opened_keys = open_keys(all_keys());
  const int programs_errno = errno;
  Untrapped untrapped;
  Absence absence;
  const Transfer* transfer = transfer_of(*call);
  // Without keys, only a trap tells which pages any other call needs.
  if (has_keys() || transfer != nullptr) {
    call->was_trapping = untrapped.then_pause();
    absence.then_stay();
  }
  (void)take_cut_call();
  if (transfer != nullptr && !has_keys()) {
    substitute_copy(*call, *transfer);
    open_for(call, *call, *transfer);
  }
  errno = programs_errno;
}

[[gnu::noinline]] void conclude_call(SystemCall& call, std::uint64_t moved) {
  const OpenKeys keys(all_keys());
  Untrapped untrapped;
  Absence absence;
  if (call.was_trapping) untrapped.then_resume();
  absence.then_return();
  if (Roster::wants_all) enlist();
  if (const Transfer* transfer = transfer_of(call)) {
    close_pages(&call);
    if (call.programs_buffer != 0) restore_buffer(call, *transfer, moved);
    if (moved != 0) check_buffers(call, *transfer, moved);
  }
}

/// The flags of a call on a socket; nothing for any other.
std::optional<int> flags_of(const SystemCall& call) {
  if (call.number == SYS_sendto || call.number == SYS_recvfrom) return call.arguments[3];
  if (call.number == SYS_sendmsg || call.number == SYS_recvmsg) return call.arguments[2];
  return std::nullopt;
}

/// Whether only a signal makes the call return before it has moved all its bytes.
bool waits_for_all(const SystemCall& call, const Transfer& transfer) {
  const std::optional<int> flags = flags_of(call);
  if (!transfer.writes_memory)
    return flags || call.number == SYS_write || call.number == SYS_writev;
  int type = 0;
  socklen_t size = sizeof type;
  return (flags.value_or(0) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
         getsockopt(static_cast<int>(call.arguments[0]), SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
         type == SOCK_STREAM;
}

/// Moves what the client's own signal has kept a call from moving. The thread may be cancelled
/// here.
long move_rest(const SystemCall& call, const Transfer& transfer, long moved) {
  const auto file = static_cast<int>(call.arguments[0]);
  const std::optional<int> flags = flags_of(call);
  long start = 0;
  for_each_buffer(call, transfer, INT_MAX, [&](wire::Range part) {
    const long done = moved - std::exchange(start, start + static_cast<long>(part.size));
    if (done < 0 || moved >= start) return;
    std::byte* rest = pointer_to(part.address + done);
    const std::size_t size = part.size - done;
    moved += std::max(0L, !flags                   ? write(file, rest, size)
                          : transfer.writes_memory ? recv(file, rest, size, *flags)
                                                   : send(file, rest, size, *flags));
  });
  return moved;
}

long after_call(SystemCall* call, long result) {
  const int programs_errno = errno;
  const Transfer* transfer = transfer_of(*call);
  const bool was_cut = take_cut_call() && result > 0 && transfer != nullptr;
  conclude_call(*call, std::max(result, 0L));
  close_keys(call->opened_keys);
  if (was_cut && waits_for_all(*call, *transfer)) result = move_rest(*call, *transfer, result);
  errno = programs_errno;
  return result;
}

}  // namespace

void hook_system_calls() {
  warpstep_system_call_hooks.after = after_call;
  std::atomic_ref(warpstep_system_call_hooks.before).store(before_call);
}

void admit_trapped_call(const void* opener, const SystemCall& call) {
  if (const Transfer* transfer = transfer_of(call)) {
    // Of a buffer that is to be filled, only the first byte is sure to be.
    check_buffers(call, *transfer, transfer->writes_memory ? 1 : INT_MAX);
    open_for(opener, call, *transfer);
  } else if (const Sleeper* sleeper = row_for(kSleepers, call)) {
    open_for(opener, call, *sleeper);
  } else {
    // Any argument may point to a path or a structure, and that to anything.
    open_borrowed_pages(opener);
    open_arguments(opener, call, 0, std::size(call.arguments), kPageSize);
  }
}

}  // namespace warpstep::client

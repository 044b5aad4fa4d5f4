#include "runtime_shim/client/trapping.hpp"

#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "runtime_shim/client/holding.hpp"
#include "runtime_shim/client/object.hpp"
#include "runtime_shim/client/protection_keys.hpp"

// The code below names these.
extern "C" {
/// The kernel reads it at each system call.
[[gnu::used]] thread_local volatile char warpstep_selector = SYSCALL_DISPATCH_FILTER_ALLOW;
[[gnu::used]] thread_local greg_t warpstep_branch_return = 0;
[[gnu::used]] thread_local greg_t warpstep_branch_result = 0;
[[gnu::used]] void warpstep_thread_started() {
  namespace client = warpstep::client;
  const client::Untrapped untrapped;
  client::Absence().then_return();
  client::close_keys(client::all_keys());
  client::enlist();
}
[[gnu::visibility("hidden")]] extern const char warpstep_branch_to_thread[];
[[gnu::visibility("hidden")]] extern const char warpstep_branch[];
[[gnu::visibility("hidden")]] extern const char warpstep_branch_taken[];
[[gnu::visibility("hidden")]] extern const char warpstep_branch_end[];
}

// It may change only rcx and r11, as a system call does, and a parent's stack not at all.
asm(R"(
  .pushsection .text
warpstep_branch_to_thread:
  syscall
  mov %rax, %rcx
  jrcxz 1f
  jmp 2f
1:
  .irp saved, rdi, rsi, rdx, r8, r9, r10, rbx
  push %\saved
  .endr
  mov %rsp, %rbx
  and $-16, %rsp
  call warpstep_thread_started
  mov %rbx, %rsp
  .irp saved, rbx, r10, r9, r8, rdx, rsi, rdi
  pop %\saved
  .endr
  xor %eax, %eax
  jmp 3f
warpstep_branch:
  syscall
  mov %rax, %rcx
  jrcxz 3f
2:
  mov warpstep_selector@gottpoff(%rip), %rcx
  movb $1, %fs:(%rcx)
  mov warpstep_branch_result@gottpoff(%rip), %rcx
  mov %rax, %fs:(%rcx)
  mov $39, %eax  # getpid
  syscall
warpstep_branch_taken:
  mov warpstep_branch_result@gottpoff(%rip), %rcx
  mov %fs:(%rcx), %rax
3:
  mov warpstep_branch_return@gottpoff(%rip), %rcx
  jmp *%fs:(%rcx)
warpstep_branch_end:
  .popsection
)");

namespace warpstep::client {
namespace {

using Standing = Roster::Standing;

const void* handlers_return = nullptr;
/// A child of vfork shares this memory, the thread's too.
pid_t owner = 0;

thread_local bool has_asked_kernel = false;
thread_local volatile bool is_enlisted = false;
/// It has enlisted, and not yet begun to trap.
thread_local volatile bool is_new = false;
thread_local volatile unsigned depth = 0;

greg_t place_of(const void* code) { return static_cast<greg_t>(address_of(code)); }

/// The flags of a call that starts a child, and the child's thread pointer.
std::pair<std::uint64_t, Address> child_of(const SystemCall& call) {
  if (call.number == SYS_clone) return {call.arguments[0], call.arguments[4]};
  if (call.number != SYS_clone3 || call.arguments[1] < CLONE_ARGS_SIZE_VER0) return {};
  const auto* arguments = reinterpret_cast<const clone_args*>(pointer_to(call.arguments[0]));
  if (arguments == nullptr) return {};
  return {arguments->flags, arguments->tls};
}

template <class State>
std::atomic<State>& state_of(pid_t thread) {
  constexpr std::size_t kMostThreadIds = std::size_t{1} << 22;
  static std::array<std::atomic<State>, kMostThreadIds> states;
  return states[static_cast<std::size_t>(thread) % kMostThreadIds];
}

}  // namespace

std::atomic<Standing>& Roster::of(pid_t thread) { return state_of<Standing>(thread); }

std::atomic<Roster::Presence>& Roster::presence_of(pid_t thread) {
  return state_of<Presence>(thread);
}

void prepare_trapping(const void* restorer) {
  handlers_return = restorer;
  owner = getpid();
}

bool enlist() {
  constexpr std::size_t kRestorerSize = 16;
  if (is_enlisted) return true;
  if (getpid() != owner) return false;
  has_asked_kernel =
      has_asked_kernel || prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, handlers_return,
                                kRestorerSize, &warpstep_selector) == 0;
  if (!has_asked_kernel) return false;
  is_new = true;
  is_enlisted = true;
  Roster::of(gettid()) = Standing::enlisted;
  return true;
}

void resign() {
  if (!is_enlisted || Roster::wants_all) return;
  is_enlisted = false;
  Roster::of(gettid()) = Standing::free;
  Roster::has_gaps = true;
  // Whoever has wanted all in the meantime may have counted on this one.
  if (Roster::wants_all) enlist();
}

void forget_thread() {
  warpstep_selector = SYSCALL_DISPATCH_FILTER_ALLOW;
  is_enlisted = false;
  has_asked_kernel = false;
  Roster::of(gettid()) = Standing::free;
}

Untrapped::Untrapped() {
  depth = depth + 1;
  resumes_ = warpstep_selector == SYSCALL_DISPATCH_FILTER_BLOCK;
  warpstep_selector = SYSCALL_DISPATCH_FILTER_ALLOW;
}

Untrapped::~Untrapped() {
  depth = depth - 1;
  if (depth != 0 || pauses_ || !is_enlisted || !(resumes_ || is_new)) return;
  is_new = false;
  warpstep_selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}

Trapped::Trapped() : depth_(depth) {
  depth = 0;
  Untrapped().then_resume();
}

Trapped::~Trapped() {
  warpstep_selector = SYSCALL_DISPATCH_FILTER_ALLOW;
  depth = depth_;
}

void repeat_call(long number, greg_t* registers) {
  constexpr greg_t kInstructionLength = 2;
  registers[REG_RIP] -= kInstructionLength;
  registers[REG_RAX] = number;
}

void make_branching_call(const SystemCall& call, greg_t* registers) {
  greg_t& place = registers[REG_RIP];
  // A handler of the program's may have come in between, and resumed the trapping.
  if (place < place_of(warpstep_branch_to_thread) || place >= place_of(warpstep_branch_end)) {
    warpstep_branch_return = place;
  }
  const auto [flags, thread_pointer] = child_of(call);
  if ((flags & CLONE_SETTLS) != 0) {
    const Address offset =
        address_of(&warpstep_branch_return) - address_of(__builtin_thread_pointer());
    *reinterpret_cast<greg_t*>(pointer_to(thread_pointer + offset)) = warpstep_branch_return;
  }
  const bool starts_thread = (flags & CLONE_SETTLS) != 0 && (flags & CLONE_THREAD) != 0;
  place = place_of(starts_thread ? warpstep_branch_to_thread : warpstep_branch);
  registers[REG_RAX] = call.number;
}

bool is_end_of_branching_call(const greg_t* registers) {
  return registers[REG_RIP] == place_of(warpstep_branch_taken);
}

void make_return_from_handler(greg_t* registers) { registers[REG_RIP] = place_of(handlers_return); }

}  // namespace warpstep::client

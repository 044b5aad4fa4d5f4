// How a CUDA call reaches the client library.
//
// Every public function, exported or patched into a static runtime, is a stub that puts the address
// of its Entry in r11 and jumps to the dispatcher. So the client learns the name and the toolkit
// version of the call, and one implementation serves all of its variants.
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Entry {
  void (*dispatch)(void);
  const char* name;
  /// The runtime's major version, or 0 for the driver.
  long version;
  /// The client's own note of what the name resolved to.
  const void* binding;
} Entry;

/// Notes the call that this thread is making, and returns the function to go on to.
__attribute__((visibility("default"))) void* warpstep_enter(Entry* entry, const void* caller);
/// The same for a call to one of the stand-in libraries.
__attribute__((visibility("default"))) void* warpstep_enter_library(Entry* entry,
                                                                    const void* caller);
/// Tells the client that the program's constructors have run. `main` is null in a stripped one.
__attribute__((visibility("default"))) void warpstep_reached_main(const void* main, bool uses_cuda);

#ifdef __cplusplus
}
#endif

/// Defines `dispatcher`, which calls `enter` as warpstep_enter and jumps to its result with the
/// caller's arguments intact. No supported call takes more than two floating-point arguments.
#define WARPSTEP_DISPATCHER(enter)                             \
  __attribute__((visibility("hidden"))) void dispatcher(void); \
  __asm__(                                                     \
      ".pushsection .text\n.type dispatcher, @function\n"      \
      "dispatcher: .cfi_startproc\n"                           \
      ".irp saved, rdi, rsi, rdx, rcx, r8, r9, rax\n"          \
      "  push %\\saved; .cfi_adjust_cfa_offset 8\n.endr\n"     \
      "  sub $16, %rsp; .cfi_adjust_cfa_offset 16\n"           \
      "  movq %xmm0, (%rsp); movq %xmm1, 8(%rsp)\n"            \
      "  mov %r11, %rdi; mov 72(%rsp), %rsi; call " #enter     \
      "@PLT; mov %rax, %r11\n"                                 \
      "  movq (%rsp), %xmm0; movq 8(%rsp), %xmm1\n"            \
      "  add $16, %rsp; .cfi_adjust_cfa_offset -16\n"          \
      ".irp saved, rax, r9, r8, rcx, rdx, rsi, rdi\n"          \
      "  pop %\\saved; .cfi_adjust_cfa_offset -8\n.endr\n"     \
      "  jmp *%r11\n.cfi_endproc\n.size dispatcher, . - dispatcher\n.popsection")

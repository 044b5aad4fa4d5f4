// A library under one of NVIDIA's sonames: a stub for each name in CALL_LIST, which goes to ENTER.
#include "runtime_shim/entry/entry.h"

#define DISPATCH_TO(enter) WARPSTEP_DISPATCHER(enter)
DISPATCH_TO(ENTER);

#define CALL(name)                                                                           \
  __attribute__((used)) static Entry entry_##name = {dispatcher, #name, RUNTIME_VERSION, 0}; \
  __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name         \
          ": .cfi_startproc\n  lea entry_" #name                                             \
          "(%rip), %r11; jmp dispatcher\n"                                                   \
          ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection");
#include CALL_LIST

// NVRTC, nvJitLink and ptxas make machine code, which cannot run here. The audit library brings the
// client library into their work, which adds the PTX to each cubin.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// Those before nvrtcGetPTXSize are intercepted. The rest are only used.
#define WARPSTEP_COMPILER_FUNCTIONS(X) \
  X(nvrtcCompileProgram)               \
  X(nvrtcGetCUBINSize)                 \
  X(nvrtcGetCUBIN)                     \
  X(nvJitLinkCreate)                   \
  X(nvJitLinkDestroy)                  \
  X(nvJitLinkAddData)                  \
  X(nvJitLinkAddFile)                  \
  X(nvJitLinkGetLinkedCubinSize)       \
  X(nvJitLinkGetLinkedCubin)           \
  X(nvrtcGetPTXSize)                   \
  X(nvrtcGetPTX)                       \
  X(nvJitLinkComplete)                 \
  X(nvJitLinkGetLinkedPtxSize)         \
  X(nvJitLinkGetLinkedPtx)

#define WARPSTEP_ENUMERATOR(name) k_##name,
enum CompilerFunction { WARPSTEP_COMPILER_FUNCTIONS(WARPSTEP_ENUMERATOR) kCompilerFunctionCount };
#undef WARPSTEP_ENUMERATOR

/// One intercepted symbol of one loaded compiler.
struct CompilerCall {
  enum CompilerFunction function;
  /// That library's own functions, by CompilerFunction.
  void* const* originals;
};

/// No intercepted function has over five arguments, and each is an integer or a pointer.
__attribute__((visibility("default"))) int warpstep_compiler_call(void* a, void* b, void* c,
                                                                  void* d, void* e,
                                                                  const struct CompilerCall* call);

/// Called in ptxas before main. If a CUDA program started it, its cubin will carry the PTX too.
__attribute__((visibility("default"))) void warpstep_follow_assembler(void);

#ifdef __cplusplus
}
#endif

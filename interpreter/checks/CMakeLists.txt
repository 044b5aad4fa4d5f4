warpstep_library(warpstep_checks HOT LINKS warpstep_interpreter warpstep_text)
target_compile_options(warpstep_checks
  PRIVATE -ftree-vectorize $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)

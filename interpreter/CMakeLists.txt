find_package(hwy REQUIRED)

# Each folder depends only on those before it.
warpstep_library(warpstep_interpreter HOT
  FOLDERS base numeric memory textures code state execution access instructions lowering device
          timeline profile
  LINKS warpstep_ptx fmt::fmt Threads::Threads)
target_link_libraries(warpstep_interpreter PRIVATE hwy::hwy PkgConfig::containers)
# Register files are bytes that handlers read as rows of any type. No handler looks at errno or
# the floating-point flags, and promising that lets their loops be vectorised.
target_compile_options(warpstep_interpreter
  PUBLIC -fno-strict-aliasing
  PRIVATE -fno-math-errno -fno-trapping-math -ftree-vectorize
          $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic -fpeel-loops>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  # A vector that was copied in halves cannot be read until both have reached the cache.
  target_compile_options(warpstep_interpreter PRIVATE -mmove-max=256 -mstore-max=256)
endif()

add_subdirectory(checks)

# Reading the standard headers is a third of compiling a typical file. Quick builds go without, so
# that ccache works, and so do the tests; clang-tidy still finds a missing include.

# warpstep_precompile(TARGET [LEVEL]): LEVEL replaces the Release build's optimisation level.
function(warpstep_precompile target)
  if(CMAKE_BUILD_TYPE STREQUAL "Quick")
    return()
  endif()
  target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:${ARGN}>")
  set(headers algorithm array bit cstdint cstring deque functional limits map memory mutex optional
              set span stdexcept string string_view tuple unordered_map utility variant vector)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  if(libraries MATCHES "fmt|warpstep")
    list(APPEND headers fmt/core.h)
  endif()
  if(target STREQUAL "warpstep_interpreter")
    list(APPEND headers interpreter/execution/warp_context.hpp)
  elseif(target STREQUAL "warpstep_client")
    list(APPEND headers runtime_shim/client/session.hpp)
  endif()
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})

  # A precompiled header serves only the flags that it was made with.
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}" NORMALIZE)
    get_source_file_property(options "${source}" TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    if(options AND NOT (options STREQUAL "${ARGN}" AND CMAKE_BUILD_TYPE STREQUAL "Release"))
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target}
                                  PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

foreach(part ptx interpreter checks service client)
  warpstep_precompile(warpstep_${part})
endforeach()
warpstep_precompile(warpstep_cli -O1)
warpstep_precompile(warpstep_gdbstub -O0)

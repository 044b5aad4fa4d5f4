# Most of a typical file's time goes to the headers and templates that its neighbours need too. So
# each folder is compiled as one unit, and its files' private names must differ. Quick builds go
# without, so that a change rebuilds little.

# warpstep_join_sources(TARGET [EXCEPT regex])
function(warpstep_join_sources target)
  cmake_parse_arguments(arg "" "EXCEPT" "" ${ARGN})
  if(CMAKE_BUILD_TYPE STREQUAL "Quick")
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # gcc takes every included file for a header, whose private types would then be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(NORMAL_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    if(NOT (arg_EXCEPT AND folder MATCHES "${arg_EXCEPT}"))
      string(MAKE_C_IDENTIFIER "${folder}" group)
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target}
                                  PROPERTIES UNITY_GROUP "${group}")
    endif()
  endforeach()
endfunction()

foreach(part ptx checks service gdbstub cli)
  warpstep_join_sources(warpstep_${part})
endforeach()
# Handlers take their time in the optimiser, and have the same names in each family.
warpstep_join_sources(warpstep_interpreter EXCEPT "instructions|access|profile|execution")

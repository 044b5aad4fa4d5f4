# What is loaded into the program goes to lib/warpstep, and depends on nothing but the C library.
function(warpstep_program_library target file_name)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME ${file_name}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/warpstep"
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
  # A sanitizer's runtime cannot come into a program that was built without it.
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:-z,nodelete LINKER:--as-needed)
  install(TARGETS ${target} LIBRARY DESTINATION lib/warpstep)
  add_dependencies(warpstep_program_libraries ${target})
endfunction()

add_custom_target(warpstep_program_libraries)

function(warpstep_call_list list output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
  file(STRINGS ${list} names REGEX "^[^#]")
  list(SORT names)
  list(TRANSFORM names REPLACE ".+" "CALL(\\0)\n")
  string(JOIN "" calls ${names})
  file(CONFIGURE OUTPUT ${output} CONTENT "${calls}")
endfunction()

warpstep_call_list(entry/runtime_calls.txt runtime_calls.inc)
warpstep_call_list(entry/driver_calls.txt driver_calls.inc)

warpstep_program_library(warpstep_audit libwarpstep_audit.so entry/audit.c entry/c_library.c
                         entry/intercept.c entry/static_runtime.c entry/static_tls.c entry/symbols.c
                         entry/unknown_calls.c)
target_link_options(warpstep_audit PRIVATE LINKER:-z,now)

file(GLOB client_sources CONFIGURE_DEPENDS api/*.cpp client/*.cpp compilers/*.cpp wire/*.cpp
     ../model/*.cpp)
warpstep_program_library(warpstep_client libwarpstep_client.so ${client_sources})
# Its C++ library is private, so that it never meets the one that MATLAB or Python bring.
target_link_options(warpstep_client PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/entry/client.map")
# Its signal handlers must not reach the loader's tables, which lie on the program's heap.
target_link_options(warpstep_client PRIVATE LINKER:-z,now)
target_compile_options(warpstep_client PRIVATE -ftls-model=initial-exec)
# Its functions are many and short, and more optimisation would only lengthen the build.
target_compile_options(warpstep_client PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)

function(warpstep_api_library target file_name api version)
  warpstep_program_library(${target} ${file_name} entry/exports.c)
  target_compile_definitions(${target} PRIVATE CALL_LIST="${api}_calls.inc"
                             RUNTIME_VERSION=${version} ENTER=warpstep_enter)
  target_link_libraries(${target} PRIVATE warpstep_client)
  if(api STREQUAL "runtime")
    file(CONFIGURE OUTPUT ${target}.map CONTENT "${file_name} { global: *cuda*; local: *; };\n")
    target_link_options(${target} PRIVATE
                        "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  endif()
endfunction()

warpstep_api_library(warpstep_cudart12 libcudart.so.12 runtime 12)
warpstep_api_library(warpstep_cudart13 libcudart.so.13 runtime 13)
warpstep_api_library(warpstep_cuda libcuda.so.1 driver 0)
add_subdirectory(libraries)

pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
warpstep_library(warpstep_service HOT FOLDERS service wire
  LINKS warpstep_interpreter warpstep_checks spdlog::spdlog PkgConfig::libdw)

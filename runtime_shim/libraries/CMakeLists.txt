# Stand-ins for NVIDIA's libraries. One library holds them all, behind a list of stubs for each soname.

# Linked statically and hidden, it cannot meet the program's own BLAS. This build starts no threads.
find_library(WARPSTEP_OPENBLAS libopenblas.a REQUIRED NO_DEFAULT_PATH
             PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-serial"
             DOC "A static OpenBLAS that was built without threads")
find_path(WARPSTEP_OPENBLAS_HEADERS f77blas.h PATH_SUFFIXES openblas-serial openblas REQUIRED)
find_path(WARPSTEP_KISSFFT kissfft/kissfft.hh REQUIRED)
find_path(WARPSTEP_RANDOM123 Random123/philox.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
warpstep_program_library(warpstep_libraries libwarpstep_libraries.so ${sources})
target_include_directories(warpstep_libraries SYSTEM PRIVATE
                           "${WARPSTEP_OPENBLAS_HEADERS}" "${WARPSTEP_KISSFFT}" "${WARPSTEP_RANDOM123}")
target_link_libraries(warpstep_libraries PRIVATE warpstep_client warpstep_cuda Boost::headers
                      "${WARPSTEP_OPENBLAS}")
target_link_options(warpstep_libraries PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections
                    LINKER:-z,defs LINKER:-z,noexecstack
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/../entry/client.map")
# Only these have loops over elements that are worth optimising.
set_source_files_properties(base/matrix.cpp base/types.cpp fft/transform.cpp lt/epilogue.cpp
                            rand/pseudo.cpp sparse/products.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_compile_options(warpstep_libraries PRIVATE -O0 -fcx-limited-range)

foreach(package libopenblas-serial-dev libkissfft-dev librandom123-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/warpstep
          RENAME copyright.${package} OPTIONAL)
endforeach()

# warpstep_stand_in(NAME SONAME_VERSION CUDA_VERSION [UNVERSIONED])
function(warpstep_stand_in name version cuda)
  set(target warpstep_${name}${version})
  set(soname lib${name}.so.${version})
  warpstep_call_list(names/${name}.txt ${name}_calls.inc)
  warpstep_program_library(${target} ${soname} ../entry/exports.c)
  target_compile_definitions(${target} PRIVATE CALL_LIST="${name}_calls.inc" RUNTIME_VERSION=${cuda}
                             ENTER=warpstep_enter_library)
  target_link_libraries(${target} PRIVATE warpstep_libraries)
  if(NOT ARGN STREQUAL "UNVERSIONED")
    target_link_options(${target} PRIVATE LINKER:--default-symver)
  endif()
endfunction()

foreach(cuda 12 13)
  math(EXPR fft "${cuda} - 1")
  warpstep_stand_in(cublasLt ${cuda} ${cuda})
  warpstep_stand_in(cublas ${cuda} ${cuda})
  warpstep_stand_in(cufft ${fft} ${cuda})
  warpstep_stand_in(cupti ${cuda} ${cuda})
  # Libraries that call cuBLASLt may count on cuBLAS to bring it.
  target_link_libraries(warpstep_cublas${cuda} PRIVATE -Wl,--no-as-needed warpstep_cublasLt${cuda})
endforeach()
warpstep_stand_in(curand 10 13)
warpstep_stand_in(cusparse 12 13)
warpstep_stand_in(nvidia-ml 1 13 UNVERSIONED)

# Compiler settings for every target, and the helper that declares a folder's library.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# GNU ld does not escape spaces in its list of dependencies, so every build would link again.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or Quick" FORCE)
endif()
# -O3 only lengthens the build; the lane loops ask for vectorisation themselves.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(WARPSTEP_WERROR "Treat compiler warnings as errors" OFF)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${WARPSTEP_WERROR}>:-Werror>)
# Results must not depend on what the compiler chooses to fuse.
add_compile_options(-ffp-contract=off)
include_directories("${PROJECT_SOURCE_DIR}")

set(WARPSTEP_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
option(WARPSTEP_FUZZ "Build the fuzz targets with libFuzzer (needs clang)" OFF)
if(WARPSTEP_SANITIZE)
  add_compile_options(-fsanitize=${WARPSTEP_SANITIZE} -fno-sanitize-recover=all -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WARPSTEP_SANITIZE})
endif()
if(WARPSTEP_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# warpstep_library(NAME [HOT] [FOLDERS folder...] [LINKS library...])
# A static library of the sources in FOLDERS (by default, all below the current folder).
# The Quick build type optimises only the HOT libraries.
function(warpstep_library name)
  cmake_parse_arguments(arg "HOT" "" "FOLDERS;LINKS" ${ARGN})
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS .)
  endif()
  list(TRANSFORM arg_FOLDERS APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
  if(arg_HOT)
    target_compile_options(${name} PRIVATE $<$<CONFIG:Quick>:-O2>)
  endif()
endfunction()

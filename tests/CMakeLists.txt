find_package(Catch2 REQUIRED)

warpstep_library(warpstep_test_support FOLDERS support LINKS Catch2::Catch2 fmt::fmt)

# The test programs that run no other program. Their tests have the label `unit`.
add_custom_target(unit_tests)

# warpstep_add_unit(TEST TARGET argument...)
function(warpstep_add_unit name target)
  add_test(NAME ${name} COMMAND ${target} ${ARGN} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS "unit;quick")
  add_dependencies(unit_tests ${target})
endfunction()

# warpstep_unit_test(NAME library...): one Catch2 program from the sources in the current folder.
function(warpstep_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE warpstep_test_support ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  warpstep_add_unit(${name} ${name})
endfunction()

find_program(WARPSTEP_PYTEST NAMES pytest pytest-3 HINTS "${PROJECT_SOURCE_DIR}/.tools/bin")
if(NOT WARPSTEP_PYTEST)
  message(WARNING "pytest is missing, so the end-to-end tests will fail: run scripts/setup")
endif()

# warpstep_pytest([QUICK test_name...] [ENVIRONMENT NAME=VALUE...])
# One test for each test_*.py in the current folder. The QUICK ones get the label `quick`, all of
# whose tests together must take no more than a minute.
function(warpstep_pytest)
  cmake_parse_arguments(arg "" "" "ENVIRONMENT;QUICK" ${ARGN})
  list(APPEND arg_ENVIRONMENT "WARPSTEP=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/warpstep")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME area)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file ${files})
    cmake_path(GET file STEM name)
    add_test(NAME ${area}.${name} COMMAND "${WARPSTEP_PYTEST}" -q -p no:cacheprovider "${file}"
             WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    set_tests_properties(${area}.${name} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}" TIMEOUT 1200)
  endforeach()
  foreach(name ${arg_QUICK})
    set_tests_properties(${area}.${name} PROPERTIES LABELS quick)
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

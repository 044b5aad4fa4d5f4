# find_package(warpstep) gives the imported program warpstep::warpstep, and:
#
#   warpstep_add_test(NAME name [VERB run|check|explore] [OPTIONS option...] [REPORT file]
#                     [WORKING_DIRECTORY folder] COMMAND target-or-program [argument...])
#
# The test runs the command under `warpstep check` (or VERB), and fails on a finding, on a failing
# exit status, or if something was not checked. A command that makes no CUDA call needs
# OPTIONS --allow-no-cuda. REPORT defaults to warpstep-reports/NAME.json in the top build folder.

cmake_policy(VERSION 3.20...3.25)

if(NOT TARGET warpstep::warpstep)
  get_filename_component(_warpstep "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_warpstep "${_warpstep}/../../../bin/warpstep" ABSOLUTE)
  add_executable(warpstep::warpstep IMPORTED GLOBAL)
  set_target_properties(warpstep::warpstep PROPERTIES IMPORTED_LOCATION "${_warpstep}")
  unset(_warpstep)
endif()

# Sets `result` to a report file that no other test has: tests in two folders may share a name.
function(_warpstep_default_report result name)
  string(REGEX REPLACE "[/;]" "_" stem "${name}")
  set(file "${stem}")
  set(count 1)
  while(TRUE)
    get_property(is_taken GLOBAL PROPERTY "_warpstep_report_${file}" SET)
    if(NOT is_taken)
      break()
    endif()
    math(EXPR count "${count} + 1")
    set(file "${stem}-${count}")
  endwhile()
  set_property(GLOBAL PROPERTY "_warpstep_report_${file}" TRUE)
  set(${result} "${CMAKE_BINARY_DIR}/warpstep-reports/${file}.json" PARENT_SCOPE)
endfunction()

function(warpstep_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;VERB;REPORT;WORKING_DIRECTORY" "OPTIONS;COMMAND")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "expected warpstep_add_test(NAME name ... COMMAND program [argument...])")
  endif()
  if(NOT arg_VERB)
    set(arg_VERB check)
  endif()
  if(NOT arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  if(NOT arg_REPORT)
    _warpstep_default_report(arg_REPORT "${arg_NAME}")
  endif()
  cmake_path(ABSOLUTE_PATH arg_WORKING_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
             OUTPUT_VARIABLE base)
  cmake_path(ABSOLUTE_PATH arg_REPORT BASE_DIRECTORY "${base}" OUTPUT_VARIABLE folder)
  cmake_path(GET folder PARENT_PATH folder)
  if(NOT folder MATCHES "\\$<")
    file(MAKE_DIRECTORY "${folder}")
  endif()

  # Each word gets a variable of its own, since an unquoted list would lose its empty ones.
  set(words "")
  set(index 0)
  foreach(word IN LISTS arg_COMMAND)
    if(index EQUAL 0 AND TARGET "${word}")
      set(word "$<TARGET_FILE:${word}>")
    endif()
    set(word_${index} "${word}")
    string(APPEND words " \"\${word_${index}}\"")
    math(EXPR index "${index} + 1")
  endforeach()
  cmake_language(EVAL CODE [[
    add_test(NAME "${arg_NAME}" WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
             COMMAND warpstep::warpstep ${arg_VERB} --report "${arg_REPORT}" ${arg_OPTIONS} --]]
    "${words})")
endfunction()

# warpstep puts lib/warpstep/python on the PYTHONPATH of the programs that it runs.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     *.py METADATA entry_points.txt)
foreach(file ${files})
  set(copy "${PROJECT_BINARY_DIR}/lib/warpstep/python/${file}")
  add_custom_command(OUTPUT "${copy}" DEPENDS "${file}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/${file}" "${copy}")
  list(APPEND copies "${copy}")
  cmake_path(GET file PARENT_PATH folder)
  install(FILES "${file}" DESTINATION "lib/warpstep/python/${folder}")
endforeach()
add_custom_target(warpstep_python DEPENDS ${copies})
add_dependencies(warpstep_program_libraries warpstep_python)

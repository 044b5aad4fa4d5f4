pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS script/warpstep_cuda/commands.json)
file(READ script/warpstep_cuda/commands.json command_table)
configure_file(commands/table.hpp.in commands/table.hpp @ONLY)

warpstep_library(warpstep_gdbstub
  LINKS warpstep_checks Boost::headers spdlog::spdlog nlohmann_json::nlohmann_json
        PkgConfig::libdw Threads::Threads)
target_include_directories(warpstep_gdbstub PRIVATE "${PROJECT_BINARY_DIR}")

# These run while a kernel does. The rest waits for a person, and optimising it only slows the build.
set(hot protocol/agent_expression.cpp image/code_map.cpp target/cell.cpp target/frames.cpp
        target/chances.cpp target/lane.cpp target/memory_view.cpp
        target/points.cpp target/stop_observer.cpp trails/warp_trace.cpp trails/writes.cpp
        values/arithmetic.cpp values/nan_watch.cpp values/step.cpp
        # These run for every function of a module, which may have thousands.
        symbols/events.cpp symbols/macros.cpp symbols/register_flow.cpp symbols/source_text.cpp
        symbols/track.cpp symbols/tree.cpp)
foreach(file ${hot})
  if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
    message(FATAL_ERROR "gdbstub/${file} is listed as hot, but does not exist")
  endif()
endforeach()
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>)

file(GLOB_RECURSE script CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/script"
     script/*.py script/*.json)
foreach(file ${script})
  cmake_path(GET file PARENT_PATH folder)
  configure_file(script/${file} "${PROJECT_BINARY_DIR}/share/warpstep/${file}" COPYONLY)
  install(FILES script/${file} DESTINATION share/warpstep/${folder})
endforeach()

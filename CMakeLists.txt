cmake_minimum_required(VERSION 3.22)
project(warpstep VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A warp-accurate PTX interpreter with a gdb remote stub")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(CTest)
include(BuildSettings)

find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(text)
add_subdirectory(model)
add_subdirectory(ptx)
add_subdirectory(interpreter)
add_subdirectory(gdbstub)
add_subdirectory(runtime_shim)
add_subdirectory(cli)
add_subdirectory(packaging)
include(PrecompiledHeaders)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

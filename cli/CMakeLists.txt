find_package(CLI11 REQUIRED)

file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS *)
list(FILTER folders EXCLUDE REGEX "\\.[a-z]+$")
warpstep_library(warpstep_cli FOLDERS ${folders}
  LINKS warpstep_checks warpstep_service warpstep_gdbstub
        spdlog::spdlog nlohmann_json::nlohmann_json CLI11::CLI11)
target_compile_definitions(warpstep_cli PRIVATE WARPSTEP_VERSION="${PROJECT_VERSION}")
# These are mostly CLI11's and JSON's templates, where optimising only lengthens the build.
set_source_files_properties(options/command_line.cpp report/json.cpp report/json_fields.cpp
                            report/sarif.cpp
                            capture/json_parts.cpp capture/manifest.cpp capture/run_format.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)

add_executable(warpstep main.cpp)
target_link_libraries(warpstep PRIVATE warpstep_cli)
add_dependencies(warpstep warpstep_program_libraries)
install(TARGETS warpstep RUNTIME DESTINATION bin)

# The extension for VS Code. A .vsix is a zip file, so tsc is all that it takes.
set(vsix "${PROJECT_BINARY_DIR}/share/warpstep/warpstep.vsix")
find_program(WARPSTEP_TSC tsc DOC "TypeScript's compiler")
execute_process(COMMAND "${WARPSTEP_TSC}" --version OUTPUT_VARIABLE tsc_version ERROR_QUIET)
string(REGEX MATCH "[0-9.]+" tsc_version "${tsc_version}")
if(NOT tsc_version VERSION_GREATER_EQUAL 4.5)
  message(WARNING "TypeScript's tsc, 4.5 or later, is missing, so warpstep is built without its "
                  "VS Code extension. `scripts/setup build` installs it.")
  file(REMOVE "${vsix}")
  return()
endif()

set(tree "${CMAKE_CURRENT_BINARY_DIR}/vsix")
set(extension "${tree}/extension")
configure_file(package.json package.json @ONLY)
configure_file(vsix/extension.vsixmanifest extension.vsixmanifest @ONLY)
set(configured "${CMAKE_CURRENT_BINARY_DIR}/package.json"
               "${CMAKE_CURRENT_BINARY_DIR}/extension.vsixmanifest")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.ts *.css tsconfig.json vsix/*)
set(copy "${CMAKE_COMMAND}" -E copy)
add_custom_command(OUTPUT "${vsix}" DEPENDS ${sources} ${configured} ../LICENSE VERBATIM
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${tree}"
  COMMAND "${WARPSTEP_TSC}" --project . --outDir "${extension}"
  COMMAND "${WARPSTEP_TSC}" --project page --outDir "${extension}"
  COMMAND ${copy} page/style.css "${extension}/page"
  COMMAND ${copy} "${CMAKE_CURRENT_BINARY_DIR}/package.json" vsix/README.md "${extension}"
  COMMAND ${copy} ../LICENSE "${extension}/LICENSE.txt"
  COMMAND ${copy} "${CMAKE_CURRENT_BINARY_DIR}/extension.vsixmanifest" "${tree}"
  COMMAND ${copy} vsix/content-types.xml "${tree}/[Content_Types].xml"
  COMMAND "${CMAKE_COMMAND}" -E chdir "${tree}" "${CMAKE_COMMAND}" -E tar cf "${vsix}" --format=zip
          "[Content_Types].xml" extension.vsixmanifest extension)
add_custom_target(warpstep_vsix ALL DEPENDS "${vsix}")
install(FILES "${vsix}" DESTINATION share/warpstep)

# What is installed besides the program and its run-time files, and the packages made of it all.
include(CMakePackageConfigHelpers)

# fmt and spdlog change their sonames with each distribution release. Private copies let one
# package serve all later releases. They stay out of lib/warpstep itself, which programs search.
set(private_libraries lib/warpstep/private)
# Otherwise CMake would pad the built program's run path with colons, which mean the current folder.
set_target_properties(warpstep PROPERTIES INSTALL_RPATH "$ORIGIN/../${private_libraries}"
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
foreach(library fmt spdlog)
  get_target_property(type ${library}::${library} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    install(IMPORTED_RUNTIME_ARTIFACTS ${library}::${library}
            LIBRARY DESTINATION ${private_libraries})
    install(FILES /usr/share/doc/lib${library}-dev/copyright DESTINATION share/doc/warpstep
            RENAME copyright.${library} OPTIONAL)
  endif()
endforeach()

# Made when installing, so that building never has to run the program.
set(man_page "${CMAKE_CURRENT_BINARY_DIR}/warpstep.1")
install(CODE "include([[${CMAKE_CURRENT_SOURCE_DIR}/ManPage.cmake]])
              write_man_page([[$<TARGET_FILE:warpstep>]] [[${man_page}]])")
install(FILES "${man_page}" DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME warpstep)
install(FILES completion.zsh DESTINATION share/zsh/vendor-completions RENAME _warpstep)

write_basic_package_version_file(warpstep-config-version.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
install(FILES warpstep-config.cmake "${CMAKE_CURRENT_BINARY_DIR}/warpstep-config-version.cmake"
        DESTINATION lib/cmake/warpstep)
install(FILES ../python/pytest_warpstep.py github-workflow.yml DESTINATION share/warpstep)

install(FILES ../LICENSE DESTINATION share/doc/warpstep RENAME copyright)
install(FILES ../README.md DESTINATION share/doc/warpstep)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/warpstep USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The warpstep authors")
set(CPACK_PACKAGE_DESCRIPTION "Runs, checks and debugs unmodified CUDA programs with no GPU.")
set(CPACK_PACKAGE_FILE_NAME "warpstep-${PROJECT_VERSION}-linux-x86_64")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# dpkg-shlibdeps would ask for the system's fmt on behalf of the private spdlog.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc)
string(REGEX MATCH "[0-9.]+" glibc "${glibc}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libc6 (>= ${glibc}), libstdc++6, libdw1, libelf1, liblz4-1, libzstd1, gdb, gdbserver")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
include(CPack)

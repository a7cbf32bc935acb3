# What `cmake --install` lays down, and the Debian package of it that `cpack` makes.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set_source_files_properties(src/host/core/module.c PROPERTIES
  COMPILE_DEFINITIONS BL_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/bilevel)

install(TARGETS bilevel_cli)
install(TARGETS bilevel EXPORT bilevel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(module bilevel-cuda bilevel-mpi)
  if(TARGET ${module})
    install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()
install(DIRECTORY include/bilevel TYPE INCLUDE)
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/bilevel)
install(DIRECTORY docs/ examples TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES packaging/bilevel.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME bilevel
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

add_subdirectory(python)

# The library's dependencies are all private, so its exported target is the whole CMake package.
install(EXPORT bilevel NAMESPACE bilevel:: FILE bilevel-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(bilevel-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/bilevel-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/bilevel.pc.in bilevel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/bilevel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The bilevel project")
set(CPACK_PACKAGE_DESCRIPTION "Solvers, problems, networks, sweeps and reports, in C and CUDA.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gnuplot-nox | gnuplot, fonts-liberation, ca-certificates")
if(TARGET bilevel-cuda)
  # NVIDIA's libraries often belong to no package, and the command runs without them.
  get_filename_component(toolkit_bin ${CMAKE_CUDA_COMPILER} DIRECTORY)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${toolkit_bin}/../lib64)
endif()
include(CPack)

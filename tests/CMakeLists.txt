pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS support/*.c test_*.c)
add_library(bilevel_test_objects OBJECT ${test_sources})
target_include_directories(bilevel_test_objects PRIVATE .)
target_link_libraries(bilevel_test_objects PUBLIC
  bilevel_settings bilevel_dependencies PkgConfig::CRITERION)

add_executable(bilevel-tests)
target_link_libraries(bilevel-tests PRIVATE bilevel_test_objects bilevel_core bilevel_cuda_loader)
add_test(NAME cpu COMMAND bilevel-tests WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(shim EXCLUDE_FROM_ALL)

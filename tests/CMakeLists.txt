pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS support/*.c test_*.c)
add_library(bilevel_test_objects OBJECT ${test_sources})
target_include_directories(bilevel_test_objects PRIVATE .)
target_link_libraries(bilevel_test_objects PUBLIC
  bilevel_settings bilevel_dependencies PkgConfig::CRITERION)

add_executable(bilevel-tests)
target_link_libraries(bilevel-tests PRIVATE bilevel_test_objects bilevel_core bilevel_cuda_loader)
add_dependencies(bilevel-tests bilevel_cli) # tests/cli runs it

add_subdirectory(../examples ${PROJECT_BINARY_DIR}/examples)

option(BILEVEL_SHIM "Build and run the CUDA kernels on the host" ON)
if(BILEVEL_SHIM)
  add_subdirectory(shim)
else()
  add_subdirectory(shim EXCLUDE_FROM_ALL)
endif()

# Criterion exits with 0 after a leak, a UBSan report or a filter that matches nothing.
function(add_suites name program filter)
  add_test(NAME ${name} COMMAND ${program} --filter ${filter}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment OMP_WAIT_POLICY=passive ASAN_OPTIONS=abort_on_error=1
      UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_stacktrace=1 ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}"
    FAIL_REGULAR_EXPRESSION "Sanitizer;runtime error;Tested: 0 ")
endfunction()

# `cpu` takes the widest instruction set, so only the narrower ones need a run of their own.
add_suites(cpu bilevel-tests "*/*")
set(narrower_sets ${BILEVEL_INSTRUCTION_SETS})
list(POP_BACK narrower_sets)
foreach(isa IN LISTS narrower_sets)
  add_suites(cpu-${isa} bilevel-tests "device_*/*" BILEVEL_ISA=${isa})
  set_tests_properties(cpu-${isa} PROPERTIES SKIP_REGULAR_EXPRESSION "BILEVEL_ISA must be")
endforeach()

if(BILEVEL_SHIM)
  add_suites(shim bilevel-shim-tests "device_*/*")
endif()

if(TARGET bilevel-cuda)
  add_suites(gpu bilevel-tests "device_*/*" BILEVEL_TEST_DEVICE=cuda)
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()

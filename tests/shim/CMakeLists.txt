# The CUDA back end, compiled for the host and linked with the same tests. It needs no toolkit.
add_library(bilevel_shim_settings INTERFACE)
target_include_directories(bilevel_shim_settings INTERFACE include ..)
target_compile_definitions(bilevel_shim_settings INTERFACE BL_CUDA_SHIM R123_USE_SSE=0)
target_link_libraries(bilevel_shim_settings INTERFACE bilevel_settings bilevel_dependencies)
target_compile_options(bilevel_shim_settings INTERFACE
  -O1 -fno-strict-aliasing -Wno-unknown-pragmas $<$<COMPILE_LANGUAGE:CXX>:-std=gnu++17>)

set_source_files_properties(${cuda_backend} ${cuda_kernels} PROPERTIES LANGUAGE CXX)
add_executable(bilevel-shim-tests fibres.cpp libraries.cpp runtime.cpp watcher.cpp module.c
  self_test.cpp auto_test.c ${cuda_backend})
target_link_libraries(bilevel-shim-tests PRIVATE
  bilevel_shim_settings bilevel_test_objects bilevel_core)
set_source_files_properties(fibres.cpp watcher.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all")
set_source_files_properties(self_test.cpp PROPERTIES
  COMPILE_DEFINITIONS "BL_REAL_BITS=64;BL_VARIANT=cuda_64")

# watcher.cpp has the hooks that gcc calls. They cannot be combined with ASan's.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT BILEVEL_SANITIZE)
  set_source_files_properties(${cuda_kernels} self_test.cpp PROPERTIES
    COMPILE_OPTIONS -fsanitize=thread)
endif()

foreach(bits 32 64)
  add_library(bilevel_shim_${bits} OBJECT ${cuda_kernels})
  target_link_libraries(bilevel_shim_${bits} PRIVATE bilevel_shim_settings)
  target_compile_definitions(bilevel_shim_${bits} PRIVATE
    BL_REAL_BITS=${bits} BL_VARIANT=cuda_${bits})
  target_link_libraries(bilevel-shim-tests PRIVATE bilevel_shim_${bits})
endforeach()

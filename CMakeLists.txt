cmake_minimum_required(VERSION 3.22)
project(bilevel VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "An experiment engine for bilevel optimization")

option(BILEVEL_CUDA "Build the CUDA module if there is a toolkit" ON)
option(BILEVEL_TESTS "Build the tests" ON)
option(BILEVEL_BENCH "Build the benchmarks" ON)
option(BILEVEL_SANITIZE "Build with ASan and UBSan" OFF)
option(BILEVEL_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Settings for everything that the host compiler builds.
add_library(bilevel_settings INTERFACE)
target_include_directories(bilevel_settings INTERFACE include src/host src/kernels)
target_compile_definitions(bilevel_settings INTERFACE _GNU_SOURCE BL_VERSION="${PROJECT_VERSION}")
target_compile_options(bilevel_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers
  $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> $<$<BOOL:${BILEVEL_WERROR}>:-Werror>)
if(BILEVEL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(bilevel_settings INTERFACE ${sanitizers} -g1 -fno-omit-frame-pointer)
  target_link_options(bilevel_settings INTERFACE ${sanitizers})
endif()

include(cmake/dependencies.cmake)
include(cmake/cpu_kernels.cmake)

file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS src/host/*.c src/host/*.cpp)
list(FILTER host_sources EXCLUDE REGEX "src/host/(cli|mpi)/|plan/cuda_module.c$")
add_library(bilevel_host OBJECT ${host_sources})
target_link_libraries(bilevel_host PRIVATE bilevel_settings bilevel_dependencies)
target_compile_options(bilevel_host PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)

# The whole engine but its way to the GPU, which the tests replace by the host shim.
add_library(bilevel_core INTERFACE)
target_link_libraries(bilevel_core INTERFACE
  bilevel_settings bilevel_dependencies $<TARGET_OBJECTS:bilevel_host> ${cpu_kernel_objects})
add_dependencies(bilevel_core bilevel_host ${cpu_kernel_targets})

add_library(bilevel_cuda_loader OBJECT src/host/plan/cuda_module.c)
target_link_libraries(bilevel_cuda_loader PRIVATE bilevel_settings)

add_library(bilevel SHARED)
target_link_libraries(bilevel PRIVATE bilevel_core bilevel_cuda_loader)
set_target_properties(bilevel PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE C)

include(cmake/command.cmake)
include(cmake/cuda.cmake)
include(cmake/mpi.cmake)
include(cmake/install.cmake)

if(BILEVEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BILEVEL_BENCH)
  add_subdirectory(bench)
endif()

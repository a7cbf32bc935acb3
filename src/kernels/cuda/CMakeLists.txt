# In a directory of its own, because the portable kernels are CUDA here and C everywhere else.
set_source_files_properties(${cuda_kernels} PROPERTIES LANGUAGE CUDA)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_FLAGS_RELEASE -O2)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src/kernels)
include_directories(SYSTEM ${RANDOM123_INCLUDE})
add_compile_options($<$<BOOL:${BILEVEL_WERROR}>:-Werror=all-warnings>)

find_package(CUDAToolkit 12 REQUIRED)
add_library(bilevel-cuda MODULE ${cuda_backend})
target_link_libraries(bilevel-cuda PRIVATE CUDA::cublas CUDA::cusparse)
set_target_properties(bilevel-cuda PROPERTIES
  BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR} INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
target_link_options(bilevel-cuda PRIVATE LINKER:--no-undefined)

foreach(bits 32 64)
  add_library(bilevel_cuda_${bits} OBJECT ${cuda_kernels})
  target_compile_definitions(bilevel_cuda_${bits} PRIVATE
    BL_REAL_BITS=${bits} BL_VARIANT=cuda_${bits})
  target_link_libraries(bilevel-cuda PRIVATE bilevel_cuda_${bits})
endforeach()

# The CUDA module, where there is a toolkit. The tests' host shim compiles the same sources.
# The back end is compiled once, and the kernels once per precision.
file(GLOB cuda_backend src/kernels/cuda/backend.cu src/kernels/cuda/libraries.cu)
file(GLOB cuda_kernels CONFIGURE_DEPENDS src/kernels/cuda/*.cu src/kernels/portable/*.c)
list(REMOVE_ITEM cuda_kernels ${cuda_backend})

# Machine code for A100 (which RTX 30 and 40 cards run too) and H100; PTX for all others.
set(BILEVEL_CUDA_ARCHITECTURES "75-virtual;80-real;90-real" CACHE STRING "GPUs to compile for")

if(BILEVEL_CUDA)
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH
               PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_ARCHITECTURES ${BILEVEL_CUDA_ARCHITECTURES})
    enable_language(CUDA)
    add_subdirectory(src/kernels/cuda)
  else()
    message(STATUS "No CUDA toolkit found: building for the CPU only")
  endif()
endif()

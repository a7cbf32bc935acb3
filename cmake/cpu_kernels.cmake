# Each CPU kernel is compiled once per precision and instruction set, and chosen at run time.
set(BILEVEL_INSTRUCTION_SETS "baseline;avx2;avx512" CACHE STRING "CPU kernels to build")
set(flags_baseline "")
set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mprefer-vector-width=512)

file(GLOB portable_kernels CONFIGURE_DEPENDS src/kernels/portable/*.c)
file(GLOB cpu_kernels CONFIGURE_DEPENDS src/kernels/cpu/*.c)
list(FILTER cpu_kernels EXCLUDE REGEX "/backend.c$")

add_library(bilevel_cpu OBJECT src/kernels/cpu/backend.c)
target_link_libraries(bilevel_cpu PRIVATE bilevel_settings bilevel_dependencies)
set(cpu_kernel_targets bilevel_cpu)

foreach(isa IN LISTS BILEVEL_INSTRUCTION_SETS)
  string(TOUPPER ${isa} upper)
  target_compile_definitions(bilevel_cpu PRIVATE BL_BUILT_${upper})
  foreach(bits 32 64)
    set(target bilevel_${isa}_${bits})
    add_library(${target} OBJECT ${cpu_kernels} ${portable_kernels})
    target_link_libraries(${target} PRIVATE bilevel_settings bilevel_dependencies)
    target_compile_definitions(${target} PRIVATE BL_REAL_BITS=${bits} BL_VARIANT=${isa}_${bits})
    target_compile_options(${target} PRIVATE ${flags_${isa}} -ffp-contract=fast -fno-math-errno
      $<IF:$<BOOL:${BILEVEL_SANITIZE}>,-O1,$<$<CONFIG:Release>:-O3>>)
    list(APPEND cpu_kernel_targets ${target})
  endforeach()
endforeach()

list(TRANSFORM cpu_kernel_targets REPLACE ".+" "$<TARGET_OBJECTS:\\0>"
     OUTPUT_VARIABLE cpu_kernel_objects)

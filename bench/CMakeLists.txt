file(GLOB bench_sources CONFIGURE_DEPENDS harness/*.c cases/*.c)
add_executable(bilevel-bench ${bench_sources})
target_include_directories(bilevel-bench PRIVATE .)
target_link_libraries(bilevel-bench PRIVATE bilevel_core bilevel_cuda_loader)

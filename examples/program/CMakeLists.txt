# A project of its own, against an installed library: cmake -S . -B build && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(program C)
find_package(bilevel REQUIRED)
add_executable(program main.c)
target_link_libraries(program PRIVATE bilevel::bilevel)

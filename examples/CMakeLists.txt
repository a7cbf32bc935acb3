# The examples in C. python/tests/test_examples.py runs them, with those in Python.
foreach(name problem solver)
  add_library(example_${name} MODULE ${name}.c)
  target_link_libraries(example_${name} PRIVATE bilevel_settings m)
  set_target_properties(example_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  configure_file(${name}.yaml . COPYONLY)
endforeach()

add_executable(example_program program/main.c)
target_link_libraries(example_program PRIVATE bilevel_settings bilevel)
set_target_properties(example_program PROPERTIES OUTPUT_NAME program
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/program)

# The Python package: its sources, the library, and the command as a module that Python can call.
add_library(bilevel-command MODULE command.c)
target_link_libraries(bilevel-command PRIVATE bilevel_commands bilevel_core bilevel_cuda_loader)
set_target_properties(bilevel-command PROPERTIES LINKER_LANGUAGE C)

add_custom_target(bilevel_python)
add_dependencies(bilevel_python bilevel bilevel-command)

set(into_package DESTINATION bilevel COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY bilevel/ ${into_package} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include ${into_package})
# A wheel cannot hold the links that name a shared library's versions.
install(FILES $<TARGET_FILE:bilevel> ${into_package} RENAME libbilevel.so)
install(TARGETS bilevel-command LIBRARY ${into_package})
foreach(module bilevel-cuda bilevel-mpi)
  if(TARGET ${module})
    add_dependencies(bilevel_python ${module})
    install(TARGETS ${module} LIBRARY ${into_package})
  endif()
endforeach()

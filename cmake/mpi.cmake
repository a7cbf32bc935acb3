# The MPI module, where there is an MPI. The command opens it only under a launcher.
option(BILEVEL_MPI "Build the MPI module if there is an MPI" ON)

if(BILEVEL_MPI)
  find_package(MPI QUIET COMPONENTS C)
  if(MPI_C_FOUND)
    add_library(bilevel-mpi MODULE src/host/mpi/module.c)
    target_link_libraries(bilevel-mpi PRIVATE bilevel_settings MPI::MPI_C)
    add_dependencies(bilevel_cli bilevel-mpi)
  else()
    message(STATUS "No MPI found: building for one process only")
  endif()
endif()

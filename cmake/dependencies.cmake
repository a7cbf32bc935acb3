find_package(PkgConfig REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  yaml-0.1 jansson libarchive zlib libcurl libmd openblas sleef)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(RANDOM123_INCLUDE Random123/philox.h REQUIRED)
find_path(FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

add_library(bilevel_dependencies INTERFACE)
target_include_directories(bilevel_dependencies SYSTEM INTERFACE
  ${RANDOM123_INCLUDE} ${FAST_FLOAT_INCLUDE})
target_link_libraries(bilevel_dependencies INTERFACE
  PkgConfig::LIBS ${CSV_LIBRARY} OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS} stdc++ m)

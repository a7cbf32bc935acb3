# The shipped configs, built into the library so that their names work from any folder.
file(GLOB shipped_configs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped_configs})
set(shipped_rows "")
foreach(path IN LISTS shipped_configs)
  get_filename_component(name ${path} NAME_WLE)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
  string(APPEND shipped_rows "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_configs.c @ONLY CONTENT [[
#include "experiment/config.h"

const bl_shipped_config bl_shipped_configs[] = {
@shipped_rows@    {0},
};
]])
target_sources(bilevel_host PRIVATE ${PROJECT_BINARY_DIR}/shipped_configs.c)

# The command holds the engine itself, whose inner functions the shared library does not export.
file(GLOB cli_sources CONFIGURE_DEPENDS src/host/cli/*.c)
add_library(bilevel_commands OBJECT ${cli_sources})
target_link_libraries(bilevel_commands PRIVATE bilevel_settings bilevel_dependencies)
add_executable(bilevel_cli)
target_link_libraries(bilevel_cli PRIVATE bilevel_commands bilevel_core bilevel_cuda_loader)
set_target_properties(bilevel_cli PROPERTIES OUTPUT_NAME bilevel)

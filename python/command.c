/* The command as a function, so that its configs can name Python files. */
#include "cli/cli.h"

int main(int argc, char **argv);
BL_API int bl_command(int argc, char **argv, bl_script_loader *load_script);

int bl_command(int argc, char **argv, bl_script_loader *load_script)
{
    cli_script_loader = load_script;
    return main(argc, argv);
}

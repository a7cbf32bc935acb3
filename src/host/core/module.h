/* Parts of the program that need libraries which a machine may lack, and are opened on demand. */
#pragma once

#include "core/output.h"

/* Looks for the file beside the program or library that holds this code, and in its lib folder. */
bool bl_find_module(const char *name, bl_path *path);

#include "core/module.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static bool find_home(char home[PATH_MAX])
{
    Dl_info info;
    struct link_map *holder;
    if (!dladdr1((const void *)find_home, &info, (void **)&holder, RTLD_DL_LINKMAP) ||
        !realpath(*holder->l_name ? holder->l_name : "/proc/self/exe", home))
        return false;
    *strrchr(home, '/') = '\0';
    return true;
}

bool bl_find_module(const char *name, bl_path *path)
{
    static const char *const folders[] = {".", "../lib", "../" BL_LIBDIR};
    char home[PATH_MAX];
    const bool at_home = find_home(home);
    for (size_t i = 0; at_home && i < sizeof folders / sizeof *folders; i++) {
        *path = bl_path_in(bl_path_in(home, folders[i]).text, name);
        if (bl_path_exists(path->text))
            return true;
    }
    return false;
}

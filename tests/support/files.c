#include "support/files.h"

#include "core/output.h"

#include <stdlib.h>

/* Criterion gives each test a process of its own. */
static bl_path folder;

__attribute__((destructor)) static void remove_folder(void)
{
    if (*folder.text)
        bl_remove_tree(folder.text, NULL);
}

const char *test_folder(void)
{
    if (!*folder.text) {
        folder = bl_path_in(P_tmpdir, "bilevel-test-XXXXXX");
        cr_assert(mkdtemp(folder.text));
    }
    return folder.text;
}

const char *test_bytes(const char *name, const void *bytes, size_t size)
{
    bl_path parent = bl_path_in(test_folder(), name);
    *strrchr(parent.text, '/') = '\0';
    MUST(bl_make_folder(parent.text, &err));
    const char *path = bl_pool_printf(test_pool(), "%s/%s", test_folder(), name);
    remove(path); /* ext4 waits for the disk when a file is written over */
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

const char *test_file(const char *name, const char *text)
{
    return test_bytes(name, text, strlen(text));
}

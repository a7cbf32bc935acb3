#include "support/sample.h"

#include "math/random.h"
#include "support/files.h"

sample make_sample(double spread)
{
    sample s;
    const char *text = "";
    for (int i = 0; i < ROWS; i++) {
        s.label[i] = i / 2 % CLASSES;
        text = bl_pool_printf(test_pool(), "%s%d", text, s.label[i]);
        for (int j = 0; j < FEATURES; j++) {
            const double noise = bl_random_normal((bl_stream){5, 0}, (uint64_t)i, (uint64_t)j);
            s.a[i][j] = (0.5 + (j == s.label[i]) + noise / 2) * pow(spread, j);
            text = bl_pool_printf(test_pool(), "%s %d:%.17g%s", text, j + 1, s.a[i][j],
                                  j + 1 < FEATURES ? "" : "\n");
        }
    }
    s.path = test_file(bl_pool_printf(test_pool(), "sample-%g.libsvm", spread), text);
    return s;
}

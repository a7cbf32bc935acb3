/* Networks for tests, from the text of a config's `network` section. */
#pragma once

#include "network/network.h"
#include "support/device.h"

bl_status try_network(const char *section, uint64_t seed, bl_network **out, bl_error *err);
bl_network *test_network(const char *format, ...) BL_PRINTF(1, 2);

/* W of the first round, row after row, found by gossiping the identity. The caller frees it. */
double *mixing_matrix(bl_network *network);

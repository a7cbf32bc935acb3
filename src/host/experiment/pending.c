/* Weak stand-ins that let a one-agent run link until the real definitions exist. */
#include "data/corpus.h"
#include "experiment/report/report.h"
#include "network/network.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define W __attribute__((weak))
W const bl_option_set bl_network_options = {8};
W bl_status bl_network_new(const void *o, uint64_t s, bl_network **out, bl_error *e) { *out = NULL; return BL_OK; }
W void bl_network_free(bl_network *n) {}
W void bl_network_open(bl_network *n, bl_plan *p) {}
W bl_network_facts bl_network_describe(const bl_network *n) { return (bl_network_facts){"ring", 1}; }
W void bl_network_average(bl_network *n, bl_vec o, bl_vec i) {}
W bl_num bl_network_mean(bl_network *n, bl_num x) { return x; }
W bl_num bl_network_max(bl_network *n, bl_num x) { return x; }
W bl_status bl_plots_check(const bl_node *p, bl_error *e) { return BL_OK; }
W bl_data_cache *bl_data_cache_new(const bl_notes *n) { return NULL; }
W void bl_data_cache_free(bl_data_cache *c) {}

/* The gather of cpu/sparse.c for one width of the narrow panel. Define NARROW and NAME first. */

typedef real NAME(slim)
    __attribute__((vector_size((NARROW ? NARROW : 1) * sizeof(real)), aligned(sizeof(real))));

typedef struct {
    wide whole[BL_LANES][WIDES];
    NAME(slim) narrow[BL_LANES];
} NAME(sums);

BL_INLINE void NAME(add_entry)(NAME(sums) * sums, const panels *from, int64_t index, real value,
                               bool whole, int channels)
{
    /* Loads are what is scarce, so the narrow panel shares the whole one's copy of the value. */
    const wide repeated = wide_of(value);
    NAME(slim) few = value - (NAME(slim)){0};
    if (whole && sizeof few <= sizeof repeated)
        few = *(const NAME(slim) *)&repeated;
    for (int c = 0; c < channels; c++) {
        for (int i = 0; whole && i < WIDES; i++)
            sums->whole[c][i] += repeated * wide_load(from[c].whole + index * PANEL + i * BL_WIDE);
        if (NARROW)
            sums->narrow[c] += few * ((const NAME(slim) *)from[c].narrow)[index];
    }
}

BL_INLINE void NAME(gather_lines)(const gathering *job, bool whole, int channels, bool is_short)
{
    const bl_sparse_lines matrix = job->matrix;
    const real *value = matrix.value;
    const panels from[] = {job->from[0], job->from[1]};
    for (int64_t place = job->first; place < job->last; place++) {
        const int64_t *ends = matrix.offsets + (job->picked ? job->picked[place] : place);
        const int64_t line = place - job->first, last = ends[1];
        /* Two sets of sums hide the latency of the additions. */
        NAME(sums) even = {0}, odd = {0};
        int64_t entry = ends[0];
        for (; entry + 1 < last; entry += 2) {
            NAME(add_entry)
            (&even, from, index_at(matrix, entry, is_short), value[entry], whole, channels);
            NAME(add_entry)
            (&odd, from, index_at(matrix, entry + 1, is_short), value[entry + 1], whole, channels);
        }
        if (entry < last)
            NAME(add_entry)
        (&even, from, index_at(matrix, entry, is_short), value[entry], whole, channels);
        for (int c = 0; c < channels; c++) {
            for (int i = 0; whole && i < WIDES; i++) {
                real *to = job->to[c].whole + line * PANEL + i * BL_WIDE;
                const wide sum = even.whole[c][i] + odd.whole[c][i];
                wide_store(to, job->adds ? wide_load(to) + sum : sum);
            }
            if (NARROW) {
                NAME(slim) *to = (NAME(slim) *)job->to[c].narrow + line;
                const NAME(slim) sum = even.narrow[c] + odd.narrow[c];
                *to = job->adds ? *to + sum : sum;
            }
        }
    }
}

BL_INLINE void NAME(gather_panels)(const gathering *job, bool whole)
{
    if (job->channels == 2 && job->matrix.short_index)
        NAME(gather_lines)(job, whole, 2, true);
    else if (job->channels == 2)
        NAME(gather_lines)(job, whole, 2, false);
    else if (job->matrix.short_index)
        NAME(gather_lines)(job, whole, 1, true);
    else
        NAME(gather_lines)(job, whole, 1, false);
}

static void NAME(gather)(const gathering *job, bool whole)
{
    if (whole || !NARROW)
        NAME(gather_panels)(job, true);
    else
        NAME(gather_panels)(job, false);
}

#undef NAME
#undef NARROW

/* The gather and the scatter of cpu/sparse.c for one width of the narrow panel. Define NARROW and
 * NAME first. */

typedef real NAME(slim)
    __attribute__((vector_size((NARROW ? NARROW : 1) * sizeof(real)), aligned(sizeof(real))));

typedef struct {
    wide whole[BL_LANES][WIDES];
    NAME(slim) narrow[BL_LANES];
} NAME(sums);

BL_INLINE void NAME(add_entry)(NAME(sums) * sums, const panels *from, int64_t index, real value,
                               bool whole, int channels)
{
    const wide repeated = wide_of(value);
    for (int c = 0; whole && c < channels; c++)
        for (int i = 0; i < WIDES; i++)
            sums->whole[c][i] += repeated * wide_load(from[c].whole + index * PANEL + i * BL_WIDE);
    for (int c = 0; NARROW && c < channels; c++) {
        /* Loads are scarce, so the narrow panel shares the whole one's copy of the value. */
        NAME(slim) few = value - (NAME(slim)){0};
        if (whole && sizeof few <= sizeof repeated)
            few = *(const NAME(slim) *)&repeated;
        sums->narrow[c] += few * ((const NAME(slim) *)from[c].narrow)[index];
    }
}

#define ADD(sums, ahead)                                                                        \
    NAME(add_entry)                                                                             \
    (&(sums), from, index_at(matrix, entry + (ahead), is_short), value[entry + (ahead)], whole, \
     channels)

BL_INLINE void NAME(gather_lines)(const gathering *job, bool whole, int channels, bool is_short)
{
    const bl_sparse_lines matrix = job->matrix;
    const real *value = matrix.value;
    const panels from[] = {job->from[0], job->from[1]};
    for (int64_t place = job->first; place < job->last; place++) {
        const int64_t *ends = matrix.offsets + (job->picked ? job->picked[place] : place);
        const int64_t line = place - job->first, last = ends[1];
        /* Several sets of sums hide the latency of the additions. */
        NAME(sums) even = {0}, odd = {0};
        int64_t entry = ends[0];
        if (!whole && last - entry >= 16) {
            NAME(sums) third = {0}, fourth = {0};
            for (; entry + 3 < last; entry += 4)
                ADD(even, 0), ADD(odd, 1), ADD(third, 2), ADD(fourth, 3);
            for (int c = 0; c < channels; c++)
                even.narrow[c] += third.narrow[c], odd.narrow[c] += fourth.narrow[c];
        }
        for (; entry + 1 < last; entry += 2)
            ADD(even, 0), ADD(odd, 1);
        if (entry < last)
            ADD(even, 0);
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

static void NAME(scatter)(const scattering *job, bool whole)
{
    const scattering own = *job;
    const int32_t *index = own.matrix.index;
    for (int64_t place = own.first; place < own.last; place++) {
        const int64_t *ends = own.matrix.offsets + (own.picked ? own.picked[place] : place);
        const int64_t last = ends[1];
        wide residuals[WIDES] = {0};
        for (int i = 0; whole && i < WIDES; i++)
            residuals[i] = wide_load(own.residuals.whole + place * PANEL + i * BL_WIDE);
        const NAME(slim) few =
            NARROW ? ((NAME(slim) *)own.residuals.narrow)[place] : (NAME(slim)){0};
        for (int64_t entry = own.start ? bl_first_at_least(index, ends[0], last, own.start)
                                       : ends[0];
             entry < last && index[entry] < own.end; entry++) {
            const int64_t j = index[entry] - own.start;
            const real stored = ((const real *)own.matrix.value)[entry];
            const real value = own.squared ? stored * stored : stored;
            for (int i = 0; whole && i < WIDES; i++) {
                real *to = own.sums.whole + j * PANEL + i * BL_WIDE;
                wide_store(to, wide_load(to) + value * residuals[i]);
            }
            if (NARROW)
                ((NAME(slim) *)own.sums.narrow)[j] += value * few;
        }
    }
}

#undef ADD
#undef NAME
#undef NARROW

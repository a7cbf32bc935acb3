/* The gather and the scatter of cpu/sparse_sweep.h for one width of the narrow panel. Define NARROW
 * and NAME first. */

typedef real NAME(slim)
    __attribute__((vector_size((NARROW ? NARROW : 1) * sizeof(real)), aligned(sizeof(real))));

typedef struct {
    wide whole[BL_LANES][WIDES];
    NAME(slim) narrow[BL_LANES];
} NAME(sums);

BL_INLINE void NAME(add_entry)(NAME(sums) * sums, const panels *from, int64_t index, wide value,
                               bool whole, int channels)
{
    for (int c = 0; whole && c < channels; c++)
        for (int i = 0; i < WIDES; i++)
            sums->whole[c][i] += value * wide_load(from[c].whole + index * PANEL + i * BL_WIDE);
    for (int c = 0; NARROW && c < channels; c++) {
        const NAME(slim) few =
            NARROW <= BL_WIDE ? *(const NAME(slim) *)&value : value[0] - (NAME(slim)){0};
        sums->narrow[c] += few * ((const NAME(slim) *)from[c].narrow)[index];
    }
}

BL_INLINE void NAME(add_to_line)(const panels *to, int64_t line, const NAME(sums) * sums,
                                 bool whole, int channels)
{
    for (int c = 0; c < channels; c++) {
        for (int i = 0; whole && i < WIDES; i++) {
            real *sum = to[c].whole + line * PANEL + i * BL_WIDE;
            wide_store(sum, wide_load(sum) + (sums[0].whole[c][i] + sums[1].whole[c][i]));
        }
        if (NARROW) {
            const NAME(slim) few = sums[0].narrow[c] + sums[1].narrow[c];
            ((NAME(slim) *)to[c].narrow)[line] +=
                whole ? few : few + (sums[2].narrow[c] + sums[3].narrow[c]);
        }
    }
}

/* Several sets of sums hide the latency of the additions: two with a whole panel, else four. */
#define ADD(ahead, value)                                                                         \
    NAME(add_entry)                                                                               \
    (&sums[(ahead) % (whole ? 2 : 4)], from, index_at(&matrix, entry + (ahead), is_short), value, \
     whole, channels)
#define ADD_OF_FOUR(ahead) ADD(ahead, ONE_OF_FOUR(value + entry, ahead))

BL_INLINE void NAME(gather_runs)(const gathering *job, bool whole, int channels, bool is_short)
{
    const bl_sparse_blocks matrix = *job->matrix;
    const real *value = matrix.runs.value;
    const panels from[] = {job->from[0], job->from[1]}, to[] = {job->to[0], job->to[1]};
    const int32_t *picked = is_short ? NULL : job->picked;
    const int64_t first = job->first, end = job->last;
    for (int64_t place = first; place < end; place++) {
        const int64_t *ends = matrix.runs.offsets + (picked ? picked[place] : place);
        const int64_t last = ends[1];
        NAME(sums) sums[4] = {0};
        int64_t entry = ends[0];
        for (; entry + 3 < last; entry += 4)
            ADD_OF_FOUR(0), ADD_OF_FOUR(1), ADD_OF_FOUR(2), ADD_OF_FOUR(3);
        if (entry < last)
            ADD(0, wide_of(value[entry]));
        if (entry + 1 < last)
            ADD(1, wide_of(value[entry + 1]));
        if (entry + 2 < last)
            ADD(2, wide_of(value[entry + 2]));
        NAME(add_to_line)
        (to, is_short || matrix.line ? matrix.line[place] : place - first, sums, whole, channels);
    }
}

BL_INLINE void NAME(gather_panels)(const gathering *job, bool whole)
{
    if (job->channels == 2 && job->matrix->short_index)
        NAME(gather_runs)(job, whole, 2, true);
    else if (job->channels == 2)
        NAME(gather_runs)(job, whole, 2, false);
    else if (job->matrix->short_index)
        NAME(gather_runs)(job, whole, 1, true);
    else
        NAME(gather_runs)(job, whole, 1, false);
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
#undef ADD_OF_FOUR
#undef NAME
#undef NARROW

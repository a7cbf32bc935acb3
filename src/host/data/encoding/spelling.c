#include "data/encoding/spelling.h"

#include "core/number.h"
#include "data/formats/cell.h"

#include <math.h>

enum { RARELY = 5 };

/* Texts in lower case and without a closing full stop. */
typedef struct {
    bl_pool *pool;
    bl_dictionary forms;
    BL_ARRAY(char) room;
} folding;

/* The code of the text's form, which is added if it is new; -1 if there is no memory. */
static int32_t fold(folding *f, bl_span text)
{
    const int64_t size = bl_span_size(text) - (text.last > text.first && text.last[-1] == '.');
    char *form = BL_RESERVE(f->pool, f->room, size + 1) ? f->room.items : NULL;
    for (int64_t i = 0; form && i < size; i++)
        form[i] = bl_lower(text.first[i]);
    return form ? bl_dictionary_add(f->pool, &f->forms, (bl_span){form, form + size}) : -1;
}

int32_t *bl_usual_spellings(bl_pool *pool, const bl_dictionary *texts, const int64_t *uses)
{
    const int64_t count = bl_dictionary_size(texts);
    int32_t *codes = BL_NEW(pool, int32_t, count), *commonest = BL_NEW(pool, int32_t, count);
    folding f = {pool};
    if (!codes || !commonest)
        return NULL;
    for (int32_t code = 0; code < count; code++) {
        const int64_t known = bl_dictionary_size(&f.forms);
        const int32_t form = codes[code] = fold(&f, bl_dictionary_text(texts, code));
        if (form < 0)
            return NULL;
        if (form == known || uses[code] > uses[commonest[form]])
            commonest[form] = code;
    }
    for (int32_t code = 0; code < count; code++) {
        const int32_t usual = commonest[codes[code]];
        const bool slip = bl_span_size(bl_dictionary_text(texts, usual)) > 1 &&
                          uses[usual] >= RARELY * uses[code];
        codes[code] = slip ? usual : code;
    }
    return codes;
}

/* Also makes one form of equal numbers, and one of all marks for a missing cell. */
static int32_t fold_cell(folding *f, bl_span text, bl_cell_style style)
{
    double number;
    if (bl_cell_is_missing(text, style))
        return fold(f, bl_span_of(""));
    if (!bl_cell_number(text, style, &number) || fabs(number) >= 1e15)
        return fold(f, text);
    const bl_number_text plain = bl_format_number(number);
    return fold(f, bl_span_of(plain.text));
}

int32_t *bl_match_spellings(bl_pool *pool, const bl_dictionary *texts, bl_cell_style style,
                            const bl_dictionary *known)
{
    int32_t *codes = bl_dictionary_map(pool, texts, known);
    BL_ARRAY(int32_t) firsts = {0}; /* by form of the known texts */
    folding f = {pool};
    for (int32_t code = 0; code < bl_dictionary_size(known); code++) {
        const int32_t form = fold_cell(&f, bl_dictionary_text(known, code),
                                       (bl_cell_style){.lenient = style.lenient});
        if (form < 0 || (form == firsts.count && !BL_PUSH(pool, firsts, code)))
            return NULL;
        if (form < firsts.count && firsts.items[form] != code)
            firsts.items[form] = -1; /* as with AA and Aa, the spelling matters */
    }
    for (int64_t code = 0; codes && code < bl_dictionary_size(texts); code++) {
        if (codes[code] >= 0)
            continue;
        const int32_t form = fold_cell(&f, bl_dictionary_text(texts, code), style);
        if (form < 0)
            return NULL;
        codes[code] = form < firsts.count ? firsts.items[form] : -1;
    }
    return codes;
}

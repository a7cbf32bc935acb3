#include "data/words.h"

#include <limits.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

void bl_words_start(bl_word_counter *counter, bl_pool *pool, bool latin1)
{
    *counter = (bl_word_counter){.pool = pool, .latin1 = latin1};
    /* Unicode counts these as letters or numbers; the C library does not count them all. */
    static const char others[] = "_\xAA\xB2\xB3\xB5\xB9\xBA\xBC\xBD\xBE";
    for (int c = 1; c < 256; c++) {
        const bool accented = c >= 0xC0 && c != 0xD7 && c != 0xF7;
        if ((c >= 'A' && c <= 'Z') || (accented && c < 0xDF))
            counter->lower[c] = (uint8_t)(c + 32);
        else if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || accented || strchr(others, c))
            counter->lower[c] = (uint8_t)c;
    }
}

/* Takes a character beyond ASCII, and returns it in lower case; 0 if it is no part of a word. */
static wchar_t take_wide(const bl_word_counter *counter, bl_span *text)
{
    wchar_t c;
    mbstate_t state = {0};
    const size_t size =
        counter->latin1 ? 0 : mbrtowc(&c, text->first, (size_t)bl_span_size(*text), &state);
    if (size == 0 || size > MB_LEN_MAX)
        return counter->lower[(uint8_t)*text->first++];
    text->first += size;
    if (c < 256)
        return counter->lower[c];
    return iswalnum((wint_t)c) ? (wchar_t)towlower((wint_t)c) : 0;
}

static bool count_word(bl_word_counter *counter, int64_t first, bl_span word)
{
    bl_pool *pool = counter->pool;
    const int32_t code = bl_dictionary_add(pool, &counter->words, word);
    if (code < 0 || (code == counter->latest.count && !BL_PUSH(pool, counter->latest, -1)))
        return false;
    int64_t *latest = &counter->latest.items[code];
    if (*latest >= first) {
        int32_t *count = &counter->counts.items[*latest].count;
        *count += *count < INT32_MAX;
        return true;
    }
    *latest = counter->counts.count;
    return BL_PUSH(pool, counter->counts, ((bl_word_count){code, 1}));
}

/* Text beyond ASCII needs the thread's locale to be UTF-8. */
static bool count_words(bl_word_counter *counter, bl_span text)
{
    const int64_t first = counter->counts.count;
    /* A Latin-1 letter takes two bytes in UTF-8, and no other grows more. */
    if (!BL_RESERVE(counter->pool, counter->spelling, 2 * bl_span_size(text) + MB_LEN_MAX))
        return false;
    char *word = counter->spelling.items;
    while (text.first < text.last) {
        char *end = word;
        int64_t letters = 0;
        for (; text.first < text.last; letters++) {
            const wchar_t c = (uint8_t)*text.first < 128 ? counter->lower[(uint8_t)*text.first++]
                                                         : take_wide(counter, &text);
            if (!c)
                break;
            if (c < 128)
                *end++ = (char)c;
            else
                end += wcrtomb(end, c, &(mbstate_t){0});
        }
        if (letters >= 2 && !count_word(counter, first, (bl_span){word, end}))
            return false;
    }
    return true;
}

bl_status bl_words_count(bl_word_counter *counter, bl_span text, const char *path, bl_error *err)
{
    /* Opening the locale takes longer than reading a short text, and ASCII does without. */
    const locale_t utf8 =
        newlocale(LC_CTYPE_MASK, bl_span_is_ascii(text) ? "C" : "C.UTF-8", (locale_t)0);
    if (!utf8)
        return bl_fail(err, BL_ERR_DATA, "reading %s needs the system's C.UTF-8 locale", path);
    const locale_t previous = uselocale(utf8);
    const bool fits = count_words(counter, text);
    uselocale(previous);
    freelocale(utf8);
    return fits ? BL_OK : bl_pool_fail(counter->pool, path, err);
}

#include "experiment/report/escape.h"

#include "core/number.h"

#include <jansson.h>
#include <string.h>

enum { LONGEST_LABEL = 8192 };

static bool is_utf8(const char *text)
{
    json_t *checked = json_string(text);
    const bool valid = checked != NULL;
    json_decref(checked);
    return valid;
}

static void make_printable(char *text)
{
    const bool utf8 = is_utf8(text);
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (*c < ' ' || *c == 0x7f)
            *c = ' ';
        else if (*c > 0x7f && !utf8)
            *c = '?';
        else if (c[0] == 0xc2 && c[1] < 0xa0)
            c[1] = 0xa0; /* a C1 control becomes a no-break space */
    }
}

const char *bl_label(bl_pool *pool, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char formatted[LONGEST_LABEL];
    vsnprintf(formatted, sizeof formatted, format, args);
    va_end(args);
    char *text = bl_pool_printf(pool, "%s", formatted);
    if (!text)
        return "";
    make_printable(text);
    return text;
}

const char *bl_label_join(bl_pool *pool, const char *first, const char *second)
{
    return bl_label(pool, "%s%s%s", first, *first && *second ? ", " : "", second);
}

void bl_put_html(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
}

/* pdfLaTeX has Greek letters in mathematics only. NULL if `c` starts none that it names. */
static const char *greek_name(const unsigned char *c)
{
    static const char *const names[] = {/* from U+0391 */
                                        [0x02] = "Gamma",
                                        "Delta",
                                        [0x07] = "Theta",
                                        [0x0a] = "Lambda",
                                        [0x0d] = "Xi",
                                        [0x0f] = "Pi",
                                        [0x12] = "Sigma",
                                        [0x15] = "Phi",
                                        [0x17] = "Psi",
                                        "Omega",
                                        [0x20] = "alpha",
                                        "beta",
                                        "gamma",
                                        "delta",
                                        "varepsilon",
                                        "zeta",
                                        "eta",
                                        "theta",
                                        "iota",
                                        "kappa",
                                        "lambda",
                                        "mu",
                                        "nu",
                                        "xi",
                                        NULL,
                                        "pi",
                                        "rho",
                                        "varsigma",
                                        "sigma",
                                        "tau",
                                        "upsilon",
                                        "varphi",
                                        "chi",
                                        "psi",
                                        "omega"};
    const int place = (c[0] & 0xfe) == 0xce ? ((c[0] & 0x1f) << 6 | (c[1] & 0x3f)) - 0x391 : -1;
    return place >= 0 && place < (int)(sizeof names / sizeof *names) ? names[place] : NULL;
}

void bl_put_latex(FILE *out, const char *text)
{
    static const char *const spelled[128] = {
        ['\\'] = "\\textbackslash{}",
        ['^'] = "\\textasciicircum{}",
        ['~'] = "\\textasciitilde{}",
        ['<'] = "\\textless{}",
        ['>'] = "\\textgreater{}",
        ['|'] = "\\textbar{}",
        ['`'] = "\\textasciigrave{}",
        ['\''] = "\\textquotesingle{}",
        ['"'] = "\\texttt{\\char34}",
        ['['] = "{[}",
        ['*'] = "{*}", /* which would belong to the line break before them */
    };
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < 128 && spelled[*c])
            fputs(spelled[*c], out);
        else if (greek_name(c))
            fprintf(out, "$\\%s$", greek_name(c++));
        else if (strchr("#$%&_{}", *c))
            fprintf(out, "\\%c", *c);
        else if (c[0] == '-' && c[1] == '-')
            fputs("-{}", out);
        else
            fputc(*c, out);
    }
}

void bl_put_gnuplot(FILE *out, const char *text)
{
    /* Backticks would run a command, and an octal escape can swallow a digit that follows it, so
     * text that needs one escape is all escapes. */
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789 +-=.,:/()_";
    const bool readable = text[strspn(text, plain)] == '\0';
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(out, readable ? "%c" : "\\%03o", *c);
    fputc('"', out);
}

void bl_put_csv(FILE *out, const char *text)
{
    const char first = text[strspn(text, " ")];
    double number;
    if (!first || bl_parse_number(text, &number)) {
        fputs(text, out);
        return;
    }
    const char *quote = strpbrk(text, ",;\"\t\r\n") || *text == ' ' ? "\"" : "";
    fputs(quote, out);
    if (strchr("=+-@\t\r", first))
        fputc('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quote, out);
}

/* Progress on standard error, tables on standard output, and signals. */
#include "cli/cli.h"

#include "core/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_EVERY 0.1   /* seconds, on a terminal */
#define LINE_EVERY 10.0 /* elsewhere */

enum { BAR_WIDTH = 20, LINE_BYTES = 1400 };

static bool bar_shown; /* guarded by the lock of stderr */
static _Atomic double next_progress;

/* Labels and file names are the user's text, and must not steer the terminal. */
static void format_line(char line[LINE_BYTES], const char *format, va_list args)
{
    vsnprintf(line, LINE_BYTES, format, args);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
}

void cli_progress_end(void)
{
    flockfile(stderr);
    if (bar_shown)
        fputs("\r\033[K", stderr);
    bar_shown = false;
    funlockfile(stderr);
}

void cli_say(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list args;
    va_start(args, format);
    format_line(line, format, args);
    va_end(args);
    flockfile(stderr);
    cli_progress_end();
    fprintf(stderr, "%s\n", line);
    funlockfile(stderr);
}

bool cli_progress_due(void)
{
    const double now = bl_now();
    double next = next_progress;
    if (now < next)
        return false;
    const double after = now + (isatty(STDERR_FILENO) ? BAR_EVERY : LINE_EVERY);
    return atomic_compare_exchange_strong(&next_progress, &next, after) && next > 0;
}

void cli_progress(double done, const char *format, ...)
{
    char line[LINE_BYTES], share[BAR_WIDTH + 16] = "";
    va_list args;
    va_start(args, format);
    format_line(line, format, args);
    va_end(args);
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) {
        if (!isnan(done))
            snprintf(share, sizeof share, "%3.0f%%  ", 100 * done);
        cli_say("%s%s", share, line);
        return;
    }
    if (!isnan(done))
        snprintf(share, sizeof share, "[%-*.*s] %3.0f%%  ", BAR_WIDTH, (int)(done * BAR_WIDTH),
                 "====================", 100 * done);
    const int room = (window.ws_col > 0 ? window.ws_col : 80) - 1 - (int)strlen(share);
    flockfile(stderr);
    fprintf(stderr, "\r%s%.*s\033[K", share, room > 0 ? room : 0, line);
    bar_shown = true;
    funlockfile(stderr);
}

static int characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void cli_print_table(const bl_text_table *table)
{
    if (table->rows == 0 || table->columns == 0)
        return;
    cli_progress_end();
    int widths[table->columns];
    memset(widths, 0, sizeof widths);
    for (int64_t cell = 0; cell < table->rows * table->columns; cell++) {
        int *width = &widths[cell % table->columns];
        *width = characters(table->cells[cell]) > *width ? characters(table->cells[cell]) : *width;
    }
    for (int64_t row = 0; row < table->rows; row++) {
        int owed = 0; /* spaces, which a line does not end with */
        for (int column = 0; column < table->columns; column++) {
            const char *cell = table->cells[row * table->columns + column];
            const int gap = widths[column] - characters(cell);
            const int before = table->numeric && table->numeric[column] ? gap : 0;
            if (*cell)
                printf("%*s%s", owed + before, "", cell);
            owed = (*cell ? gap - before : owed + gap) + 2;
        }
        putchar('\n');
    }
}

static _Atomic double first_signal;

/* `timeout` and job schedulers send one signal several ways at once, which is no impatience. */
static void on_signal(int number)
{
    (void)number;
    if (first_signal == 0)
        first_signal = bl_now();
    else if (bl_now() > first_signal + 1)
        _exit(130);
}

void cli_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool cli_interrupted(void)
{
    return first_signal != 0;
}

#include "client/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "compute/base/clock.h"

#define BAR_WIDTH 24
#define CLEAR_LINE "\r\033[K"

void progress_begin(struct progress *progress, int total)
{
    const char *terminal = getenv("TERM");
    bool is_dumb = terminal && strcmp(terminal, "dumb") == 0;
    *progress = (struct progress){total, clock_now(), isatty(STDERR_FILENO) && !is_dumb};
}

static int count_settled(const struct progress *progress)
{
    return progress->written + progress->skipped + progress->failed;
}

void progress_draw(const struct progress *progress)
{
    if (!progress->is_terminal || !progress->total)
        return;
    int settled = count_settled(progress), written = progress->written, failed = progress->failed;
    char bar[BAR_WIDTH + 1] = "", line[160];
    memset(bar, '-', BAR_WIDTH);
    memset(bar, '#', (size_t)settled * BAR_WIDTH / (size_t)progress->total);
    int length = snprintf(line, sizeof line, "[%s] %d/%d", bar, settled, progress->total);
    if (failed)
        length += snprintf(line + length, sizeof line - (size_t)length, ", %d failed", failed);
    if (written) {
        double rate = written / (clock_now() - progress->started_at);
        long left = (long)((progress->total - settled) / rate);
        snprintf(line + length, sizeof line - (size_t)length, ", %.1f a second, %ld:%02ld left",
                 rate, left / 60, left % 60);
    }
    /* A line that wraps could not be cleared. */
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, CLEAR_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, line);
}

void progress_note(const struct progress *progress, const char *subject, const char *text)
{
    fprintf(stderr, "%s%s: %s\n", progress->is_terminal ? CLEAR_LINE : "", subject, text);
}

void progress_end(const struct progress *progress, int ignored)
{
    if (progress->is_terminal)
        fputs(CLEAR_LINE, stderr);
    const struct {
        int count;
        const char *words;
    } sums[] = {{progress->skipped, "skipped as finished"},
                {progress->failed, "failed"},
                {progress->total - count_settled(progress), "left to do"},
                {ignored, "ignored"}};
    printf("%d written", progress->written);
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        if (sums[i].count)
            printf(", %d %s", sums[i].count, sums[i].words);
    printf(", in %.1f s\n", clock_now() - progress->started_at);
    fflush(stdout);
}

/* A reader that stops must not stop whoever logs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "compute/base/log.h"

#define LINES 5000

static char text[1 << 20];

static size_t read_on(int reader, size_t length)
{
    for (ssize_t size; (size = read(reader, text + length, sizeof text - 1 - length)) > 0;)
        length += (size_t)size;
    text[length] = '\0';
    return length;
}

/* Logs more than the channel holds while nobody reads, and then one line that somebody does. */
static void check_stalled_reader(const int ends[2], int width)
{
    int saved = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    log_configure(LOG_FORMAT_TEXT, LOG_LEVEL_INFO);
    alarm(180); /* Only ends a test that hangs. */
    for (int i = 0; i < LINES; i++)
        log_info("%*d whole", width, i);
    size_t length = read_on(ends[0], 0);
    log_info("again");
    read_on(ends[0], length);
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(ends[0]);
    close(ends[1]);

    int whole = 0;
    for (const char *at = text; (at = strstr(at, " whole\n")); at++)
        whole++;
    assert_in_range(whole, 1, LINES - 1);
    char report[100];
    snprintf(report, sizeof report, " warning dropped %d lines", LINES - whole);
    const char *found = strstr(text, report);
    assert_non_null(found);
    assert_int_equal(*(found - strlen("\n2000-01-01T00:00:00.000Z")), '\n');
    assert_non_null(strstr(found, " info again\n"));
}

static void a_full_pipe_costs_lines_and_they_are_counted(void **state)
{
    for (int width = 100; width < 8000; width += 2500) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        fcntl(ends[0], F_SETPIPE_SZ, 4 * 4096);
        check_stalled_reader(ends, width);
    }
}

static void a_full_socket_likewise(void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    check_stalled_reader(ends, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_pipe_costs_lines_and_they_are_counted),
        cmocka_unit_test(a_full_socket_likewise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

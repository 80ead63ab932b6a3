/* A command's messages, and the checks of its standard streams. */
#include "tools/common/command/command.h"

#include "liblam/util/escape.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void say(const char *format, va_list values, bool point_to_help)
{
    char *text;
    if (vasprintf(&text, format, values) < 0)
        return;
    char *safe = lam_escape_lines(text);
    fflush(stdout);
    const char *name = program_invocation_short_name;
    if (point_to_help)
        fprintf(stderr, "%s: %s%s See %s --help\n", name, safe,
                lam_text_matches(safe, "*[?]") ? "" : ".", name);
    else
        fprintf(stderr, "%s: %s\n", name, safe);
    free(safe);
    free(text);
}

void lam_command_say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values, false);
    va_end(values);
}

_Noreturn void lam_command_fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values, false);
    va_end(values);
    exit(EXIT_FAILURE);
}

_Noreturn void lam_command_misuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values, true);
    va_end(values);
    exit(LAM_EXIT_USAGE);
}

/* It is no error if the reader has closed its pipe early, as head does. */
static void check_output(void)
{
    int cause = fflush(stdout) == 0 ? 0 : errno;
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (!ferror(stdout) || cause == EPIPE || (poll(&output, 1, 0) > 0 && output.revents & POLLERR))
        return;
    lam_command_say("cannot write the output: %s", cause ? strerror(cause) : "a part was lost");
    _exit(EXIT_FAILURE);
}

void lam_command_begin(void)
{
    atexit(check_output);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

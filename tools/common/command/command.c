/* What every command does alike. */
#include "tools/common/command/command.h"

#include "liblam/settings/ssi.h"
#include "liblam/universe/location.h"
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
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
        fprintf(stderr, "%s: %s. See %s --help\n", name, safe, name);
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

/* A reader that has had enough, as head does, is no news to anyone. */
void lam_command_check_output(void)
{
    int cause = fflush(stdout) == 0 ? 0 : errno;
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (!ferror(stdout) || cause == EPIPE || (poll(&output, 1, 0) > 0 && output.revents & POLLERR))
        return;
    lam_command_say("cannot write the output: %s", cause ? strerror(cause) : "a part was lost");
    _exit(EXIT_FAILURE);
}

struct lam_arguments lam_arguments_begin(char **argv, const char *usage)
{
    atexit(lam_command_check_output);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    return (struct lam_arguments){.next = argv + (argv[0] != NULL), .usage = usage};
}

bool lam_arguments_is(const struct lam_arguments *arguments, const char *flags)
{
    const char *word = arguments->word;
    return lam_text_is_one_of(word, flags) ||
           (word[0] == '-' && lam_text_is_one_of(word + 1, flags));
}

bool lam_arguments_next(struct lam_arguments *arguments)
{
    if (!*arguments->next)
        return false;
    arguments->word = *arguments->next++;
    if (lam_arguments_is(arguments, "-h -help"))
        fputs(arguments->usage, stdout);
    else if (lam_arguments_is(arguments, "-V -version"))
        printf("%s (Lamina) " LAM_VERSION "\n", program_invocation_short_name);
    else
        return true;
    exit(EXIT_SUCCESS);
}

const char *lam_arguments_value(struct lam_arguments *arguments)
{
    if (!*arguments->next)
        lam_command_misuse("%s needs a value after it", arguments->word);
    return *arguments->next++;
}

int lam_arguments_number(struct lam_arguments *arguments, long min, long max)
{
    struct lam_error error;
    long number;
    if (lam_number_parse(lam_arguments_value(arguments), min, max, &number, &error) < 0)
        lam_command_misuse("%s: %s", arguments->word, error.text);
    return (int)number;
}

bool lam_arguments_take_setting(struct lam_arguments *arguments)
{
    struct lam_error error;
    if (lam_arguments_is(arguments, "-ssi")) {
        const char *name = lam_arguments_value(arguments);
        if (lam_ssi_set(name, lam_arguments_value(arguments), &error) < 0)
            lam_command_misuse("%s", error.text);
    } else if (lam_arguments_is(arguments, "-sessionprefix -session-prefix")) {
        char *prefix = lam_path_absolute(lam_arguments_value(arguments));
        setenv("LAM_MPI_SESSION_PREFIX", prefix, 1);
        free(prefix);
    } else if (lam_arguments_is(arguments, "-sessionsuffix -session-suffix")) {
        setenv("LAM_MPI_SESSION_SUFFIX", lam_arguments_value(arguments), 1);
    } else {
        return false;
    }
    return true;
}

_Noreturn void lam_arguments_refuse(const struct lam_arguments *arguments)
{
    lam_command_misuse(arguments->word[0] == '-' ? "there is no flag %s" : "did not expect \"%s\"",
                       arguments->word);
}

static void take_flag(const struct lam_flag *flag, struct lam_arguments *arguments)
{
    if (flag->on)
        *flag->on = true;
    else if (flag->verbosity)
        *flag->verbosity = LAM_MAX(*flag->verbosity, lam_arguments_is(arguments, "-d") ? 2 : 1);
    else if (flag->number)
        *flag->number = lam_arguments_number(arguments, flag->min, flag->max);
    else if (flag->path)
        *flag->path = lam_path_absolute(lam_arguments_value(arguments));
}

static bool take_word(const struct lam_flag *flag, struct lam_arguments *arguments)
{
    const char *word = arguments->word;
    if (flag->take)
        return flag->take(flag->context, arguments);
    if (flag->operand && !*flag->operand && word[0] != '-')
        *flag->operand = word;
    else if (flag->locations && lam_location_is_word(word))
        lam_texts_append(flag->locations, word);
    else if (flag->names[0] == '-' && lam_arguments_is(arguments, flag->names))
        take_flag(flag, arguments);
    else
        return false;
    return true;
}

void lam_command_parse(char **argv, const char *usage, const struct lam_flag *flags)
{
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments)) {
        const struct lam_flag *flag = flags;
        while (flag->names && !take_word(flag, &arguments))
            flag++;
        if (!flag->names && !lam_arguments_take_setting(&arguments))
            lam_arguments_refuse(&arguments);
    }
}

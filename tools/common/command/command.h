/* What every command does alike: its messages, --help, --version and reading its arguments. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>

enum { LAM_EXIT_USAGE = 2 };

/* Each prints "COMMAND: text" on standard error, with control characters made harmless. */
void lam_command_say(const char *format, ...) LAM_PRINTF(1, 2);
_Noreturn void lam_command_fail(const char *format, ...) LAM_PRINTF(1, 2);

/* Also points to --help, and exits with LAM_EXIT_USAGE. */
_Noreturn void lam_command_misuse(const char *format, ...) LAM_PRINTF(1, 2);

/* Walks over a command line. */
struct lam_arguments {
    char **next;       /* What has not been read. */
    const char *word;  /* What was read last. */
    const char *usage; /* The text of --help. */
};

/* Also opens /dev/null in place of any standard descriptor that is closed. */
struct lam_arguments lam_arguments_begin(char **argv, const char *usage);

/* Reads a word, and returns false at the end. Answers -h, --help and --version, and exits. */
bool lam_arguments_next(struct lam_arguments *arguments);

/* Whether the word is one of these flags, which have a space between them. Each is written with one
 * dash, and accepted with two as well. */
bool lam_arguments_is(const struct lam_arguments *arguments, const char *flags);

/* These read what follows the flag, and exit if it is missing or bad. */
const char *lam_arguments_value(struct lam_arguments *arguments);
int lam_arguments_number(struct lam_arguments *arguments, long min, long max);

/* If the word is -ssi, -sessionprefix or -sessionsuffix, applies it and returns true. */
bool lam_arguments_take_setting(struct lam_arguments *arguments);

/* Exits, saying that the word is not understood. */
_Noreturn void lam_arguments_refuse(const struct lam_arguments *arguments);

/* A flag, or other word, that a command takes. Of the pointers at most one is set, and with none
 * the flag is ignored. A table of these ends with {0}. */
struct lam_flag {
    const char
        *names; /* As for lam_arguments_is(); or, for the reader, what --help calls the word. */
    bool *on;
    int *verbosity; /* The flag -d raises it to 2, and any other to 1. */
    int *number;    /* The next word, from `min` to `max`. */
    long min, max;
    const char **path; /* The next word, made absolute. */

    const char **operand;    /* Takes the first word that is no flag. */
    const char ***locations; /* A list, which takes each word such as N or n0-3. */
    bool (*take)(void *context,
                 struct lam_arguments *arguments); /* Says whether it took the word. */
    void *context;
};

/* Reads a whole command line: each word by the first row that takes it, or else as a setting. Exits
 * if there is another. */
void lam_command_parse(char **argv, const char *usage, const struct lam_flag *flags);

/* Fails if standard output cannot be written. After lam_arguments_begin() this runs at exit. */
void lam_command_check_output(void);

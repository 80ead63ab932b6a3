/* Keeps users' text from acting as anything but text. Each result is for the caller to free(). */
#pragma once

/* `text` for a terminal or a line-based report. Control characters (newline and tab too), marks
 * that reorder or hide text, and bytes that are not UTF-8 become \xNN. Escaping twice changes
 * nothing more. */
char *lam_escape(const char *text);

/* The same, but newlines stay: for a whole message of several lines. */
char *lam_escape_lines(const char *text);

/* A NULL-terminated list of words as a shell's command line, in single quotes where needed. */
char *lam_escape_command(const char *const *words);

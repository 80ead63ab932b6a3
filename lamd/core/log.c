/* Keeps the latest lines of the log in memory, and a copy in a file. */
#include "lamd/core/log.h"

#include "liblam/protocol/job.h"
#include "liblam/universe/session.h"
#include "liblam/util/escape.h"
#include "liblam/util/list.h"
#include "liblam/util/system.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NEW_FILE LAM_SESSION_LOG ".new"

enum {
    KEPT_BYTES = 64 << 10,  /* Of the lines about jobs, and again of the others. */
    FILE_BYTES = 256 << 10, /* A file that would grow past this is written anew. */
};

struct log_line {
    struct lam_list link;
    bool about_job;
    char *text;
};

static struct lam_list lines = {&lines, &lines};
static size_t job_bytes, other_bytes;
static int source_node;
static int log_directory = -1, file = -1;
static size_t file_bytes;

void lam_log_start(int node)
{
    source_node = node;
}

struct lam_wire lam_log_lines(void)
{
    struct lam_wire all = {0};
    LAM_LIST_EACH(line, &lines, struct log_line, link)
        lam_wire_put_raw(&all, line->text, strlen(line->text));
    return all;
}

static void close_file(void)
{
    if (file >= 0)
        close(file);
    file = -1;
}

/* After a failure, as on a full disk, no file is better than one that hides the latest lines. */
static void remove_file(void)
{
    close_file();
    unlinkat(log_directory, NEW_FILE, 0);
    unlinkat(log_directory, LAM_SESSION_LOG, 0);
}

static void write_file_anew(void)
{
    close_file();
    struct lam_wire all = lam_log_lines();
    file_bytes = all.length;
    file = openat(log_directory, NEW_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                  S_IRUSR | S_IWUSR);
    if (file < 0 || lam_write_all(file, all.bytes, all.length) < 0 ||
        renameat(log_directory, NEW_FILE, log_directory, LAM_SESSION_LOG) < 0)
        remove_file();
    lam_wire_destroy(&all);
}

void lam_log_keep_in(int directory)
{
    log_directory = directory;
    struct stat held, named;
    bool is_there = file >= 0 && fstat(file, &held) == 0 &&
                    fstatat(directory, LAM_SESSION_LOG, &named, 0) == 0 &&
                    held.st_ino == named.st_ino;
    if (!is_there)
        write_file_anew();
}

static void add_to_file(const char *text)
{
    if (file < 0)
        return;
    file_bytes += strlen(text);
    if (file_bytes > FILE_BYTES)
        write_file_anew();
    else if (lam_write_all(file, text, strlen(text)) < 0)
        remove_file();
}

/* Takes over `text`, and drops the oldest lines of its kind that no longer fit. */
static void add_to_memory(char *text, bool about_job)
{
    assert(strlen(text) <= KEPT_BYTES);
    size_t *kept_bytes = about_job ? &job_bytes : &other_bytes;
    *kept_bytes += strlen(text);
    LAM_LIST_EACH(old, &lines, struct log_line, link) {
        if (*kept_bytes <= KEPT_BYTES)
            break;
        if (old->about_job != about_job)
            continue;
        *kept_bytes -= strlen(old->text);
        lam_list_remove(&old->link);
        free(old->text);
        free(old);
    }
    struct log_line *line = lam_allocate(1, sizeof *line);
    *line = (struct log_line){.about_job = about_job, .text = text};
    lam_list_append(&lines, &line->link);
}

/* The time is in UTC and of fixed width, so that the lines of several nodes sort as text. */
static char *format_line(struct lam_log_subject subject, const char *text)
{
    struct timespec now;
    struct tm calendar;
    char date[32], number[16] = "";
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &calendar));
    if (subject.job)
        snprintf(number, sizeof number, " %d", lam_job_number(subject.job));
    char *raw = lam_format("%s%s: %s", subject.name, number, text), *safe = lam_escape(raw);
    char *line = lam_format("%s.%03ldZ n%d %s\n", date, now.tv_nsec / 1000000, source_node, safe);
    free(safe);
    free(raw);
    return line;
}

void lam_log(struct lam_log_subject subject, const char *format, ...)
{
    struct lam_error message;
    va_list arguments;
    va_start(arguments, format);
    lam_error_vset(&message, format, arguments);
    va_end(arguments);
    /* A cause of several lines, such as a crash with its stack, reads best as one. */
    for (char *newline = message.text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    char *line = format_line(subject, message.text);
    add_to_memory(line, subject.job != 0);
    add_to_file(line);
}

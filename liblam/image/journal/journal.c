/* Finds the journal's present epoch, and spoils it. */
#include "liblam/image/journal/journal.h"

#include "liblam/util/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int lam_journal_open(struct lam_journal *journal, const char *store)
{
    char path[LAM_JOURNAL_PATH_BYTES];
    snprintf(path, sizeof path, "%s/" LAM_JOURNAL "/" LAM_JOURNAL_CURRENT, store);
    struct lam_journal_terms terms = {0};
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno != ENOENT)
        return -1;
    if (file >= 0) {
        errno = ENODATA;
        bool is_whole = read(file, &terms, sizeof terms) == sizeof terms && !fstat(file, &status);
        close(file);
        if (!is_whole)
            return -1;
    }
    journal->terms = terms;
    journal->device = status.st_dev;
    gethostname(journal->host, sizeof journal->host);
    snprintf(journal->store, sizeof journal->store, "%s", store);
    return 0;
}

char *lam_journal_path(char path[LAM_JOURNAL_PATH_BYTES], const struct lam_journal *journal,
                       uint64_t epoch, const char *format, ...)
{
    int length = snprintf(path, LAM_JOURNAL_PATH_BYTES, "%s/" LAM_JOURNAL "/%ju/", journal->store,
                          (uintmax_t)epoch);
    va_list values;
    va_start(values, format);
    vsnprintf(path + length, (size_t)(LAM_JOURNAL_PATH_BYTES - length), format, values);
    va_end(values);
    return path;
}

bool lam_journal_is_spoilt(const struct lam_journal *journal)
{
    char path[LAM_JOURNAL_PATH_BYTES], first = '\0';
    lam_journal_path(path, journal, journal->terms.epoch, LAM_JOURNAL_FAULT);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT;
    bool has_reason = read(file, &first, 1) == 1 && first;
    close(file);
    return has_reason;
}

/* The file has had its room since the epoch began. If writing fails all the same, it goes. */
void lam_journal_spoil(const struct lam_journal *journal, const char *reason)
{
    if (lam_journal_is_spoilt(journal))
        return;
    char path[LAM_JOURNAL_PATH_BYTES];
    lam_journal_path(path, journal, journal->terms.epoch, LAM_JOURNAL_FAULT);
    int file = open(path, O_WRONLY | O_SYNC | O_CLOEXEC);
    if (lam_write_all(file, reason, strlen(reason)) < 0)
        unlink(path);
    if (file >= 0)
        close(file);
    lam_journal_warn(reason);
}

void lam_journal_warn(const char *reason)
{
    char text[sizeof(struct lam_error) + 128];
    snprintf(text, sizeof text,
             "Lamina: %s. Until the next checkpoint, a restart cannot put all files back\n",
             reason);
    lam_write_all(STDERR_FILENO, text, strlen(text));
}

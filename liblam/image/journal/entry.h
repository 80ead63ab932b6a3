/* What was under a name. An entry is the text of a symbolic link, so one system call makes it, and
 * of several processes that try, the first wins. */
#pragma once

#include "liblam/image/journal/journal.h"

#define LAM_JOURNAL_LINK "%jx.link"
#define LAM_JOURNAL_COPY "%jx.copy"
#define LAM_JOURNAL_MOVED "%jx.moved"

enum { LAM_JOURNAL_KEY_DIGITS = 16 };

enum lam_journal_entry_flag {
    LAM_JOURNAL_HAS_CHECKSUM = 1 << 0, /* Without one, contents are known by their size and time. */
    LAM_JOURNAL_WAS_OPEN = 1 << 1,
};

struct lam_journal_entry {
    uintmax_t mode; /* 0 if nothing was there. */
    uintmax_t flags, inode, bytes, modified_ns, checksum;
    uintmax_t id; /* Under which the contents are kept. */
};

/* Both fail with errno set. `target` is that of a symbolic link, or "". */
int lam_journal_entry_write(const char *place, const struct lam_journal_entry *entry,
                            const char *path, const char *target);

/* `text` gets the path, a NUL, and the target. */
int lam_journal_entry_read(const char *place, struct lam_journal_entry *entry, char text[PATH_MAX]);

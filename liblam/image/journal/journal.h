/* The undo journal, with which a restart takes the job's files back to the cut.
 *
 * Each cut and each restart begins an epoch. Before the job first changes a name in an epoch, the
 * preloaded library enters what is there. Before it destroys those contents, it keeps them. So the
 * state of a name at a cut is its earliest entry since, and no order among ranks is needed.
 *
 * Its folder has a name that no user would choose, since the store may hold their files too:
 *
 *     current        struct lam_journal_terms
 *     7/fault        zeros, or why epoch 7 is incomplete
 *     7/KEY          an entry: see entry.h. On a host's own disk it is KEY@HOST.
 *     7/ID.link      contents that were about to lose their name
 *     7/ID.copy      contents that were about to be overwritten
 *     7/ID.moved     a mark on contents that live on under another name. A link would do, but
 *                    programs see those: gzip and xz refuse a file that has one.
 *
 * Undoing removes no entry, so it can be repeated, and begun again if it is killed. */
#pragma once

#include "liblam/util/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define LAM_JOURNAL "lamina-undo"
#define LAM_JOURNAL_CURRENT "current"
#define LAM_JOURNAL_FAULT "fault"
#define LAM_JOURNAL_COPY_LIMIT (4L << 30) /* The default of cr_copy_limit. */

enum { LAM_JOURNAL_VERSION = 1 };

/* What mpirun tells all processes of the job. */
struct lam_journal_terms {
    uint64_t version;
    uint64_t epoch; /* From 1 on. With 0 there is nothing to go back to, and nothing is entered. */
    uint64_t copy_limit;

    /* The rest is for an epoch that a restart begins. */
    uint64_t undo_from;        /* The epoch that began at its cut. */
    uint64_t passes_over;      /* 1 if a later checkpoint exists, for which we enter our changes. */
    uint64_t allows_any_files; /* 1 if what cannot be undone is only reported. */
};

struct lam_journal {
    struct lam_journal_terms terms;
    dev_t device; /* The store's. */
    char host[HOST_NAME_MAX + 1];
    char store[PATH_MAX];
};

/* Room for the path of anything in an epoch. */
enum { LAM_JOURNAL_PATH_BYTES = PATH_MAX + 128 };

/* ---- These use no malloc() and take no lock of the C library, unless a directory is renamed. */

/* Reads the present terms. Fails with errno set, and then leaves the journal as it was. */
int lam_journal_open(struct lam_journal *journal, const char *store);

/* Writes the path of something in an epoch to `path`, and returns that. */
char *lam_journal_path(char path[LAM_JOURNAL_PATH_BYTES], const struct lam_journal *journal,
                       uint64_t epoch, const char *format, ...) LAM_PRINTF(4, 5);

/* Has restarts refuse the present epoch, and says so. It needs no room on the disk. */
void lam_journal_spoil(const struct lam_journal *journal, const char *reason);
bool lam_journal_is_spoilt(const struct lam_journal *journal);

/* Tells the user, on standard error, why a restart would be refused. */
void lam_journal_warn(const char *reason);

/* What a call is about to do to a name. */
enum lam_change {
    LAM_CHANGE_FOLLOWS = 1 << 0, /* It acts on what a symbolic link points to. */
    LAM_CHANGE_CREATES = 1 << 1,
    LAM_CHANGE_APPENDS = 1 << 2, /* Or changes the mode: the present bytes stay. */
    LAM_CHANGE_UPDATES = 1 << 3, /* It may write anywhere. */
    LAM_CHANGE_TRUNCATES = 1 << 4,
    LAM_CHANGE_REMOVES = 1 << 5,
    LAM_CHANGE_HAS_CREATED = 1 << 6, /* It has just made up this name. */
    LAM_CHANGE_FILLS = 1 << 7,       /* It will write to a file that it creates. */
    LAM_CHANGE_MOVES = 1 << 8,       /* With REMOVES: the contents get another name. */
    LAM_CHANGE_WRITES = LAM_CHANGE_APPENDS | LAM_CHANGE_UPDATES | LAM_CHANGE_TRUNCATES,
};

/* Call these before the change, with all signals blocked. `directory` is as for openat(). They
 * never fail: what cannot be entered spoils the epoch. */
void lam_journal_note(const struct lam_journal *journal, int directory, const char *path,
                      unsigned changes);
void lam_journal_note_rename(const struct lam_journal *journal, int from_directory,
                             const char *from, int to_directory, const char *to, bool swaps);

/* Has the job keep a file beside the store before it changes that, under whatever name. Fails with
 * errno set. */
int lam_journal_mark_moved(const struct lam_journal *journal, uintmax_t inode);

/* Enters an output that is open at the cut. The restorer cuts that back, but it needs the journal
 * if the job goes on to rename, delete or truncate it. */
void lam_journal_note_open(const struct lam_journal *journal, const char *path, uint64_t bytes,
                           uint64_t checksum);

/* ---- For mpirun and the restorer. No process of the job may be running. */

/* Begins the next epoch under these terms, whose version and epoch it fills in. */
int lam_journal_begin_epoch(const char *store, struct lam_journal_terms *terms,
                            struct lam_error *error);

/* Goes back to the terms of an earlier epoch, which the job must not have left. */
void lam_journal_resume_epoch(const char *store, const struct lam_journal_terms *terms);

/* Removes the epochs before `first`. The job may be running. */
void lam_journal_prune(const char *store, uint64_t first);

/* Removes what an earlier job has left. */
void lam_journal_clear(const char *store);

/* Each of the next three does nothing unless a restart has begun the present epoch. */

/* Takes back the files that all hosts share. It changes nothing unless it can take back all. `say`
 * gets whole sentences. */
int lam_journal_undo_shared(const char *store, void (*say)(const char *text),
                            struct lam_error *error);

/* The same for those on this host's own disks. Of several callers, the first does the work. */
int lam_journal_undo_local(const char *store, void (*say)(const char *text),
                           struct lam_error *error);

/* After that: fails if a file is still to be taken back, on a host that has no part in the job. */
int lam_journal_check_hosts(const char *store, void (*say)(const char *text),
                            struct lam_error *error);

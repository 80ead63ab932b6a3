/* Open files. */
#pragma once

#include "libmpi/comm/comm.h"
#include "libmpi/io/caching.h"
#include "libmpi/io/view.h"

struct lam_fcoll_ops;
struct lam_shared_pointer;

/* The same on every rank. */
struct lam_file_hints {
    int64_t buffer_bytes; /* cb_buffer_size */
    int64_t aggregators;  /* cb_nodes */
    int64_t buffering;    /* collective_buffering: 0 or 1, or -1 if it is left to the module */
};

struct lam_file {
    struct lam_object object;
    struct lam_errhandler *errhandler;
    struct lam_comm *comm; /* Its own, and named after it, for mpitask. */
    char *name;            /* As the program gave it. */
    char *path_to_delete;  /* Absolute, on the rank that deletes the file at its close. */
    int descriptor, amode;
    _Atomic(enum lam_caching) caching; /* An access may change it, on any thread. */
    bool atomic;
    struct lam_file_view view;
    int64_t pointer; /* In etypes, as is the shared one. */
    struct lam_shared_pointer *shared;
    struct lam_file_hints hints;
    const struct lam_ssi_module *fcoll;
    struct lam_request *split; /* The split collective that has begun, or NULL. */
    bool split_writes;
    int pending;    /* Nonblocking accesses that are not done. */
    int unreported; /* The errno of an access that nobody waited for, or 0. */
};

/* Stands for MPI_FILE_NULL, and has only an error handler. */
extern struct lam_file lam_no_file;

void lam_file_prepare(void);

/* On failure `*file` is &lam_no_file, as it is for MPI_FILE_NULL where that is allowed. */
int lam_arg_file(MPI_File handle, bool may_be_null, const char *name, struct lam_file **file);

/* The error for an errno, as in "cannot write to NAME: No space left on device". */
int lam_file_fail(int cause, const char *verb, const char *name);

/* Collective. Replaces each value with the greatest that any rank has in its place. */
int lam_file_find_greatest(struct lam_comm *comm, int64_t *values, int count);

/* Collective. Where `*cause` is 0, it becomes another rank's errno, if there is one. */
int lam_file_share_cause(struct lam_file *file, int *cause);

/* Collective. Gives every rank the error, if any rank had one; `cause` is an errno or 0. */
int lam_file_share_error(struct lam_file *file, int cause, const char *verb);

/* Collective. Fails on every rank unless they all give the same value. */
int lam_file_check_same(struct lam_comm *comm, int64_t value, const char *name);

/* Fails if the file is sequential, where only the shared pointer has a meaning. */
int lam_file_check_seekable(const struct lam_file *file);

/* Waits until the file's nonblocking accesses are done. */
void lam_file_wait_for_accesses(struct lam_file *file);

/* Sends this rank's writes to the storage device, and lets it see those of others. Returns an
 * errno, or 0. */
int lam_file_flush(struct lam_file *file);

/* One read or write, from the call that starts it to its status. */
#pragma once

#include "libmpi/io/file.h"
#include "libmpi/io/worker.h"
#include "libmpi/p2p/request.h"

/* Whether a call reads or writes, and whether it is collective. */
enum lam_way { LAM_READ_ALONE, LAM_READ_ALL, LAM_WRITE_ALONE, LAM_WRITE_ALL };

/* Where an access begins: at an offset in etypes, or at one of the two file pointers. */
struct lam_start {
    enum { LAM_AT_OFFSET, LAM_AT_OWN, LAM_AT_SHARED } at;
    int64_t offset;
};

#define LAM_START(at, offset) ((struct lam_start){at, offset})

#define LAM_ABOUT_FILE(file) \
    ((struct lam_about){.comm = (file)->comm, .route = {MPI_UNDEFINED, MPI_UNDEFINED}})

struct lam_io {
    struct lam_file *file;
    bool writing;
    struct lam_buffer buffer; /* What the file gets or gives: the user's, or a converted copy. */
    int64_t position;         /* In the view's stream. */
    int64_t moved;            /* Bytes. A read moves fewer than asked at the end of the file. */
    int failure;              /* An errno, or 0. */
    int lost_rc;              /* The error of a message between the ranks, or MPI_SUCCESS. */
    /* The collective in which the access waits for the other ranks to join it, or NULL. */
    const struct lam_request *meeting;

    /* The rest is private. */
    struct lam_request *request;
    struct lam_worker_task task;
    struct lam_buffer user;
    const struct lam_datarep *datarep; /* NULL if nothing is left to convert. */
    void *converted;
    int64_t user_bytes;
    int rc;
    bool reported; /* The program has been given the result. */
};

/* The face of an fcoll module, which serves the collective reads and writes. */
struct lam_fcoll_ops {
    /* Starts an access and returns at once. lam_io_finish() follows, perhaps from here. Without
     * this, each rank does its own I/O, as in a call that is not collective. */
    void (*start)(struct lam_io *access);
};

/* Completes the request of an access whose `moved`, `failure` and `lost_rc` are final. */
void lam_io_finish(struct lam_io *access);

/* Starts an access that this rank does by itself, on the worker thread. */
void lam_io_start_alone(struct lam_io *access);

/* Replaces the access's buffer with one in the file's representation. */
int lam_io_convert(struct lam_io *access, const struct lam_datarep *datarep);

/* Once such an access is done: counts the user's bytes, and gives them the data of a read. */
int lam_io_convert_back(struct lam_io *access);

/* Shows observers the request of the split collective, as if the program had its handle. */
void lam_file_show_split(const struct lam_file *file, enum lam_request_use use);

/* Fails unless the file was opened for this. */
int lam_file_check_way(const struct lam_file *file, enum lam_way way);

/* The place in the stream of an offset in etypes. Fails if `bytes` from there overflow. */
int lam_file_find_position(const struct lam_file *file, int64_t offset, int64_t bytes,
                           int64_t *position);

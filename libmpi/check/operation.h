/* The operation of a call, which lives on in its request if it makes one. From its start until the
 * program learns of its end, its buffers must not change, nor be used by another. */
#pragma once

#include "libmpi/check/pending.h"
#include "libmpi/p2p/request.h"

struct lam_call_operation {
    int holds;
    uint32_t request_index;
    const struct lam_request_ops *ops;   /* That request's. */
    const struct lam_call *completer;    /* The wait or the test that has been given the request. */
    struct lam_call_footprint footprint; /* Its site is that of the call. */
    enum {
        LAM_OPERATION_IDLE,
        LAM_OPERATION_PENDING,
        LAM_OPERATION_SEEN_DONE, /* By MPI_Request_get_status, which leaves the request active. */
    } stage;
    bool is_kept;        /* By a window, whose synchronisation ends it (origins.h). */
    uint64_t *data_sums; /* One for each buffer, and 0 for one that is written. */
    /* How a plain receive's room began, if its message was then all there or all to come. */
    struct {
        char *copy; /* Otherwise NULL. */
        bool done;
    } room;
    /* A partition is the program's until MPI_Pready, and again after MPI_Parrived. So only those
     * that are ready to be sent are in the footprint. */
    struct {
        bool is_set;
        int count;              /* Of a send; otherwise 0. */
        struct lam_buffer each; /* The first one. The request holds the datatype. */
        bool *ready;
    } partitions;
};

/* With one hold. */
struct lam_call_operation *lam_operation_create(lam_site_id site);
void lam_operation_release(struct lam_call_operation *operation);

/* A one-sided operation may have no request. */
void lam_operation_start(struct lam_call_operation *operation, const struct lam_request *request);

/* The program has marked a partition as ready. */
void lam_operation_add_partition(struct lam_call_operation *operation, int partition);

/* A call that may complete the request is about to make progress. */
void lam_operation_check_room(struct lam_call_operation *operation,
                              const struct lam_request *request, const struct lam_call *call);

/* Reports the buffers that have changed by the time of this call. */
void lam_operation_check_data(const struct lam_call_operation *operation,
                              const struct lam_call *call);

/* Reports the buffer with this index, which now has this checksum. */
void lam_operation_report_change(const struct lam_call_operation *operation, size_t buffer,
                                 uint64_t sum, const struct lam_call *call);

/* The buffers are the program's again. */
void lam_operation_stop(struct lam_call_operation *operation);

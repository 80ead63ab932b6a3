/* Two-phase I/O: ranks exchange data with aggregators, which read and write it in large pieces.
 *
 * The file is cut into aligned domains, dealt round the aggregators in turn:
 *
 *     file      | domain 0 | domain 1 | domain 2 | domain 3 | ...
 *     owner     |  rank 0  |  rank 4  |  rank 0  |  rank 4  |
 *
 * Every rank, as a client, goes through its view once. For each domain that its access reaches
 * over, it sends the owner one or more plans, which list its pieces there. Each plan's data then
 * travels as one message between the user's buffer and those places in the domain. An aggregator
 * holds two domains, so that one is with the disk while the other is exchanged. Plans are small and
 * few at a time, so memory does not depend on the size of the file or the number of pieces.
 *
 * Nothing here waits. Whenever a message ends, lam_fcoll_exchange_advance() starts whatever now
 * can. */
#pragma once

#include "libmpi/io/access.h"
#include "libmpi/io/fcoll/plan.h"

enum { LAM_PLAN_TAGS = 1 << 30, LAM_BATCHES = 8 };

/* A transfer whose end advances the exchange. It is busy until that has happened, which may be a
 * while after it is done. */
struct lam_fcoll_exchange_message {
    struct lam_transfer transfer;
    struct lam_fcoll_exchange *exchange;
    bool busy;
};

/* A plan and its data. */
struct lam_batch {
    struct lam_fcoll_exchange_message plan_message, data_message;
    struct lam_plan plan;
    struct lam_layout layout; /* An aggregator's: the plan's places in the domain. */
    struct lam_excerpt part;  /* A client's: the plan's part of its buffer. */
    int64_t position;         /* Where that part starts. */
    bool uncounted;           /* A client has yet to count what it read. */
};

struct lam_file_domain {
    enum { LAM_VACANT, LAM_WITH_DISK, LAM_EXCHANGING } state;
    struct lam_fcoll_exchange *exchange;
    int64_t number, offset; /* In the file. */
    int clients;            /* That have not sent their last plan for it. */
    int64_t valid_bytes;    /* That were read. */
    int failure;
    char *bytes;
    uint64_t *written; /* A bit for each byte. */
    struct lam_worker_task task;
};

struct lam_fcoll_exchange {
    struct lam_io *access;
    struct lam_comm *comm; /* Of its own, so that accesses may overlap. */
    bool chooses;          /* Each rank does its own I/O if that looks faster. */
    struct lam_summary {
        int64_t low, high, bytes, piece_bytes, ascending;
    } mine, *all;
    int64_t low, high; /* Of all ranks. */
    int64_t domain_bytes;
    int aggregators;
    int64_t failure; /* An errno, or 0. */
    void (*next_stage)(struct lam_fcoll_exchange *exchange);

    struct lam_fcoll_client {
        struct lam_data data;
        struct lam_view_iterator iterator;
        int64_t domain, last_domain, position;
        uint32_t plans;
        struct lam_batch *batches[LAM_BATCHES]; /* Each is made when first needed. */
    } client;

    struct lam_fcoll_aggregator {
        int64_t next_domain;                  /* The next to get a buffer, or past the end. */
        int next_to_occupy, next_to_exchange; /* Indices into `domains`. */
        struct lam_batch *incoming;
        struct lam_file_domain domains[2];
        struct lam_batch *batches[LAM_BATCHES]; /* Each is made when first needed. */
    } aggregator;
};

void lam_fcoll_exchange_advance(struct lam_fcoll_exchange *exchange);

/* Starts a message, for data that `transfer.data` describes. */
void lam_fcoll_exchange_send(struct lam_fcoll_exchange *exchange,
                             struct lam_fcoll_exchange_message *message, int rank, int tag);
void lam_fcoll_exchange_receive(struct lam_fcoll_exchange *exchange,
                                struct lam_fcoll_exchange_message *message, int rank, int tag);

static inline int lam_fcoll_exchange_owner(const struct lam_fcoll_exchange *exchange,
                                           int64_t domain)
{
    return (int)(domain % exchange->aggregators * exchange->comm->size / exchange->aggregators);
}

/* A plan's tag tells its domain, and the tag of data tells its plan. The two ranges are apart. */
static inline int lam_plan_tag(int64_t domain)
{
    return (int)(domain % LAM_PLAN_TAGS);
}

static inline int lam_data_tag(uint32_t plan)
{
    return (int)(LAM_PLAN_TAGS + plan % LAM_PLAN_TAGS);
}

static inline bool lam_batch_is_busy(const struct lam_batch *batch)
{
    return batch->plan_message.busy || batch->data_message.busy;
}

/* One of a side's batches that is not busy, or NULL. */
struct lam_batch *lam_batches_take(struct lam_batch *batches[LAM_BATCHES]);

bool lam_batches_are_idle(struct lam_batch *const batches[LAM_BATCHES]);

/* Each side starts what it can, and returns whether all its work is done. */
void lam_fcoll_client_start(struct lam_fcoll_exchange *exchange);
bool lam_fcoll_client_advance(struct lam_fcoll_exchange *exchange);
void lam_fcoll_client_destroy(struct lam_fcoll_client *client);
void lam_fcoll_aggregator_start(struct lam_fcoll_exchange *exchange);
bool lam_fcoll_aggregator_advance(struct lam_fcoll_exchange *exchange);
void lam_fcoll_aggregator_destroy(struct lam_fcoll_aggregator *aggregator);

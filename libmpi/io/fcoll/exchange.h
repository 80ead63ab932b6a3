/* Two-phase I/O: ranks exchange data with aggregators, which read and write it in large pieces.
 *
 * The file is cut into aligned windows, dealt round the aggregators in turn:
 *
 *     file      | window 0 | window 1 | window 2 | window 3 | ...
 *     owner     |  rank 0  |  rank 4  |  rank 0  |  rank 4  |
 *
 * Every rank, as a client, walks its view once. For each window that its access reaches over, it
 * sends the owner one or more plans, which list its pieces there. Each plan's data then travels as
 * one message between the user's buffer and those places in the window. An aggregator has two
 * windows, so that one is with the disk while the other is exchanged. Plans are small and few at a
 * time, so memory does not depend on the size of the file or the number of pieces.
 *
 * Nothing here waits. Whenever a hop ends, lam_exchange_advance() starts whatever now can. */
#pragma once

#include "libmpi/io/access.h"
#include "libmpi/io/fcoll/plan.h"

enum { LAM_PLAN_TAGS = 1 << 30, LAM_PARCELS = 8 };

/* A transfer whose end advances the exchange. It is busy until then, even once it is done. */
struct lam_hop {
    struct lam_transfer transfer;
    struct lam_exchange *exchange;
    bool busy;
};

/* A plan and its data. */
struct lam_parcel {
    struct lam_hop plan_hop, data_hop;
    struct lam_plan plan;
    struct lam_layout layout; /* An aggregator's: the plan's places in the window. */
    struct lam_excerpt part;  /* A client's: the plan's part of its buffer, */
    int64_t position;         /* which starts here. */
    bool open;                /* A client has yet to count what it read. */
};

struct lam_file_window {
    enum { LAM_VACANT, LAM_WITH_DISK, LAM_EXCHANGING } state;
    struct lam_exchange *exchange;
    int64_t number, offset; /* In the file. */
    int clients;            /* That have not sent their last plan for it. */
    int64_t valid_bytes;    /* That were read. */
    int failure;
    char *bytes;
    uint64_t *written; /* A bit for each byte. */
    struct lam_chore chore;
};

struct lam_exchange {
    struct lam_io *access;
    struct lam_comm *comm; /* Of its own, so that accesses may overlap. */
    bool chooses;          /* Each rank does its own I/O if that looks faster. */
    struct lam_summary {
        int64_t low, high, bytes, piece_bytes, ascending;
    } mine, *all;
    int64_t low, high; /* Of all ranks. */
    int64_t window_bytes;
    int aggregators;
    int64_t failure; /* An errno, or 0. */
    void (*next_stage)(struct lam_exchange *exchange);

    struct lam_client {
        struct lam_data data;
        struct lam_walk walk;
        int64_t window, last_window, position;
        uint32_t plans;
        struct lam_parcel parcels[LAM_PARCELS];
    } client;

    struct lam_aggregator {
        int64_t next_window; /* The next to get a buffer, or past the end. */
        int vacancy, turn;   /* Which of `windows` is occupied next, and exchanged next. */
        struct lam_parcel *incoming;
        struct lam_file_window windows[2];
        struct lam_parcel parcels[LAM_PARCELS];
    } aggregator;
};

void lam_exchange_advance(struct lam_exchange *exchange);

/* Starts a hop, for data that `transfer.data` describes. */
void lam_exchange_send(struct lam_exchange *exchange, struct lam_hop *hop, int rank, int tag);
void lam_exchange_receive(struct lam_exchange *exchange, struct lam_hop *hop, int rank, int tag);

static inline int lam_exchange_owner(const struct lam_exchange *exchange, int64_t window)
{
    return (int)(window % exchange->aggregators * exchange->comm->size / exchange->aggregators);
}

/* Plans and data have tags of their own, and those for one window or of one plan are apart. */
static inline int lam_plan_tag(int64_t window)
{
    return (int)(window % LAM_PLAN_TAGS);
}

static inline int lam_data_tag(uint32_t plan)
{
    return (int)(LAM_PLAN_TAGS + plan % LAM_PLAN_TAGS);
}

static inline bool lam_parcel_is_busy(const struct lam_parcel *parcel)
{
    return parcel->plan_hop.busy || parcel->data_hop.busy;
}

/* Each side starts what it can, and returns whether all its work is done. */
void lam_client_start(struct lam_exchange *exchange);
bool lam_client_advance(struct lam_exchange *exchange);
void lam_aggregator_start(struct lam_exchange *exchange);
bool lam_aggregator_advance(struct lam_exchange *exchange);
void lam_aggregator_destroy(struct lam_aggregator *aggregator);

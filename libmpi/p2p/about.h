/* What a wait or a request is about, as mpitask and the reports of deadlocks show it. */
#pragma once

#include "liblam/protocol/record.h"
#include "libmpi/p2p/p2p.h"

struct lam_about {
    const struct lam_comm *comm; /* May be NULL. */
    struct lam_route route;      /* The root, in a collective. MPI_UNDEFINED where there is none. */
    int64_t count;
    const struct lam_type *type; /* May be NULL. */
    bool collective;
};

#define LAM_ABOUT_NOTHING ((struct lam_about){.route = {MPI_UNDEFINED, MPI_UNDEFINED}})
#define LAM_ABOUT_COLLECTIVE(comm) \
    ((struct lam_about){comm, {MPI_UNDEFINED, MPI_UNDEFINED}, .collective = true})

static inline struct lam_about lam_about_message(struct lam_buffer buffer, struct lam_route route,
                                                 const struct lam_comm *comm)
{
    return (struct lam_about){comm, route, buffer.count, buffer.type, false};
}

/* Fills in a record, apart from its call and caller, in words and numbers that need no ABI. */
void lam_about_describe(const struct lam_about *about, struct lam_record_wait *record);

/* The `describe` of a struct lam_wait, whose `about` is a struct lam_about or NULL. It describes
 * the current call. */
void lam_wait_describe(const void *about, struct lam_record_wait *record);

/* Stores one of a record's names, cut to fit. */
void lam_record_set_name(char name[LAM_RECORD_NAME], const char *text);

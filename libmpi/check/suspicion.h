/* Suspicions: findings that wait for the length of a message. Programs give a receive more room
 * than its message needs, and that part is never touched. So a clash in a receive's room is a
 * mistake only once the message has reached the place. */
#pragma once

#include "libmpi/observer/site.h"

struct lam_suspicion {
    void (*report)(const struct lam_suspicion *suspicion);
    lam_site_id sites[2];
    const char *names[2]; /* Of arguments. */
    int unproved, holds;  /* Private. */
};

/* The suspicions that wait for one receive. It starts zeroed. */
struct lam_suspicions {
    struct lam_suspected_place {
        struct lam_suspicion *suspicion;
        int64_t position; /* In the receive's data. */
    } * items;
    size_t count;
};

/* A place that a suspicion is about. */
struct lam_suspect {
    struct lam_suspicions *receive; /* NULL if the place is sure to be used. */
    int64_t position;
};

/* Reports it once both places are sure to be used, which may be now. */
void lam_suspect(struct lam_suspicion suspicion, struct lam_suspect one, struct lam_suspect other);

/* The receive has got so many bytes, which may be none. It leaves the list empty. */
void lam_suspicions_settle(struct lam_suspicions *suspicions, int64_t bytes);

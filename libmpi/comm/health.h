/* What deaths and revocations do to communicators.
 *
 * A communicator's messages travel in lanes, which keep those of the program apart from those of
 * collectives and so on. A transfer with a dead process fails in the engine. But a rank may also
 * wait for a live process that has given up because of a failure, and will never act. Such a wait
 * ends when the communicator closes its lane: pending transfers in it are cancelled, and so is each
 * new one as it starts.
 *
 *     a revocation                       closes every lane, at once
 *     a collective that fails            closes the lanes of collectives, at once
 *     a member's death                   closes the lanes of collectives, after a grace period
 *
 * The grace period lets a collective finish in which the dead rank had done its part. */
#pragma once

#include "rpi/engine/transfer.h"

struct lam_comm;

struct lam_health {
    uint8_t closed; /* The closed lanes, with the bit 1 << lane for each. */
    bool revoked;
    bool dedicated;      /* It serves one collective call, so all its lanes close together. */
    bool sender_failed;  /* A wildcard could match a dead rank that is not acknowledged. */
    int failed;          /* How many members have died. */
    int acknowledged;    /* How many of those, from the first on, the program has acknowledged. */
    uint64_t agreements; /* How many it has begun. */
    struct lam_comm *owner; /* Of an internal communicator: the one that it serves. */
};

/* Whether any process has died, or any communicator has been revoked or abandoned. From then on
 * the library's lock covers all engines. */
extern bool lam_any_failure __attribute__((visibility("hidden")));

/* Rises whenever a communicator's `sender_failed` is set. */
extern uint64_t lam_health_interruptions;

static inline bool lam_lane_is_closed(const struct lam_health *health, enum lam_lane lane)
{
    return LAM_UNLIKELY(health->closed & 1U << lane);
}

/* When a lane closes, the engine cancels the transfers that it has in it. Code that keeps others
 * aside, out of the engine's sight, gives a function here that cancels those. */
typedef void lam_lane_withdrawal(const struct lam_comm *comm);
void lam_health_on_closing(enum lam_lane lane, lam_lane_withdrawal *withdraw);

/* Marks a process as failed, and starts its grace period. It is called once for each death. */
void lam_health_note_death(int process);
bool lam_health_knows_death(int process);

/* A member has given up a collective in this context; see lam_health_abandon(). */
void lam_health_note_abandonment(uint64_t context);

/* Whether the process is in either group. */
bool lam_health_is_member(const struct lam_comm *comm, int process);

/* Whether a death's grace period is still running, at whose end lanes will close. */
bool lam_health_in_grace(void);

/* Cancels what the engines have in these lanes of a context, once there has been a failure. */
void lam_health_withdraw(uint64_t context, unsigned lanes);

/* Brings a communicator up to date with the deaths and revocations so far. */
void lam_health_review(struct lam_comm *comm);

/* Says whether the communicator serves just one collective call. Revoking `owner`, which may be
 * NULL, then revokes it too. */
void lam_health_dedicate(struct lam_comm *comm, bool dedicated, struct lam_comm *owner);

/* Revokes the communicator in all its members. */
int lam_comm_revoke(struct lam_comm *comm);

/* Revokes a context in this process, even if it has no communicator yet. */
void lam_health_revoke(uint64_t context);

/* For a collective that has failed, and must not pass on data that it never got. Closes the lanes
 * of collectives, and has the other members do so if no notice of a death will. It does nothing and
 * returns false in a job that ends at any death: one without --ft that is connected to no other. */
bool lam_health_abandon(struct lam_comm *comm);

/* Stores the communicator's dead processes, in the order of their deaths, and returns how many.
 * The caller frees the array. */
int lam_health_list_dead(const struct lam_comm *comm, int **processes);

/* The error of a call that needs a process that has failed. */
int lam_fail_peer(const char *why) __attribute__((cold));

/* The error of a call that a revocation or a member's death has ended. */
int lam_fail_comm(const struct lam_comm *comm) __attribute__((cold));

/* The communicator whose closed lane has cancelled a transfer, or NULL. */
struct lam_comm *lam_health_find_closer(const struct lam_transfer *transfer);

/* Whether a receive from this rank has to stop waiting, for a death that is not acknowledged. */
bool lam_health_interrupts(const struct lam_comm *comm, int rank);

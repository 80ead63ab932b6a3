/* Meetings: the calls that all members of a communicator must make in the same order, as observers
 * see them. They are the program's collectives, and its calls that make communicators or that act
 * on a whole window or file. The collectives that the library runs for those are no meetings. */
#pragma once

#include "libmpi/comm/comm.h"
#include "libmpi/comm/topology.h"
#include "libmpi/error/arguments.h"
#include "libmpi/observer/observer.h"

/* An argument on which the ranks of a group must agree. */
struct lam_agreed {
    const char *name; /* "dims" */
    char *value;      /* In words that need no ABI. NULL if this rank may give anything. */
    const struct lam_group *among; /* If it is set, only these ranks must agree with this one. */
};

enum { LAM_MOST_AGREED = 3 };

struct lam_meeting {
    struct lam_comm *comm;
    bool blocking;
    struct lam_agreed agreed[LAM_MOST_AGREED];
    const struct lam_collective *collective; /* If the call is one. */
    struct lam_neighbors in, out; /* Edges that the ranks at their other ends must give as well. */
};

/* Announces a meeting that is no collective, and frees its values. It may wait for the other ranks.
 */
void lam_meeting_announce(const struct lam_meeting *meeting) __attribute__((cold));

/* The arguments fill in a struct lam_meeting, and are evaluated only if it has an observer. */
#define LAM_MEET(...)                                                 \
    do {                                                              \
        if (LAM_UNLIKELY(lam_observed.collectives))                   \
            lam_meeting_announce(&(struct lam_meeting){__VA_ARGS__}); \
    } while (0)

/* These take arguments that have not been checked. */
struct lam_agreed lam_agreed_number(const char *name, int64_t number);
struct lam_agreed lam_agreed_flag(const char *name, bool flag);
struct lam_agreed lam_agreed_numbers(const char *name, struct lam_numbers numbers, int count);
struct lam_agreed lam_agreed_flags(const char *name, const int *flags, int count);
struct lam_agreed lam_agreed_group(const struct lam_group *group, const struct lam_comm *comm);
struct lam_agreed lam_agreed_split_type(int type);
struct lam_agreed lam_agreed_weights(const int *weights, int count);

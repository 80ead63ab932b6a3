/* Groups: ordered sets of processes, which never change once made. */
#pragma once

#include "libmpi/core/object.h"
#include "libmpi/engine/engine.h"

struct lam_session;

struct lam_group {
    struct lam_object object;
    struct lam_session *session; /* The one that it derives from, which it holds; or NULL. */
    int64_t handles;             /* How many of the holds are the program's. */
    int size;
    int rank;        /* This process's, or MPI_UNDEFINED. */
    int processes[]; /* By rank; see rpi/engine/process.h. */
};

/* Makes MPI_GROUP_EMPTY. */
void lam_group_prepare(void);

/* A group with one hold. With no processes it is MPI_GROUP_EMPTY. `session` may be NULL. */
struct lam_group *lam_group_of_processes(struct lam_session *session, const int *processes,
                                         int count);

/* The same, of these ranks of another group. They are valid and distinct. */
struct lam_group *lam_group_of_ranks(const struct lam_group *group, const int *ranks, int count);

/* The same, of the ranks of this job from `first` on. */
struct lam_group *lam_group_of_job(struct lam_session *session, int first, int count);

/* The same, of the members of `first` and then the other members of `second`. */
struct lam_group *lam_group_joined(const struct lam_group *first, const struct lam_group *second);

static inline struct lam_group *lam_group_hold(struct lam_group *group)
{
    group->object.holds++;
    return group;
}

void lam_group_release(struct lam_group *group);

/* For each process number, its rank in the group or MPI_UNDEFINED. The caller frees the array. */
int *lam_group_ranks_by_process(const struct lam_group *group);

bool lam_group_has(const struct lam_group *group, int process);

/* Whether every member belongs to this process's job. */
bool lam_group_is_within_job(const struct lam_group *group);

int lam_group_count_common(const struct lam_group *one, const struct lam_group *other);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int lam_group_likeness(const struct lam_group *one, const struct lam_group *other);

/* An order of two disjoint groups on which both agree. */
bool lam_group_comes_first(const struct lam_group *one, const struct lam_group *other);

/* Fails with `class` unless `rank` is in the group. */
int lam_arg_member(int rank, const struct lam_group *group, int class, const char *name);

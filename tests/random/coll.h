/* What the steps of collectives share (coll.c). */
#pragma once

#include "tests/random/data.h"

enum form { BLOCKING, NONBLOCKING, PERSISTENT };

/* The rounds in which a step makes one collective call. */
struct calls {
    enum form form;
    int rounds, made;
    MPI_Op
        *own_op; /* This, or else the datatypes, may be freed while the last call is under way. */
};

/* Also describes the step. */
struct calls plan_calls(struct step *s, const char *name, const struct base *base, long length);
/* Finishes the call that was just made, if any, and tells whether another is due. */
bool is_call_due(struct step *s, struct calls *calls);

#define COLLECTIVE(s, calls, name, nonblocking_name, ...)                                \
    while (is_call_due(s, calls))                                                        \
    (calls)->form == BLOCKING      ? MPI_##name(__VA_ARGS__)                             \
    : (calls)->form == NONBLOCKING ? MPI_##nonblocking_name(__VA_ARGS__, new_request(s)) \
                                   : MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, new_request(s))

/* The lengths of a call's blocks, which are multiples of `unit` elements. */
struct sizes {
    const struct base *base;
    int unit, units;
    bool vary;
};

struct sizes pick_sizes(struct step *s, bool vary);

/* A buffer with a block for each of several ranks, and the arguments that describe it. */
struct blocks {
    char *at;
    int count; /* Of each block, unless they vary. */
    MPI_Datatype type;
    int *counts, *displacements;
    MPI_Aint *offsets; /* These three are for the calls with a datatype for each block. */
    int *short_offsets, *own_counts;
    MPI_Datatype *types;
    struct buffer *buffer;
    long *firsts, *lengths; /* In elements. */
};

/* `names[i]` decides the length of block i, if lengths vary. Then they also lie in any order. */
struct blocks *pick_blocks(struct step *s, struct sizes sizes, int count, const int *names);

/* What this member passes as the root. */
int root_argument(const struct step *s, int root);

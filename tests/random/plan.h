/* A correct MPI program that a seed decides, and that checks all it gets.
 *
 * The plan is a tree of steps. A step starts some operations, runs its children while those are
 * under way, and finishes them:
 *
 *     3        nonblocking allreduce
 *     3.0        split
 *     3.0.0        window, fences
 *     3.0.0.0        messages
 *
 * Every member of a step's communicator runs it, and rolls the same dice, `all`, so nobody sends
 * the plan. What only one rank needs to know comes from its `own` dice. No plan can deadlock, since
 * all ranks go through the tree in one order, and a rank waits only for calls that the others make
 * no later in that order. */
#pragma once

#include "mpi.h" /* In quotes, so that the build can put another ABI's first. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define MAX_MEMBERS 64
#define MAX_REQUESTS 640
#define MAX_NAME 32
#define TAGS_PER_STEP 8

/* ---- The command line, and what the job is like (main.c) */

struct options {
    long seed, steps, from, depth, largest;
    const char *without; /* Names of kinds of steps. */
    bool prints_plan;
    char **arguments;
    bool has_threads;
    int type_key;    /* An attribute key for datatypes. */
    long limits[64]; /* The sizes in bytes at which the library changes its ways. */
    int limit_count;
};
extern struct options options;

/* ---- Dice */

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a ^ (a >> 31)) * 0x9E3779B97F4A7C15U + b + 1;
    x = (x ^ (x >> 29)) * 0xBF58476D1CE4E5B9U;
    return x ^ (x >> 32);
}

static inline uint64_t roll(uint64_t *dice)
{
    return mix(++*dice, 0);
}

static inline int below(uint64_t *dice, long bound)
{
    return (int)(roll(dice) % (uint64_t)bound);
}

static inline bool one_in(uint64_t *dice, int bound)
{
    return below(dice, bound) == 0;
}

/* Fills `order` with the numbers below `count`, in a random order. */
void shuffle(uint64_t *dice, int *order, int count);

/* ---- Steps (plan.c) */

/* A communicator as steps see it. Its members are numbered through both of its groups. */
struct scope {
    MPI_Comm comm;
    int me, members;
    int second_group; /* The first member of an intercommunicator's second group, or else 0. */
    int part;         /* Tells apart the communicators that one step has made. */
    int next_tag;
    bool is_shared;   /* Other threads use it too, so collectives are out. */
    bool in_thread;   /* Other threads run steps. */
    bool is_separate; /* It stems from a session, or has members of several jobs. */
};

struct step {
    struct scope *scope;
    MPI_Comm comm; /* These three are the scope's. */
    int me, members;
    struct step *parent;
    bool hides_requests; /* Its descendants must leave its and its ancestors' requests alone. */
    int depth, children;
    char path[64], description[160];
    uint64_t seed, all, own;
    int tag; /* The first of TAGS_PER_STEP that are the step's alone. */

    int round; /* Each round has other data. */
    struct buffer *buffers;
    struct layout *layouts;
    struct run *runs, *last_run;
    struct scratch *scratch;
    char *stack;
    size_t stack_left;

    int request_count;
    MPI_Request requests[MAX_REQUESTS];
    MPI_Status statuses[MAX_REQUESTS];
    bool is_done[MAX_REQUESTS];
};

#define CHECK(s, ok) ((ok) ? (void)0 : fail(s, "%s:%d: %s", __FILE__, __LINE__, #ok))
#define CHECK_EQ(s, actual, expected) \
    check_equal(s, (long long)(actual), (long long)(expected), __FILE__, __LINE__, #actual)
/* Calls a function whose counts are all scalars, or its large-count twin. */
#define EITHER(s, function, ...) \
    (one_in(&(s)->own, 4) ? function##_c(__VA_ARGS__) : function(__VA_ARGS__))

_Noreturn void fail(const struct step *s, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void check_equal(const struct step *s, long long actual, long long expected, const char *file,
                 int line, const char *what);
/* Says what the step has chosen to do, for the printed plan and for a failure. */
void describe(struct step *s, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A name that all members of the step agree on, and that no other step has. */
void name_uniquely(const struct step *s, char name[MAX_NAME]);
/* Zeroed memory that lasts as long as the step. */
void *scratch(struct step *s, size_t count, size_t size);
/* A count of elements: often such that they, or `blocks` times as many, just about reach a limit.
 */
int pick_length(struct step *s, int element_bytes, int blocks);

/* `parent` is NULL for a predefined communicator. `is_second` tells the groups apart. */
struct scope scope_of(MPI_Comm comm, const struct scope *parent, bool is_second);
/* The rank by which others address a member. */
int rank_of(const struct step *s, int member);
/* Those that a member can address are `peer_count()` members from `first_peer()` on. */
int first_peer(const struct step *s, int member);
int peer_count(const struct step *s, int member);
/* The ranks that this member sends to and receives from in a random ring. Across an
 * intercommunicator members form pairs, and those left over get MPI_PROC_NULL. */
void pick_partners(struct step *s, int *to, int *from);

void run_step(struct step *parent, struct scope *scope, int number, uint64_t seed);
/* Runs a few children, or none, on the step's own communicator. */
void meanwhile(struct step *s);
/* Runs some children on a communicator that the step has made. A rank without one passes NULL. */
void run_within(struct step *s, struct scope *scope);

/* ---- Requests (requests.c) */

MPI_Request *new_request(struct step *s);
/* For loops that poll: gives up the core unless the flag is set, as ranks may outnumber cores. */
bool polls_on(int flag);
/* Completes the step's requests in some way, and leaves their statuses in the step. */
void complete(struct step *s);
/* Starts them, which must all be persistent. */
void start_all(struct step *s);
/* Frees those that are persistent, and empties the list. */
void forget_requests(struct step *s);

/* ---- The kinds of steps, in a file for each chapter */

void step_messages(struct step *s);
void step_exchange(struct step *s);
void step_cancel(struct step *s);
void step_buffered(struct step *s);
void step_partitioned(struct step *s);
void step_packing(struct step *s);
void step_movement(struct step *s);
void step_reduction(struct step *s);
void step_duplicate(struct step *s);
void step_subset(struct step *s);
void step_intercomm(struct step *s);
void step_merge(struct step *s);
void step_topology(struct step *s);
void step_attributes(struct step *s);
void step_errors(struct step *s);
void step_generalized(struct step *s);
void step_session(struct step *s);
void step_spawn(struct step *s);
void step_port(struct step *s);
void step_window(struct step *s);
void step_file(struct step *s);
void step_tool(struct step *s);
void step_threads(struct step *s);
void step_counter(struct step *s);
void step_journal(struct step *s);
void step_workers(struct step *s);

/* The whole life of a spawned process. `order` is what its parents' step has told it. */
void run_as_child(const char *order);

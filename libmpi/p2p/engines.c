/* Agrees on side engines, and deals them out. */
#include "libmpi/p2p/engines.h"

#include "liblam/protocol/protocol.h"
#include "libmpi/datatype/program.h"
#include "libmpi/error/error.h"
#include "libmpi/p2p/wait.h"

/* No call of the program's can give this tag to a message that makes a communicator. */
enum { AGREEMENT_TAG = INT_MIN };

static const char KEY[] = "side-engines";

static bool announced, wanted;

/* All ranks give the same answer. A job that is watched, saved or outlives its ranks keeps to one
 * lock. */
static bool job_may_have_sides(void)
{
    return !lam_self->tolerant && !lam_self->checked && !lam_self->profiled &&
           !lam_runtime_checkpoint_path(LAM_ENV_CHECKPOINTS) &&
           lam_runtime_require_lamd("", &(struct lam_error){0}) == 0;
}

/* Compiling needs the library's lock, and a predefined datatype leaves it until it is needed. */
static void compile_predefined_types(void)
{
    for (uintptr_t id = 0; id < LAM_FIRST_INDEX; id++) {
        const struct lam_type *type = lam_object_find(id, LAM_KIND_TYPE);
        if (type)
            lam_type_program(type);
    }
}

int lam_engines_announce(bool multithreaded)
{
    if (announced || !job_may_have_sides())
        return MPI_SUCCESS;
    announced = true;
    wanted = multithreaded;
    if (wanted)
        compile_predefined_types();
    struct lam_error error;
    if (lam_self->size > 1 && lam_runtime_put(KEY, &wanted, sizeof wanted, &error) < 0)
        return lam_fail(MPI_ERR_OTHER, "%s", error.text);
    return MPI_SUCCESS;
}

/* The ranks agree over a binary tree, of which this is one edge. */
struct neighbour {
    int rank;
    bool takes_part;
};

/* The search for what a neighbour has announced, which it does as it starts MPI. */
struct announcement {
    struct lam_name owner;
    bool wanted;
    long bytes; /* 0 until it has been made, or -1 if its owner has ended. */
    int64_t due_us, pause_us;
};

static bool search_is_over(void *subject)
{
    enum { FIRST_PAUSE_US = 1000, LONGEST_PAUSE_US = 32000 };
    struct announcement *sought = subject;
    if (sought->bytes != 0 || lam_clock_us() < sought->due_us)
        return sought->bytes != 0;
    sought->bytes = lam_runtime_peek(sought->owner, KEY, &sought->wanted, sizeof sought->wanted,
                                     &(struct lam_error){0});
    sought->pause_us = LAM_MIN(LAM_MAX(2 * sought->pause_us, FIRST_PAUSE_US), LONGEST_PAUSE_US);
    sought->due_us = lam_clock_us() + sought->pause_us;
    return sought->bytes != 0;
}

/* A neighbour that wants no side engines makes the count 0, and needs no message to say so. It
 * need not wait for this rank, so it may even have ended. */
static struct neighbour meet(const struct lam_comm *comm, int rank, int *count)
{
    if (rank < 0 || rank >= comm->size)
        return (struct neighbour){rank, false};
    /* To wait in the daemon would keep the lock from other threads, and stop all progress. */
    struct announcement sought = {.owner =
                                      lam_process_name(&lam_engine, comm->group->processes[rank])};
    struct lam_about about = LAM_ABOUT_COLLECTIVE(comm);
    lam_wait_in(&lam_engine, &(struct lam_wait){search_is_over, &sought, .about = &about,
                                                .on_daemon = true, .spans_engines = true});
    if (!sought.wanted)
        *count = 0;
    return (struct neighbour){rank, sought.wanted};
}

/* Tells the neighbour the count, or else lowers the count to the neighbour's. */
static int pass_count(const struct lam_comm *comm, struct neighbour neighbour, bool sending,
                      int *count)
{
    if (!neighbour.takes_part)
        return MPI_SUCCESS;
    int passed = *count;
    struct lam_buffer buffer = lam_buffer_of_bytes(&passed, sizeof passed);
    struct lam_route route = {neighbour.rank, AGREEMENT_TAG};
    struct lam_transfer transfer;
    if (sending)
        lam_p2p_send(&transfer, buffer, route, comm, LAM_LANE_CREATION, 0);
    else
        lam_p2p_receive(&transfer, buffer, route, comm, LAM_LANE_CREATION);
    lam_wait_for(&transfer, &LAM_ABOUT_COLLECTIVE(comm));
    *count = LAM_MIN(*count, passed);
    return lam_p2p_result(&transfer, NULL);
}

static int agree(struct lam_comm *comm)
{
    enum { LEFT, RIGHT, PARENT, NEIGHBOURS };
    static const struct {
        int neighbour;
        bool sending;
    } steps[] = {{LEFT, false},   {RIGHT, false}, {PARENT, true},
                 {PARENT, false}, {LEFT, true},   {RIGHT, true}};
    const int ranks[] = {2 * comm->rank + 1, 2 * comm->rank + 2, (comm->rank + 1) / 2 - 1};
    struct neighbour neighbours[NEIGHBOURS];
    int count = lam_sides_start(&lam_engine), rc = MPI_SUCCESS;
    for (int i = 0; i < NEIGHBOURS; i++)
        neighbours[i] = meet(comm, ranks[i], &count);
    for (size_t i = 0; i < LAM_LENGTH(steps) && rc == MPI_SUCCESS; i++)
        rc = pass_count(comm, neighbours[steps[i].neighbour], steps[i].sending, &count);
    if (rc == MPI_SUCCESS)
        comm->side_count = count;
    return rc;
}

int lam_comm_agree_on_engines(struct lam_comm *parent)
{
    bool must_agree = wanted && parent->side_count == LAM_SIDES_UNKNOWN && !parent->local &&
                      lam_group_is_within_job(parent->group);
    return must_agree ? agree(parent) : MPI_SUCCESS;
}

void lam_comm_choose_engine(struct lam_comm *child, const struct lam_comm *parent)
{
    if (!child)
        return;
    child->side_count = parent->side_count;
    if (parent->side_count <= 0)
        return;
    uint64_t turn = (uint64_t)parent->engine->id.index + parent->children - 1;
    lam_comm_set_engine(child, lam_engines.engines[1 + turn % (uint64_t)parent->side_count]);
}

/* Plays one scenario in steps, with a safe point before each: safe_points SCENARIO [STEPS]
 *
 * Odd ranks have their safe points LAG steps later than even ones, so wherever the cut falls, their
 * messages to even ranks are late, and those to them are early. Every message is checked against
 * its step. A restarted job ends after STEPS steps in all, or by default soon. A fresh one with no
 * STEPS goes on until it is killed or, if it is never to be saved, until a file "stop" appears. */
#include "check.h"

#include <errno.h>
#include <mpi-ext.h>
#include <stdbool.h>
#include <unistd.h>

enum { LAG = 9, LONG_COUNT = 40000, STEPS_AFTER_RESTART = 30, STOP_TAG = 99, MOST_RANKS = 8 };

static struct {
    int64_t step;
    int64_t tickets, ledger[MOST_RANKS];
} state;

static int64_t out[2 * LONG_COUNT], in[2 * LONG_COUNT], last_step = INT64_MAX;
static int restored, next, previous;
static MPI_Comm comms[5];
static MPI_Win window;
static MPI_Request request = MPI_REQUEST_NULL;

#define PROTECT(variable) MPIX_Checkpoint_protect(#variable, &(variable), sizeof(variable))

static int64_t *fill(int64_t step, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = step * 1000003 + (int64_t)i * 31 + rank;
    return out;
}

static void verify(int64_t step, int count, int stride, int source)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(in[(ptrdiff_t)i * stride], step * 1000003 + (int64_t)i * 31 + source);
}

static void receive(int64_t step, int count, int source, int tag)
{
    MPI_Status status;
    int got;
    MPI_Recv(in, LONG_COUNT, MPI_INT64_T, source, tag, WORLD, &status);
    MPI_Get_count(&status, MPI_INT64_T, &got);
    CHECK_EQ(got, count);
    verify(step, count, 1, source);
}

static int count_for(int64_t step)
{
    static const int counts[] = {0, 1, 1000, LONG_COUNT};
    return counts[step % LENGTH(counts)];
}

/* Messages of every protocol, received with gaps. */
static void sizes(int64_t step)
{
    int count = count_for(step);
    MPI_Datatype spaced;
    MPI_Type_vector(count, 1, 2, MPI_INT64_T, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Sendrecv(fill(step, count), count, MPI_INT64_T, next, 0, in, 1, spaced, previous, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&spaced);
    verify(step, count, 2, previous);
}

static void synchronous(int64_t step)
{
    int count = count_for(step);
    MPI_Issend(fill(step, count), count, MPI_INT64_T, next, 0, WORLD, &request);
    receive(step, count, previous, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The last is received first, and the first is complete after the second. */
static void reordered(int64_t step)
{
    MPI_Request requests[5];
    int64_t second = 0, third = 0, mine[] = {step, -step};
    MPI_Isend(fill(step, LONG_COUNT), LONG_COUNT, MPI_INT64_T, next, 1, WORLD, &requests[0]);
    MPI_Isend(&mine[0], 1, MPI_INT64_T, next, 1, WORLD, &requests[1]);
    MPI_Isend(&mine[1], 1, MPI_INT64_T, next, 2, WORLD, &requests[2]);
    MPI_Recv(&third, 1, MPI_INT64_T, previous, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, LONG_COUNT, MPI_INT64_T, previous, MPI_ANY_TAG, WORLD, &requests[3]);
    MPI_Irecv(&second, 1, MPI_INT64_T, previous, MPI_ANY_TAG, WORLD, &requests[4]);
    MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
    verify(step, LONG_COUNT, 1, previous);
    CHECK(second == step && third == -step);
}

/* Long messages that are still with their senders at the cut, some until the very end. */
static void buffered(int64_t step)
{
    enum { DELAY = 3 };
    static int64_t constant[LONG_COUNT];
    if (step == 0) {
        MPI_Bsend(fill(-1, LONG_COUNT), LONG_COUNT, MPI_INT64_T, next, 1, WORLD);
        MPI_Bsend(fill(-2, LONG_COUNT), LONG_COUNT, MPI_INT64_T, rank, 2, WORLD);
        MPI_Send(fill(-3, 1), 1, MPI_INT64_T, rank, 2, WORLD);
        memcpy(constant, fill(-4, LONG_COUNT), sizeof constant);
        MPI_Isend(constant, LONG_COUNT, MPI_INT64_T, next, 1, WORLD, &request);
        MPI_Request_free(&request);
    }
    if (step < last_step - DELAY)
        MPI_Bsend(fill(step, count_for(step)), count_for(step), MPI_INT64_T, next, 0, WORLD);
    if (step >= DELAY)
        receive(step - DELAY, count_for(step - DELAY), previous, 0);
    if (step < last_step - 1)
        return;
    receive(-1, LONG_COUNT, previous, 1);
    receive(-4, LONG_COUNT, previous, 1);
    receive(-2, LONG_COUNT, rank, 2);
    receive(-3, 1, rank, 2);
}

static int take_any(int64_t step, int tag)
{
    MPI_Status status;
    MPI_Message message;
    int found = 0;
    if (step % 3 == 0) {
        MPI_Recv(in, LONG_COUNT, MPI_INT64_T, MPI_ANY_SOURCE, tag, WORLD, &status);
    } else if (step % 3 == 1) {
        MPI_Mprobe(MPI_ANY_SOURCE, tag, WORLD, &message, &status);
        MPI_Mrecv(in, LONG_COUNT, MPI_INT64_T, &message, &status);
    } else {
        while (!found)
            MPI_Iprobe(MPI_ANY_SOURCE, tag, WORLD, &found, &status);
        MPI_Recv(in, LONG_COUNT, MPI_INT64_T, status.MPI_SOURCE, tag, WORLD, &status);
    }
    verify(step, count_for(step), 1, status.MPI_SOURCE);
    return status.MPI_SOURCE;
}

/* Rank 0 hands out tickets to whoever asks first, and keeps account of who has which. */
static void wildcards(int64_t step)
{
    int tag = (int)(step % 2);
    for (int served = 1; rank == 0 && served < size; served++) {
        int asker = take_any(step, tag);
        state.ledger[asker] += ++state.tickets;
        MPI_Send(&state.tickets, 1, MPI_INT64_T, asker, 2, WORLD);
    }
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Send(&state.ledger[other], 1, MPI_INT64_T, other, 3, WORLD);
    if (rank == 0)
        return;
    usleep((unsigned)(MPI_Wtime() * 1e6) % 300);
    MPI_Send(fill(step, count_for(step)), count_for(step), MPI_INT64_T, 0, tag, WORLD);
    MPI_Recv(in, 1, MPI_INT64_T, 0, 2, WORLD, MPI_STATUS_IGNORE);
    state.tickets += in[0];
    MPI_Recv(in, 1, MPI_INT64_T, 0, 3, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQ(in[0], state.tickets);
}

static void make_communicators(void)
{
    MPI_Comm half;
    MPI_Group all;
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_split(comms[0], 0, -rank, &comms[1]);
    MPI_Comm_group(WORLD, &all);
    MPI_Comm_create_group(WORLD, all, 0, &comms[2]);
    MPI_Comm_split(WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &comms[3]);
}

static void make_last_communicator(void)
{
    if (!getenv("FORGETFUL"))
        MPI_Comm_dup(WORLD, &comms[4]);
}

/* Each rank swaps with one of the other parity, and with the same tag on each communicator. */
static void communicators(int64_t step)
{
    int peers[] = {rank ^ 1, size - 1 - (rank ^ 1), rank ^ 1, rank / 2, rank ^ 1};
    for (int i = 0; i < LENGTH(comms); i++)
        MPI_Bsend(fill(step + i, 1), 1, MPI_INT64_T, peers[i], 0, comms[i]);
    for (int i = LENGTH(comms) - 1; i >= 0; i--) {
        MPI_Recv(in, 1, MPI_INT64_T, peers[i], 0, comms[i], MPI_STATUS_IGNORE);
        verify(step + i, 1, 1, rank ^ 1);
    }
}

/* The split tries communicators that the program never gets. */
static void make_own_communicator(void)
{
    MPI_Comm_split_type(MPI_COMM_SELF, MPI_COMM_TYPE_HW_UNGUIDED, 0, MPI_INFO_NULL, &comms[0]);
    CHECK(comms[0] == MPI_COMM_NULL);
    MPI_Comm_dup(MPI_COMM_SELF, &comms[0]);
}

/* A rank's synchronous message to itself stays unmatched until the end. */
static void own(int64_t step)
{
    if (step == 0) {
        MPI_Issend(fill(-1, 1), 1, MPI_INT64_T, 0, 0, comms[0], &request);
        MPI_Request_free(&request);
    }
    if (step < last_step - 1)
        return;
    MPI_Recv(in, 1, MPI_INT64_T, 0, 0, comms[0], MPI_STATUS_IGNORE);
    verify(-1, 1, 1, rank);
}

/* This comes before MPIX_Checkpoint_restore, so a restart sends it again. */
static void prime(void)
{
    MPI_Bsend(fill(0, 1), 1, MPI_INT64_T, next, 0, WORLD);
}

static void primed(int64_t step)
{
    receive(step, 1, previous, 0);
    if (step + 1 < last_step)
        MPI_Bsend(fill(step + 1, 1), 1, MPI_INT64_T, next, 0, WORLD);
}

/* What it sends differs from run to run. */
static void fickle(int64_t step)
{
    out[0] = step + getpid();
    MPI_Sendrecv(out, 1, MPI_INT64_T, next, 7, in, 1, MPI_INT64_T, previous, 7, WORLD,
                 MPI_STATUS_IGNORE);
}

static void allreduce(int64_t step)
{
    MPI_Allreduce(&step, in, 1, MPI_INT64_T, MPI_SUM, WORLD);
    CHECK_EQ(in[0], step * size);
}

static void make_persistent(void)
{
    MPI_Bcast_init(out, 1, MPI_INT64_T, 0, WORLD, MPI_INFO_NULL, &request);
}

static void persistent(int64_t step)
{
    out[0] = rank == 0 ? step : -1;
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    CHECK_EQ(out[0], step);
}

static void duplicate(int64_t step)
{
    (void)step;
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_free(&comms[0]);
}

static void collectives(int64_t step)
{
    allreduce(step);
    persistent(step);
    duplicate(step);
}

static void make_window(void)
{
    int64_t *cell;
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, WORLD, &cell, &window);
    *cell = 0;
    MPIX_Checkpoint_protect("cell", cell, sizeof *cell);
    MPI_Win_set_name(window, "counter");
    MPI_Barrier(WORLD);
}

static void count_up(void)
{
    static const int64_t one = 1;
    MPI_Fetch_and_op(&one, in, MPI_INT64_T, next, 0, MPI_SUM, window);
}

static void locks(int64_t step)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
    count_up();
    MPI_Win_unlock(next, window);
    CHECK_EQ(in[0], step);
}

static MPI_Group group_of(int member)
{
    MPI_Group all, one;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

static void posts(int64_t step)
{
    MPI_Group origin = group_of(previous), target = group_of(next);
    MPI_Win_post(origin, 0, window);
    MPI_Win_start(target, 0, window);
    count_up();
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    CHECK_EQ(in[0], step);
}

static void windows(int64_t step)
{
    MPI_Win_fence(0, window);
    count_up();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK_EQ(in[0], 3 * step);
    posts(3 * step + 1);
    MPI_Barrier(WORLD);
    locks(3 * step + 2);
    MPI_Barrier(WORLD);
}

static void idle(int64_t step)
{
    (void)step;
}

static void leave_request(void)
{
    if (rank == 1)
        MPI_Irecv(in, 1, MPI_INT64_T, MPI_ANY_SOURCE, 5, WORLD, &request);
}

static void leave_epoch(void)
{
    make_window();
    MPI_Win_lock_all(0, window);
}

static void leave_probed(void)
{
    MPI_Message message;
    /* The message is not among the process's first objects. */
    for (int i = 0; i < 20000; i++) {
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_free(&info);
    }
    MPI_Send(out, 1, MPI_INT64_T, rank, 0, WORLD);
    MPI_Mprobe(rank, 0, WORLD, &message, MPI_STATUS_IGNORE);
}

static void spawn(void)
{
    MPI_Comm_spawn(program_invocation_name, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &comms[0],
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_set_name(comms[0], "children");
}

static void make_partitioned(void)
{
    if (rank % 2)
        MPI_Psend_init(out, 1, 1, MPI_INT64_T, rank ^ 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 1, 1, MPI_INT64_T, rank ^ 1, 0, WORLD, MPI_INFO_NULL, &request);
}

static void partitioned(int64_t step)
{
    (void)step;
    MPI_Start(&request);
    if (rank % 2)
        MPI_Pready(0, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

static const struct scenario {
    const char *name;
    void (*step)(int64_t step);
    void (*before_restore)(void), (*after_restore)(void);
    bool together; /* No rank lags. */
    bool never_saved;
} scenarios[] = {
    {"sizes", .step = sizes},
    {"synchronous", .step = synchronous},
    {"reordered", .step = reordered},
    {"buffered", .step = buffered},
    {"wildcards", .step = wildcards},
    {"communicators", communicators, make_communicators, .after_restore = make_last_communicator},
    {"own", own, .after_restore = make_own_communicator},
    {"primed", primed, .before_restore = prime},
    {"fickle", .step = fickle},
    {"collectives", collectives, make_persistent, .together = true},
    {"windows", windows, make_window, .together = true},
    {"silent", .step = idle},

    {"request", idle, .after_restore = leave_request, .never_saved = true},
    {"epoch", idle, leave_epoch, .never_saved = true},
    {"probed", idle, .after_restore = leave_probed, .never_saved = true},
    {"allreduce", allreduce, .never_saved = true},
    {"persistent", persistent, make_persistent, .never_saved = true},
    {"duplicate", duplicate, .never_saved = true},
    {"partitioned", partitioned, make_partitioned, .never_saved = true},
    {"locks", locks, make_window, .never_saved = true},
    {"posts", posts, make_window, .never_saved = true},
    {"spawn", idle, spawn, .never_saved = true},
    {"unsaved", sizes, .never_saved = true},
};

/* This also keeps the ranks in step. */
static void agree_on_end(void)
{
    int stop = rank == 0 && access("stop", F_OK) == 0;
    for (int other = 1; rank == 0 && other < size; other++)
        MPI_Ssend(&stop, 1, MPI_INT, other, STOP_TAG, WORLD);
    if (rank > 0)
        MPI_Recv(&stop, 1, MPI_INT, 0, STOP_TAG, WORLD, MPI_STATUS_IGNORE);
    if (stop && last_step == INT64_MAX)
        last_step = state.step + LAG + 2;
}

static void run(const struct scenario *scenario, const char *steps)
{
    int lag = rank % 2 && !scenario->together ? LAG : 0;
    if (steps)
        last_step = strtol(steps, NULL, 10);
    else if (restored && !getenv("ENDLESS"))
        last_step = state.step - lag + STEPS_AFTER_RESTART;
    for (; state.step < last_step; state.step++) {
        if (state.step >= lag && state.step - lag < last_step - LAG)
            MPIX_Checkpoint();
        scenario->step(state.step);
        if (scenario->never_saved)
            agree_on_end();
        if (scenario->step != idle || scenario->never_saved)
            usleep(200);
    }
}

static void protect(void)
{
    static char extra[2];
    const char *change = getenv("REGIONS") ? getenv("REGIONS") : "";
    PROTECT(state);
    if (strcmp(change, "fewer") != 0)
        MPIX_Checkpoint_protect("extra", extra, strcmp(change, "longer") == 0 ? 2 : 1);
    if (strcmp(change, "more") == 0)
        PROTECT(rank);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc == 1) /* It has been spawned. */
        return MPI_Finalize();
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    const struct scenario *scenario = scenarios;
    while (strcmp(scenario->name, current_case = argv[1]) != 0)
        CHECK(++scenario < scenarios + LENGTH(scenarios));
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    protect();
    if (scenario->before_restore)
        scenario->before_restore();
    MPIX_Checkpoint_restore(&restored);
    if (scenario->after_restore)
        scenario->after_restore();
    printf("%s %d %d\n", restored ? "restored" : "fresh", rank, getpid());
    fflush(stdout);
    run(scenario, argv[2]);

    int left_over;
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &left_over, MPI_STATUS_IGNORE);
    CHECK(!left_over);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}

/* Rank 0 sends numbers that rank 1 takes a step later, so some are in each checkpoint's log:
 *
 *     pipeline WORD...
 *
 * The words choose the program's shape and its mistakes. A fresh job goes on until it is killed. A
 * restarted one ends soon, and says whether each number went to the receive that it was meant for.
 */
#include "check.h"

#include <mpi-ext.h>
#include <stdbool.h>
#include <unistd.h>

enum { READY_STEP = 20, STEPS_AFTER_RESTART = 10, SCALE = -3, COMMS = 2 };

static struct {
    int64_t step, scale;
} state;

static char **words;
static MPI_Comm comms[COMMS] = {MPI_COMM_WORLD, MPI_COMM_WORLD};
static int64_t last_step = INT64_MAX;
static int restored, mistakes;

static bool has(const char *word)
{
    for (char **given = words; *given; given++)
        if (strcmp(*given, word) == 0)
            return true;
    return false;
}

/* Every message of the program passes through here, so only the callers tell them apart. */
static __attribute__((noinline)) void pass(int64_t value, int64_t *room, int tag, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Message message;
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT64_T, 1, tag, comm);
        return;
    }
    if (has("matched")) {
        MPI_Mprobe(0, tag, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(room, 1, MPI_INT64_T, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Irecv(room, 1, MPI_INT64_T, has("wild") ? MPI_ANY_SOURCE : 0, tag, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    mistakes += *room != value;
}

static void set_up(void)
{
    int64_t scale;
    if (has("set-up") && !(has("fresh-only") && restored) && !(has("restart-only") && !restored))
        pass(SCALE, has("saved") ? &state.scale : &scale, has("own-tag"), WORLD);
    if (rank == 0 && (!restored || has("primed-again")))
        pass(0, NULL, 0, comms[0]);
    if (rank == 0 && !restored && has("two"))
        pass(1, NULL, 0, comms[1]);
}

static void make_communicators(void)
{
    MPI_Comm scratch;
    if (has("skipped") && !restored) {
        MPI_Comm_dup(WORLD, &scratch);
        MPI_Comm_free(&scratch);
    }
    for (int i = 0; i < COMMS && has("two"); i++)
        MPI_Comm_dup(WORLD, &comms[has("swapped") && restored ? COMMS - 1 - i : i]);
}

static __attribute__((noinline)) void pass_on(int64_t step, int i)
{
    int64_t room, number = step + (rank == 0);
    if (number < last_step)
        pass(COMMS * number + i, &room, 0, comms[i]);
}

/* The status of a message from after rank 0's safe point outlives rank 1's. */
static void probe_ahead(void)
{
    static char text[2];
    if (rank == 0) {
        MPI_Ssend(text, has("longer") && restored ? 2 : 1, MPI_CHAR, 1, has("retagged") && restored,
                  comms[1]);
        return;
    }
    MPI_Recv(text, sizeof text, MPI_CHAR, 0, MPI_ANY_TAG, comms[1], MPI_STATUS_IGNORE);
    if (state.step + 1 < last_step)
        MPI_Probe(0, MPI_ANY_TAG, comms[1], MPI_STATUS_IGNORE);
}

static void take_step(void)
{
    volatile int count = has("two") ? COMMS : 1; /* The loop must stay one. */
    if (has("probing")) {
        probe_ahead();
    } else if (has("two") && !has("looped")) {
        pass_on(state.step, 0);
        pass_on(state.step, 1);
    } else {
        for (int i = 0; i < count; i++)
            pass_on(state.step, has("alternating") ? i ^ (int)(state.step % 2) : i);
    }
    if (++state.step == READY_STEP && !restored)
        printf("fresh %d %d\n", rank, getpid());
    fflush(stdout);
    usleep(500);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    words = argv + 1;
    MPIX_Checkpoint_protect("state", &state, sizeof state);
    MPIX_Checkpoint_restore(&restored);
    if (restored)
        last_step = state.step + STEPS_AFTER_RESTART;
    make_communicators();
    if (!has("probing"))
        set_up();
    while (state.step < last_step) {
        if (!has("bottom"))
            MPIX_Checkpoint();
        take_step();
        if (has("bottom"))
            MPIX_Checkpoint();
    }
    MPI_Finalize();
    if (rank == 1)
        puts(mistakes ? "wrong" : "right");
    return 0;
}

/* The program whose checkpoints are in tests/stored. It must stay as it is. Between them, its two
 * ranks' logs have entries of every kind, on communicators of every kind of name. An argument adds
 * the kind that came with version 2. */
#include "check.h"

#include <unistd.h>

/* Rank 1 probes a message in one step, and receives it in the next. */
static void probe_ahead(int32_t step, int32_t last, MPI_Comm comm)
{
    enum { TAG = 9 };
    int32_t got = step - 1;
    if (rank == 1 && step > 0)
        MPI_Recv(&got, 1, MPI_INT32_T, 0, TAG, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(got, step - 1);
    if (rank == 0 && step < last - 1)
        MPI_Send(&step, 1, MPI_INT32_T, 1, TAG, comm);
    else if (step < last - 1)
        MPI_Probe(0, TAG, comm, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Comm comms[4] = {WORLD};
    MPI_Group all;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_group(WORLD, &all);
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_split(comms[1], 0, rank, &comms[2]);
    MPI_Comm_create_from_group(all, "sample", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[3]);
    int32_t step = 0, got;
    char words[16] = "";
    int restored;
    MPIX_Checkpoint_protect("step", &step, sizeof step);
    MPIX_Checkpoint_protect("words", words, sizeof words);
    MPIX_Checkpoint_restore(&restored);
    puts(restored ? "restored" : "fresh");
    if (!restored) {
        snprintf(words, sizeof words, "of rank %d", rank);
        MPI_Send("to myself", 10, MPI_CHAR, 0, 1, MPI_COMM_SELF);
    }
    /* Rank 1's safe points come a step later than rank 0's. */
    for (int last = restored ? step - rank + 3 : INT32_MAX; step < last; step++, usleep(1000)) {
        if (step >= rank && step - rank < last - 1)
            MPIX_Checkpoint();
        for (int i = 0; i < LENGTH(comms); i++) {
            MPI_Sendrecv(&(int32_t){step + i}, 1, MPI_INT32_T, !rank, i, &got, 1, MPI_INT32_T,
                         MPI_ANY_SOURCE, i % 2 ? i : MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
            CHECK_EQ(got, step + i);
        }
        if (argc > 1)
            probe_ahead(step, last, comms[1]);
    }
    CHECK(strncmp(words, "of rank ", 8) == 0 && words[8] == '0' + rank);
    MPI_Recv(words, sizeof words, MPI_CHAR, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK(strcmp(words, "to myself") == 0);
    MPI_Finalize();
    puts("done");
    return 0;
}

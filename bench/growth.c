/* Whether time and memory grow faster than the work: each case at a usual size, and at ten times
 * that.
 *
 * usage: mpirun -np 2 growth [NAME...]
 *
 * The figures are for one item, on the rank that does most. They stay flat if growth is linear, but
 * for the caches that the larger size no longer fits. Memory is what the heap grew by at its peak.
 */
#include "bench/timing.h"

#include <malloc.h>
#include <mpi-ext.h>
#include <string.h>
#include <unistd.h>

enum { USUAL = 10000, MOST = 10 * USUAL };

static MPI_Request requests[MOST];
static MPI_Comm comms[MOST];
static int values[MOST], lengths[MOST], places[MOST], spread[8 * MOST];
static size_t heap_at_peak;

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* mallinfo2() walks the free lists, so timed runs leave it out. */
static void at_peak(void)
{
    if (heap_at_peak == 0)
        heap_at_peak = heap_bytes();
}

/* Receives are posted in one order, and matched in the opposite one. */
static void pending_requests(int count)
{
    for (int tag = 0; tag < count && rank == 1; tag++)
        MPI_Irecv(&values[tag], 1, MPI_INT, 0, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    for (int tag = count - 1; tag >= 0 && rank == 0; tag--)
        MPI_Issend(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
    at_peak();
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void receive_last_first(int count, int source)
{
    for (int tag = 0; tag < count && rank == 0; tag++)
        MPI_Isend(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
    if (rank == 0)
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    else
        MPI_Probe(source, count - 1, WORLD, MPI_STATUS_IGNORE);
    at_peak();
    for (int tag = count - 1; tag >= 0 && rank == 1; tag--)
        MPI_Recv(&values[tag], 1, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE);
}

static void unexpected_messages(int count)
{
    receive_last_first(count, 0);
}

static void unexpected_from_any_source(int count)
{
    receive_last_first(count, MPI_ANY_SOURCE);
}

static void cancelled_sends(int count)
{
    for (int tag = 0; tag < count && rank == 0; tag++)
        MPI_Issend(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
    if (rank == 1)
        MPI_Probe(0, count - 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    at_peak();
    for (int tag = count - 1; tag >= 0 && rank == 0; tag--)
        MPI_Cancel(&requests[tag]);
    if (rank == 0)
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void communicators(int count)
{
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < count; i++)
        MPI_Sendrecv_replace(values, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comms[i],
                             MPI_STATUS_IGNORE);
    at_peak();
    for (int i = 0; i < count; i++)
        MPI_Comm_free(&comms[i]);
}

/* The pieces follow no pattern that a datatype could shorten. */
static void datatype_pieces(int count)
{
    MPI_Datatype pieces;
    for (int i = 0; i < count; i++) {
        unsigned mixed = (unsigned)i * 2654435761U;
        lengths[i] = 1 + (int)(mixed >> 30);
        places[i] = 8 * i + (int)(mixed >> 20 & 3);
    }
    MPI_Type_indexed(count, lengths, places, MPI_INT, &pieces);
    MPI_Type_commit(&pieces);
    at_peak();
    if (rank == 0)
        MPI_Send(spread, 1, pieces, 1, 0, WORLD);
    else
        MPI_Recv(spread, 1, pieces, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&pieces);
}

/* Half of the requests are receives, and half are synchronous sends. */
static void start_exchange(int count)
{
    for (int i = 0; i < count / 2; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 1 - rank, 0, WORLD, &requests[i]);
    for (int i = count / 2; i < count; i++)
        MPI_Issend(&values[i], 1, MPI_INT, 1 - rank, 0, WORLD, &requests[i]);
    at_peak();
}

static void testall_loop(int count)
{
    start_exchange(count);
    for (int done = 0; !done;)
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
}

static void waitsome_loop(int count)
{
    start_exchange(count);
    for (int done = 0; done != MPI_UNDEFINED;)
        MPI_Waitsome(count, requests, &done, places, MPI_STATUSES_IGNORE);
}

static void waitall_after_revocation(int count)
{
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    MPIX_Comm_revoke(other);
    MPI_Comm_free(&other);
    start_exchange(count);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

/* Each comes before all the others in memory. */
static void window_attachments(int count)
{
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    for (int i = count - 1; i >= 0; i--)
        MPI_Win_attach(win, &values[i], sizeof *values);
    at_peak();
    for (int i = 0; i < count; i++)
        MPI_Win_detach(win, &values[i]);
    MPI_Win_free(&win);
}

static void attributes(int count)
{
    int *keys = places, found, *value;
    MPI_Comm copy;
    for (int i = 0; i < count; i++) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[i], NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, keys[i], &values[i]);
    }
    at_peak();
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    for (int i = 0; i < count; i++) {
        MPI_Comm_get_attr(copy, keys[i], &value, &found);
        CHECK(found && value == &values[i]);
        MPI_Comm_delete_attr(MPI_COMM_SELF, keys[i]);
        MPI_Comm_free_keyval(&keys[i]);
    }
    MPI_Comm_free(&copy);
}

/* The receiver polls the first of its two partitions, which holds half of the sender's. */
static void polled_partitions(int count)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(values, count, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(values, 2, count / 2, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    for (int i = 0; i < count && rank == 0; i++)
        MPI_Pready(i, request);
    for (int arrived = 0; !arrived && rank == 1;)
        MPI_Parrived(request, 0, &arrived);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    at_peak();
    MPI_Request_free(&request);
}

/* The file is rank 0's to name, and goes when it is closed. */
static void open_collective_writes(int count)
{
    char name[64];
    MPI_File file;
    snprintf(name, sizeof name, "growth.%d.data", getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, WORLD);
    CHECK(
        MPI_File_open(WORLD, name,
                      MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                      MPI_INFO_NULL, &file) == MPI_SUCCESS);
    /* Rank 1 starts late, so that all of rank 0's writes are open at once. */
    if (rank == 1)
        MPI_Barrier(WORLD);
    for (int i = 0; i < count; i++)
        MPI_File_iwrite_at_all(file, (2 * i + rank) * (MPI_Offset)sizeof *values, &values[i], 1,
                               MPI_INT, &requests[i]);
    at_peak();
    if (rank == 0)
        MPI_Barrier(WORLD);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    MPI_File_close(&file);
}

/* A revocation lasts, so its case comes last. Requests are kept for reuse, so the case that
 * measures them comes first. */
static const struct growth {
    const char *name;
    void (*run)(int count);
} CASES[] =
    {
        {"pending-requests", pending_requests},
        {"unexpected-messages", unexpected_messages},
        {"unexpected-any-source", unexpected_from_any_source},
        {"cancelled-sends", cancelled_sends},
        {"communicators", communicators},
        {"datatype-pieces", datatype_pieces},
        {"testall-loop", testall_loop},
        {"waitsome-loop", waitsome_loop},
        {"window-attachments", window_attachments},
        {"attributes", attributes},
        {"polled-partitions", polled_partitions},
        {"open-collective-writes", open_collective_writes},
        {"waitall-after-revoke", waitall_after_revocation},
},
  *current;

static void repeat(int count, int reps)
{
    for (int i = 0; i < reps; i++) {
        current->run(count);
        MPI_Barrier(WORLD);
    }
}

static void report(int count, size_t heap_before)
{
    heap_at_peak = 0;
    repeat(count, 1);
    double mine = ((double)heap_at_peak - (double)heap_before) / count, bytes;
    MPI_Reduce(&mine, &bytes, 1, MPI_DOUBLE, MPI_MAX, 0, WORLD);
    double microseconds = median_microseconds(repeat, count, 3, 0.02);
    if (rank == 0)
        printf(" %10.0f %8.0f", 1000 * microseconds / count, bytes);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(size == 2);
    if (rank == 0)
        printf("%-22s ns at %d    bytes ns at %d   bytes\n", "for each of", USUAL, MOST);
    for (current = CASES; current < CASES + sizeof CASES / sizeof *CASES; current++) {
        int wanted = argc == 1;
        for (int i = 1; i < argc; i++)
            wanted |= strcmp(argv[i], current->name) == 0;
        if (!wanted)
            continue;
        size_t heap_before = heap_bytes();
        if (rank == 0)
            printf("%-23s", current->name);
        report(USUAL, heap_before);
        report(MOST, heap_before);
        if (rank == 0)
            printf("\n");
    }
    MPI_Finalize();
    return 0;
}

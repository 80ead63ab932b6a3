/* links SCENARIO: checked traffic, for tests that break the connections under it. Rank 0 prints
 * where it stands, and reads a line from the test before it goes on. */
#include "scenario.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

/* Every fourth number of a message has this value, so that a test can look for it on the wire. */
enum { MARK = 0x4b52414d };

enum { PUT_COUNT = 100000 };

static int received[LONG_COUNT];

static void say(const char *words)
{
    puts(words);
    fflush(stdout);
}

static void await_line(void)
{
    CHECK(getchar() == '\n');
}

static int number(int at, int seed)
{
    return at % 4 == 0 ? MARK : at + seed * 7919;
}

static void fill(int count, int seed)
{
    for (int i = 0; i < count; i++)
        numbers[i] = number(i, seed);
}

static void verify(const int *got, int count, int seed)
{
    for (int i = 0; i < count; i++)
        CHECK(got[i] == number(i, seed));
}

static int next_rank(void)
{
    return (rank + 1) % size;
}

static int previous_rank(void)
{
    return (rank + size - 1) % size;
}

/* The sender's buffer changes as soon as its send is done, so a late resend from it would show. */
static void pass_message(int count, int seed)
{
    MPI_Request request;
    MPI_Irecv(received, count, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    fill(count, seed + rank);
    SEND(count, next_rank(), 0);
    memset(numbers, 0, (size_t)count * sizeof *numbers);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    verify(received, count, seed + previous_rank());
}

static void pass_burst(int seed)
{
    enum { BURST = 200 };
    MPI_Request requests[BURST];
    fill(BURST, seed);
    for (int i = 0; i < BURST; i++)
        MPI_Isend(&numbers[i], 1, MPI_INT, next_rank(), 1, WORLD, &requests[i]);
    for (int i = 0; i < BURST; i++)
        MPI_Recv(&received[i], 1, MPI_INT, previous_rank(), 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
    verify(received, BURST, seed);
}

static void pass_strided(int seed)
{
    enum { COUNT = 50000 };
    MPI_Datatype spread;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &spread);
    MPI_Type_commit(&spread);
    fill(2 * COUNT, seed);
    MPI_Sendrecv(numbers + 1, 1, spread, next_rank(), 2, received + 1, 1, spread, previous_rank(),
                 2, WORLD, MPI_STATUS_IGNORE);
    for (int i = 1; i < 2 * COUNT; i += 2)
        CHECK(received[i] == numbers[i]);
    MPI_Type_free(&spread);
}

/* The counter behind the data shows an operation that is applied twice, or never. */
static void use_window(MPI_Win win, int round)
{
    int one = 1, before;
    fill(PUT_COUNT, round);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, win);
    MPI_Put(numbers, PUT_COUNT, MPI_INT, next_rank(), 0, PUT_COUNT, MPI_INT, win);
    MPI_Win_flush_local(next_rank(), win);
    memset(numbers, 0, PUT_COUNT * sizeof *numbers);
    MPI_Accumulate(&one, 1, MPI_INT, next_rank(), PUT_COUNT, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_flush(next_rank(), win);
    MPI_Get(received, PUT_COUNT, MPI_INT, next_rank(), 0, PUT_COUNT, MPI_INT, win);
    MPI_Fetch_and_op(&one, &before, MPI_INT, next_rank(), PUT_COUNT, MPI_SUM, win);
    MPI_Win_unlock(next_rank(), win);
    verify(received, PUT_COUNT, round);
    CHECK_EQ(before, 2 * round + 1);
}

/* Rounds of every kind of traffic, until the test closes standard input. */
static void traffic(void)
{
    static const int counts[] = {0, 2, 700, 16384, 30000, 300000};
    static int exposed[PUT_COUNT + 1];
    MPI_Win win;
    MPI_Win_create(exposed, sizeof exposed, sizeof *exposed, MPI_INFO_NULL, WORLD, &win);
    for (int round = 0, over = 0; !over; round++) {
        for (int i = 0; i < LENGTH(counts); i++)
            pass_message(counts[i], round + i);
        pass_burst(round);
        pass_strided(round);
        use_window(win, round);
        if (rank == 0) {
            say("round");
            over = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0);
        }
        MPI_Bcast(&over, 1, MPI_INT, 0, WORLD);
    }
    MPI_Win_free(&win);
}

/* Rank 0 sends one message when the test says so, which rank 1 takes from any source. */
static void send_on_cue(MPI_Comm comm)
{
    MPI_Barrier(comm);
    if (rank == 0) {
        say("ready");
        await_line();
        fill(100, 1);
        MPI_Send(numbers, 100, MPI_INT, 1, 0, comm);
        say("sent");
    } else {
        MPI_Recv(received, 100, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        verify(received, 100, 1);
        say("received");
    }
}

static void last_send(void)
{
    send_on_cue(WORLD);
}

/* With no fence at the end, nothing else keeps the sender's process alive. */
static int last_send_of_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "links", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    send_on_cue(comm);
    MPI_Comm_free(&comm);
    return MPI_Session_finalize(&session);
}

/* Rank 2 starts MPI only once rank 1 has had its message, and rank 0 sends to both at once. */
static int late_starter(const char *role)
{
    bool late = strcmp(role, "late") == 0;
    while (late && access("received", F_OK) != 0)
        usleep(10000);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    if (rank == 0) {
        SEND(1, 1, 0);
        SEND(1, 2, 0);
    } else {
        RECEIVE(1, 0, 0);
        CHECK(fclose(fopen("received", "w")) == 0);
    }
    return MPI_Finalize();
}

static void send_and_compute(void)
{
    send_on_cue(WORLD);
    if (rank == 0)
        await_test();
}

static void send_and_deadlock(void)
{
    send_on_cue(WORLD);
    RECEIVE(1, 1 - rank, 5);
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Rank 0 puts 64 MiB in short pieces, which spend no credit, while rank 1 cannot be reached. */
static void flood(void)
{
    enum { PIECES = 1024, PIECE_COUNT = 16384 };
    MPI_Win win;
    MPI_Win_create(received, sizeof received, sizeof *received, MPI_INFO_NULL, WORLD, &win);
    fill(PIECE_COUNT, 1);
    MPI_Win_fence(0, win);
    long before_kib = peak_kib();
    if (rank == 0) {
        say("ready");
        await_line();
        for (int i = 0; i < PIECES; i++) {
            MPI_Put(numbers, PIECE_COUNT, MPI_INT, 1, 0, PIECE_COUNT, MPI_INT, win);
            if (i == PIECES / 2)
                say("half");
        }
    }
    MPI_Win_fence(0, win);
    if (rank == 0)
        printf("%ld\n", peak_kib() - before_kib);
    else
        verify(received, PIECE_COUNT, 1);
    MPI_Win_free(&win);
}

/* Every pair calls at once. */
static void crossed_calls(void)
{
    MPI_Request requests[2 * size];
    for (int peer = 0; peer < size; peer++)
        MPI_Isend(&rank, 1, MPI_INT, peer, 0, WORLD, &requests[peer]);
    for (int peer = 0; peer < size; peer++)
        MPI_Irecv(&received[peer], 1, MPI_INT, peer, 0, WORLD, &requests[size + peer]);
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        say("ready");
        await_test();
    }
    MPI_Barrier(WORLD);
}

/* Both ranks meet, and then rank 0 waits for a message that rank 1 never sends. */
static void idle(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1)
        pause();
    say("ready");
    RECEIVE(1, 1, 0);
}

static const struct test_case cases[] = {
    CASE(traffic),
    CASE(last_send),
    CASE(send_and_compute),
    CASE(send_and_deadlock),
    CASE(flood),
    CASE(crossed_calls),
    CASE(idle),
};

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "last_send_of_session") == 0)
        return last_send_of_session();
    if (strcmp(argv[1], "early") == 0 || strcmp(argv[1], "late") == 0)
        return late_starter(argv[1]);
    return play(argv, cases, LENGTH(cases), false);
}

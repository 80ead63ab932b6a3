/* Jobs that lose a rank under mpirun --ft. A failed check is a death too, so each rank that reaches
 * the end says so. The victim is the last rank, unless a second argument names another. */
#include "scenario.h"

#include <malloc.h>
#include <mpi-ext.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define FAILS(call) CHECK_ERROR(call, MPIX_ERR_PROC_FAILED, "")
#define REVOKED(call) CHECK_ERROR(call, MPIX_ERR_REVOKED, "has been revoked")
#define WORKS(call) CHECK_ERROR(call, MPI_SUCCESS, "")
#define IGNORE MPI_STATUS_IGNORE

static int victim, others[LONG_COUNT];
static char *program;

static void die_if(bool doomed)
{
    if (doomed)
        raise(SIGKILL);
}

/* The victim dies once all others have come this far. */
static void kill_victim(void)
{
    if (rank != victim)
        SEND(0, victim, 99);
    for (int i = 1; rank == victim && i < size; i++)
        RECEIVE(0, MPI_ANY_SOURCE, 99);
    die_if(rank == victim);
}

static void await_death(void)
{
    kill_victim();
    FAILS(RECEIVE(1, victim, 98));
}

static int size_of(MPI_Comm comm)
{
    int count;
    MPI_Comm_size(comm, &count);
    return count;
}

static void check_usable(MPI_Comm comm, int expected_size)
{
    int one = 1, sum = 0;
    CHECK_EQ(size_of(comm), expected_size);
    for (int i = 0; i < 10; i++)
        WORKS(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(sum, expected_size);
}

static MPI_Comm shrunk(MPI_Comm comm)
{
    MPI_Comm rest;
    WORKS(MPIX_Comm_shrink(comm, &rest));
    return rest;
}

static MPI_Comm duplicate(void)
{
    MPI_Comm comm;
    WORKS(MPI_Comm_dup(WORLD, &comm));
    return comm;
}

/* Point-to-point */

static void pending_transfers_fail(void)
{
    MPI_Request requests[6];
    void *buffer;
    int bytes, peer = rank == victim ? MPI_PROC_NULL : victim;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Irecv(others, 1, MPI_INT, peer, 0, WORLD, &requests[0]);
    MPI_Isend(numbers, LONG_COUNT, MPI_INT, peer, 0, WORLD, &requests[1]);
    MPI_Issend(numbers, 1, MPI_INT, peer, 0, WORLD, &requests[2]);
    MPI_Precv_init(others + 8, 2, 4, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &requests[3]);
    MPI_Psend_init(numbers, 1, LONG_COUNT, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &requests[4]);
    MPI_Startall(2, &requests[3]);
    MPI_Pready(0, requests[4]);
    MPI_Isendrecv(numbers, 1, MPI_INT, peer, 0, others + 1, 1, MPI_INT, peer, 0, WORLD,
                  &requests[5]);
    WORKS(MPI_Bsend(numbers, LONG_COUNT, MPI_INT, peer, 0, WORLD));
    kill_victim();
    FAILS(MPI_Probe(victim, 0, WORLD, IGNORE));
    for (int i = 0; i < LENGTH(requests); i++)
        CHECK_ERROR(MPI_Wait(&requests[i], IGNORE), MPIX_ERR_PROC_FAILED, "has died");
    WORKS(MPI_Buffer_detach(&buffer, &bytes));
}

static void later_transfers_fail(void)
{
    int flag;
    MPI_Message message;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    await_death();
    FAILS(SEND(1, victim, 0));
    FAILS(SEND(LONG_COUNT, victim, 0));
    FAILS(MPI_Ssend(numbers, 1, MPI_INT, victim, 0, WORLD));
    FAILS(MPI_Bsend(numbers, 1, MPI_INT, victim, 0, WORLD));
    FAILS(MPI_Iprobe(victim, 0, WORLD, &flag, IGNORE));
    FAILS(MPI_Mprobe(victim, 0, WORLD, &message, IGNORE));
    int next = (rank + 1) % victim, previous = (rank + victim - 1) % victim;
    numbers[0] = rank;
    WORKS(MPI_Sendrecv_replace(numbers, LONG_COUNT, MPI_INT, next, 0, previous, 0, WORLD, IGNORE));
    CHECK_EQ(numbers[0], previous);
}

static void last_words_arrive(void)
{
    for (int i = 0; rank == victim && i < 10; i++)
        MPI_Send(&i, 1, MPI_INT, 0, 0, WORLD);
    await_death();
    for (int i = 0; rank == 0 && i < 10; i++) {
        WORKS(RECEIVE(1, victim, 0));
        CHECK_EQ(numbers[0], i);
    }
}

/* A buffer that ends in a page which cannot be read, so that a rank dies while it copies. */
static char *torn_buffer(size_t bytes)
{
    char *torn = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(torn + bytes - 4096, 4096, PROT_NONE);
    signal(SIGSEGV, SIG_DFL);
    return torn;
}

static void a_torn_message_fails(void)
{
    enum { BYTES = 60 << 10 };
    if (rank == victim) {
        MPI_Datatype strided;
        MPI_Type_vector(BYTES / 64, 63, 64, MPI_BYTE, &strided);
        MPI_Type_commit(&strided);
        MPI_Send(torn_buffer(BYTES), 1, strided, 0, 0, WORLD);
    } else if (rank == 0) {
        FAILS(MPI_Recv(numbers, BYTES, MPI_BYTE, victim, 0, WORLD, IGNORE));
    }
    check_usable(shrunk(WORLD), size - 1);
}

/* Rank 0 sends until an alarm kills the victim, most likely while both ranks copy. */
static void a_death_in_the_midst_of_long_messages(void)
{
    for (int round = 1;; round++) {
        for (int i = 0; rank == 0 && i < LONG_COUNT; i += 1024)
            numbers[i] = round;
        int rc = rank == 0 ? SEND(LONG_COUNT, 1, 0) : RECEIVE(LONG_COUNT, 0, 0);
        if (rc != MPI_SUCCESS) {
            FAILS(rc);
            return;
        }
        for (int i = 0; i < LONG_COUNT; i += 1024)
            CHECK_EQ(numbers[i], round);
        if (rank == victim && round == 1)
            ualarm(5000, 0);
    }
}

/* With the pool at its smallest, one stopped reader holds all its cells. Without them a message
 * goes 88 bytes at a time, and cannot have left by the time that MPI_Isend returns. */
static void cells_come_back(void)
{
    int pid = getpid(), done;
    MPI_Request requests[16];
    MPI_Bcast(&pid, 1, MPI_INT, victim, WORLD);
    if (rank == victim)
        raise(SIGSTOP);
    if (rank == 0) {
        kill(pid, SIGSTOP);
        for (int i = 0; i < LENGTH(requests); i++)
            MPI_Isend(numbers, 8 << 10, MPI_INT, victim, 0, WORLD, &requests[i]);
        kill(pid, SIGKILL);
        FAILS(RECEIVE(1, victim, 0));
        MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
        MPI_Recv(&pid, 1, MPI_INT, 1, 0, WORLD, IGNORE);
        kill(pid, SIGSTOP);
        MPI_Isend(numbers, 15 << 10, MPI_INT, 1, 0, WORLD, requests);
        MPI_Test(requests, &done, IGNORE);
        kill(pid, SIGCONT);
        CHECK(done);
    } else if (rank == 1) {
        pid = getpid();
        MPI_Send(&pid, 1, MPI_INT, 0, 0, WORLD);
        WORKS(RECEIVE(15 << 10, 0, 0));
    }
}

static void wildcards_wait_for_acknowledgement(void)
{
    MPI_Request request;
    int flag, index, count;
    if (rank == 0)
        MPI_Irecv(others, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    kill_victim();
    if (rank == 1) {
        RECEIVE(0, 0, 1);
        MPI_Send(&size, 1, MPI_INT, 0, 0, WORLD);
    }
    if (rank != 0)
        return;
    CHECK_ERROR(MPI_Wait(&request, IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "MPIX_Comm_ack_failed");
    CHECK_ERROR(MPI_Test(&request, &flag, IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "");
    CHECK(!flag);
    CHECK_ERROR(MPI_Waitany(1, &request, &index, IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "");
    MPI_Status status;
    CHECK_ERROR(MPI_Waitsome(1, &request, &count, &index, &status), MPI_ERR_IN_STATUS, "");
    CHECK_EQ(status.MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
    FAILS(RECEIVE(1, MPI_ANY_SOURCE, 2));
    FAILS(MPI_Probe(MPI_ANY_SOURCE, 2, WORLD, IGNORE));
    WORKS(MPIX_Comm_failure_ack(WORLD));
    WORKS(MPI_Test(&request, &flag, IGNORE));
    CHECK(!flag);
    SEND(0, 1, 1);
    WORKS(MPI_Wait(&request, &status));
    CHECK(others[0] == size && status.MPI_SOURCE == 1);
}

static void waitall_leaves_the_rest_pending(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    kill_victim();
    for (int i = 0; i < 3; i++)
        MPI_Irecv(&others[i], 1, MPI_INT, i == 1 ? victim : rank, 0, WORLD, &requests[i]);
    CHECK_ERROR(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS, "request 1 failed");
    for (int i = 0; i < 3; i++)
        CHECK_EQ(statuses[i].MPI_ERROR, i == 1 ? MPIX_ERR_PROC_FAILED : MPI_ERR_PENDING);
    SEND(1, rank, 0);
    SEND(1, rank, 0);
    WORKS(MPI_Waitall(3, requests, statuses));
}

/* A message for the wildcard is there, but has yet to be read. The other request stays pending. */
static void testall_never_waits(void)
{
    MPI_Request requests[2];
    int flag;
    await_death();
    if (rank == 1) {
        RECEIVE(0, 0, 1);
        SEND(1, 0, 0);
        fclose(fopen("sent", "w"));
    }
    if (rank != 0)
        return;
    MPI_Irecv(&others[0], 1, MPI_INT, 0, 2, WORLD, &requests[0]);
    MPI_Irecv(&others[1], 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[1]);
    SEND(0, 1, 1);
    while (unlink("sent") < 0)
        usleep(100);
    while (MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE) != MPI_SUCCESS)
        CHECK(!flag);
    CHECK(!flag);
    SEND(1, 0, 2);
    WORKS(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
}

/* Collectives */

enum { COLLECTIVES = 9 };

/* Every rank's result depends on the victim. */
static int collective(int which, int count, MPI_Comm comm)
{
    MPI_Request request;
    switch (which) {
    case 0:
        return MPI_Barrier(comm);
    case 1:
        return MPI_Allreduce(numbers, others, count, MPI_INT, MPI_SUM, comm);
    case 2:
        return MPI_Bcast(numbers, count, MPI_INT, victim, comm);
    case 3:
        return MPI_Allgather(numbers, count, MPI_INT, others, count, MPI_INT, comm);
    case 4:
        return MPI_Alltoall(numbers, count, MPI_INT, others, count, MPI_INT, comm);
    case 5:
        return MPI_Reduce_scatter_block(numbers, others, count, MPI_INT, MPI_SUM, comm);
    case 6:
        return MPI_Scatter(numbers, count, MPI_INT, others, count, MPI_INT, victim, comm);
    case 7:
        MPI_Iallreduce(numbers, others, count, MPI_INT, MPI_SUM, comm, &request);
        return MPI_Wait(&request, IGNORE);
    default:
        MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        int rc = MPI_Wait(&request, IGNORE);
        MPI_Request_free(&request);
        return rc;
    }
}

static void collectives_fail_everywhere(void)
{
    MPI_Comm comms[2 * COLLECTIVES];
    for (int i = 0; i < LENGTH(comms); i++)
        WORKS(collective(i / 2, i % 2 ? 20000 : 1, comms[i] = duplicate()));
    kill_victim();
    /* Ranks start at different places, so they also wait for live ranks that are elsewhere. */
    for (int i = 0; i < LENGTH(comms); i++) {
        int at = (i + rank / 2 * 5) % LENGTH(comms);
        FAILS(collective(at / 2, at % 2 ? 20000 : 1, comms[at]));
        FAILS(MPI_Barrier(comms[at]));
        WORKS(MPI_Comm_free(&comms[at]));
    }
    check_usable(shrunk(WORLD), size - 1);
}

static void other_communicators_work(void)
{
    MPI_Comm half, inter, rest;
    MPI_Group world, alive;
    MPI_Comm_split(WORLD, rank == victim ? 2 : rank % 2, 0, &half);
    await_death();
    check_usable(half, (size - rank % 2) / 2);
    WORKS(MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &inter));
    WORKS(MPI_Barrier(inter));
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &victim, &alive);
    WORKS(MPI_Comm_create_group(WORLD, alive, 0, &rest));
    check_usable(rest, size - 1);
}

static void constructors_fail(void)
{
    MPI_Comm half, inter, made;
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &inter);
    kill_victim();
    FAILS(MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &made));
    FAILS(MPI_Intercomm_merge(inter, 0, &made));
    FAILS(MPI_Comm_split(WORLD, 0, 0, &made));
    FAILS(MPI_Comm_create_group(WORLD, world, 0, &made));
    FAILS(MPI_Comm_spawn(program, (char *[]){"join_parents", NULL}, 1, MPI_INFO_NULL, 0, WORLD,
                         &made, MPI_ERRCODES_IGNORE));
    CHECK(made == MPI_COMM_NULL);
}

static void a_death_in_one_group_fails_the_other(void)
{
    MPI_Comm half, made;
    MPI_Group world, own, other;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Comm_group(WORLD, &world);
    MPI_Comm_group(half, &own);
    MPI_Group_difference(world, own, &other);
    kill_victim();
    FAILS(MPI_Intercomm_create_from_groups(own, 0, other, 0, "tag", MPI_INFO_NULL,
                                           MPI_ERRORS_RETURN, &made));
}

static void a_death_ends_the_wait_at_a_port(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm made;
    MPI_Open_port(MPI_INFO_NULL, port);
    kill_victim();
    FAILS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &made));
    FAILS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &made));
}

/* The ULFM calls */

/* Rank 0 stays away from calls whose shared memory is open, and from one that has yet to open it.
 */
static void revoking_ends_every_collective_request(void)
{
    MPI_Comm comm = duplicate();
    MPI_Request requests[4], *persistent = &requests[3];
    MPI_Barrier_init(comm, MPI_INFO_NULL, persistent);
    MPI_Start(persistent);
    MPI_Ibarrier(comm, &requests[0]);
    WORKS(MPI_Wait(&requests[0], IGNORE));
    WORKS(MPI_Wait(persistent, IGNORE));
    if (rank > 0) {
        MPI_Ibarrier(comm, &requests[0]);
        MPI_Iallreduce(numbers, others, 20000, MPI_INT, MPI_SUM, comm, &requests[1]);
        MPI_Ibarrier(comm, &requests[2]);
        MPI_Start(persistent);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        WORKS(MPIX_Comm_revoke(comm));
    for (int i = 0; i < LENGTH(requests) && rank > 0; i++)
        REVOKED(MPI_Wait(&requests[i], IGNORE));
    MPI_Start(persistent);
    REVOKED(MPI_Wait(persistent, IGNORE));
    MPI_Request_free(persistent);
    check_usable(WORLD, size);
}

static void revoking_ends_every_wait(void)
{
    MPI_Comm comm = duplicate(), made;
    MPI_Request requests[5];
    int flag, next = (rank + 1) % size;
    check_usable(comm, size);
    MPI_Irecv(others, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Isend(numbers, LONG_COUNT, MPI_INT, next, 2, comm, &requests[1]);
    MPI_Issend(numbers, 1, MPI_INT, rank, 2, comm, &requests[2]);
    MPI_Precv_init(others + 8, 1, 1, MPI_INT, (rank + size - 1) % size, 0, comm, MPI_INFO_NULL,
                   &requests[3]);
    MPI_Psend_init(numbers, 1, 1, MPI_INT, next, 0, comm, MPI_INFO_NULL, &requests[4]);
    MPI_Startall(2, &requests[3]);
    MPIX_Comm_is_revoked(comm, &flag);
    CHECK(!flag);
    MPI_Barrier(WORLD);
    if (rank == 0)
        WORKS(MPIX_Comm_revoke(comm));
    REVOKED(rank == 1 ? MPI_Probe(0, 3, comm, IGNORE) : MPI_Barrier(comm));
    MPI_Pready(0, requests[4]);
    for (int i = 0; i < LENGTH(requests); i++)
        REVOKED(MPI_Wait(&requests[i], IGNORE));
    MPIX_Comm_is_revoked(comm, &flag);
    CHECK(flag);
    REVOKED(MPI_Send(NULL, 0, MPI_INT, next, 0, comm));
    REVOKED(MPI_Comm_dup(comm, &made));
    WORKS(MPIX_Comm_agree(comm, &flag));
    check_usable(shrunk(comm), size);
    check_usable(WORLD, size);
}

static void revoking_reaches_a_communicator_not_yet_made(void)
{
    MPI_Comm comm = rank == 0 ? duplicate() : MPI_COMM_NULL;
    int flag = 0;
    if (rank == 0)
        MPIX_Comm_revoke(comm);
    MPIX_Comm_agree(WORLD, &flag);
    REVOKED(MPI_Barrier(rank == 0 ? comm : duplicate()));
}

static void revoking_frees_the_sender_of_a_probed_message(void)
{
    MPI_Comm comm = duplicate();
    MPI_Message message;
    if (rank == 0) {
        MPI_Mprobe(1, 0, comm, &message, IGNORE);
        MPIX_Comm_revoke(comm);
    } else if (rank == 1) {
        MPI_Send(numbers, LONG_COUNT, MPI_INT, 0, 0, comm);
    }
    check_usable(shrunk(comm), size);
    if (rank == 0)
        REVOKED(MPI_Mrecv(numbers, LONG_COUNT, MPI_INT, &message, IGNORE));
}

static void revoking_ends_a_buffered_send_whose_communicator_is_gone(void)
{
    MPI_Comm comm = duplicate();
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 1) {
        WORKS(MPI_Bsend(numbers, LONG_COUNT, MPI_INT, 0, 0, comm));
        MPI_Comm_free(&comm);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPIX_Comm_revoke(comm);
    WORKS(MPI_Buffer_flush());
}

static void a_new_communicator_may_be_revoked_at_once(void)
{
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    for (int round = 0, flag = 0; round < 20; round++) {
        MPI_Comm comm;
        WORKS(MPI_Comm_create_group(WORLD, world, 0, &comm));
        MPIX_Comm_revoke(comm);
        WORKS(MPIX_Comm_agree(comm, &flag));
    }
}

/* No fence keeps rank 0 there to answer the send that the revocation cancels. */
static void a_session_ends_before_a_send_to_it(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) {
        MPI_Probe(1, 0, comm, IGNORE);
        MPIX_Comm_revoke(comm);
    } else if (rank == 1) {
        REVOKED(MPI_Send(numbers, LONG_COUNT, MPI_INT, 0, 0, comm));
    } else {
        MPI_Probe(0, 0, comm, IGNORE);
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    WORKS(MPI_Session_finalize(&session));
}

static void check_group(MPI_Group group, int count, const int *ranks)
{
    MPI_Group world, expected;
    int likeness;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, count, ranks, &expected);
    MPI_Group_compare(group, expected, &likeness);
    CHECK_EQ(likeness, MPI_IDENT);
}

static void agreement_needs_acknowledgement_by_all(void)
{
    int dead[] = {victim, 0}, flag = ~(1 << rank), count;
    MPI_Group group;
    MPI_Request request;
    WORKS(MPIX_Comm_agree(WORLD, &flag));
    CHECK_EQ(flag, -(1 << size));
    for (int i = 0; i < 2; i++) {
        die_if(rank == dead[i]);
        flag = rank == 1 ? 6 : 3;
        FAILS(MPIX_Comm_agree(WORLD, &flag));
        CHECK_EQ(flag, 2);
        MPIX_Comm_get_failed(WORLD, &group);
        check_group(group, i + 1, dead);
        MPIX_Comm_failure_get_acked(WORLD, &group);
        check_group(group, i, dead);
        MPIX_Comm_ack_failed(WORLD, rank == 1 ? 0 : size, &count);
        CHECK_EQ(count, rank == 1 ? i : i + 1);
        FAILS(MPIX_Comm_agree(WORLD, &flag));
        MPIX_Comm_failure_ack(WORLD);
        WORKS(MPIX_Comm_iagree(WORLD, &flag, &request));
        WORKS(MPI_Wait(&request, IGNORE));
    }
    WORKS(MPIX_Comm_agree(MPI_COMM_SELF, &flag));
    CHECK_EQ(flag, 2);
}

static void an_intercommunicator_agrees_and_shrinks(void)
{
    MPI_Comm half, inter;
    int flag = 1 << rank % 2, remote_size;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &inter);
    kill_victim();
    FAILS(MPIX_Comm_agree(inter, &flag));
    CHECK_EQ(flag, 1 << !(rank % 2));
    inter = shrunk(inter);
    MPI_Comm_remote_size(inter, &remote_size);
    CHECK_EQ(size_of(inter) + remote_size, size - 1);
    WORKS(MPI_Barrier(inter));
}

/* Spawning */

static MPI_Comm replace_the_dead(MPI_Comm broken)
{
    MPI_Comm children, whole;
    FAILS(MPI_Barrier(broken));
    WORKS(MPI_Comm_spawn(program, (char *[]){"join_parents", NULL}, 1, MPI_INFO_NULL, 0,
                         shrunk(broken), &children, MPI_ERRCODES_IGNORE));
    WORKS(MPI_Intercomm_merge(children, 0, &whole));
    return whole;
}

/* Four ranks lose their third, twice. */
static void go_on_with(MPI_Comm whole, int generation)
{
    for (; WORKS(MPI_Bcast(&generation, 1, MPI_INT, 0, whole)), generation < 2; generation++) {
        int own, flag = 0;
        MPI_Comm_rank(whole, &own);
        check_usable(whole, 4);
        MPIX_Comm_agree(whole, &flag);
        die_if(own == 2);
        whole = replace_the_dead(whole);
    }
    check_usable(whole, 4);
}

static void join_parents(void)
{
    MPI_Comm parents, whole;
    MPI_Comm_get_parent(&parents);
    MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
    WORKS(MPI_Intercomm_merge(parents, 1, &whole));
    go_on_with(whole, 0);
}

static void a_second_recovery_is_like_the_first(void)
{
    go_on_with(WORLD, 0);
}

static void children_that_die_at_once_fail_the_spawn(void)
{
    MPI_Comm children;
    char *commands[] = {program, "false", program}, *words[] = {"join_parents", NULL};
    for (int first = 0; first < 2; first++)
        FAILS(MPI_Comm_spawn_multiple(2, commands + first, (char **[]){words, words}, (int[]){1, 1},
                                      (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, 0, WORLD,
                                      &children, MPI_ERRCODES_IGNORE));
    check_usable(WORLD, size);
}

/* For a program that was started without mpirun, and its child. */
static void agreeing_needs_one_mpirun(void)
{
    MPI_Comm inter;
    int flag = 1;
    MPI_Comm_get_parent(&inter);
    bool is_child = inter != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(program, (char *[]){"agreeing_needs_one_mpirun", NULL}, 1, MPI_INFO_NULL, 0,
                       WORLD, &inter, MPI_ERRCODES_IGNORE);
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPIX_Comm_agree(inter, &flag), MPI_ERR_UNSUPPORTED_OPERATION,
                is_child ? "do not all belong to one mpirun" : "start the job with mpirun");
    check_usable(shrunk(WORLD), 1);
    MPI_Comm_disconnect(&inter);
}

/* Another mpirun's job */

static MPI_Comm merged_and_remade(MPI_Comm inter, bool high)
{
    MPI_Comm merged, remade;
    MPI_Group group;
    WORKS(MPI_Intercomm_merge(inter, high, &merged));
    MPI_Comm_group(merged, &group);
    WORKS(MPI_Comm_create_group(merged, group, 0, &remade));
    check_usable(remade, size_of(merged));
    return remade;
}

/* Only the root has a call that needs the client. The others wait for the root. */
static void outlive_a_client(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    MPI_Open_port(MPI_INFO_NULL, port);
    if (rank == 0)
        printf("%s\n", port);
    fflush(stdout);
    WORKS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter));
    check_usable(merged_and_remade(inter, false), size + 1);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, inter);
    FAILS(MPI_Bcast(numbers, 1, MPI_INT, 0, inter));
}

static void connect_and_die(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm inter;
    CHECK(fread(port, 1, sizeof port - 1, stdin) > 0);
    WORKS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &inter));
    MPI_Comm whole = merged_and_remade(inter, true);
    check_usable(whole, size_of(whole));
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, IGNORE);
    die_if(true);
}

/* Windows and files */

static MPI_Win window(bool allocated)
{
    MPI_Win win;
    int *base;
    if (allocated)
        MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    else
        MPI_Win_create(others, sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    return win;
}

/* Ranks join the queue at any moment, such as when another's turn has just come. */
static void a_contested_lock_never_fails_among_the_living(void)
{
    enum { MOST_TURNS = 4000, MOST_SECONDS = 2 };
    MPI_Win win = window(true);
    int turns = 0, last = 0;
    WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    WORKS(MPI_Put(&last, 1, MPI_INT, 0, 0, 1, MPI_INT, win));
    WORKS(MPI_Win_unlock(0, win));
    MPI_Barrier(WORLD);
    for (double end = MPI_Wtime() + MOST_SECONDS; turns < MOST_TURNS && MPI_Wtime() < end;
         turns++) {
        WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
        WORKS(MPI_Get(&last, 1, MPI_INT, 0, 0, 1, MPI_INT, win));
        WORKS(MPI_Win_flush(0, win));
        last++;
        WORKS(MPI_Put(&last, 1, MPI_INT, 0, 0, 1, MPI_INT, win));
        WORKS(MPI_Win_unlock(0, win));
    }
    MPI_Allreduce(MPI_IN_PLACE, &turns, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &last, 1, MPI_INT, MPI_MAX, WORLD);
    CHECK_EQ(last, turns);
    WORKS(MPI_Win_free(&win));
}

static void a_lock_breaks_at_its_holders_death(void)
{
    MPI_Win wins[4];
    for (int i = 0; i < LENGTH(wins); i++) {
        wins[i] = window(i % 2);
        if (rank != victim)
            continue;
        MPI_Win_lock(i / 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, wins[i]);
        MPI_Put(&size, 1, MPI_INT, 0, 0, 1, MPI_INT, wins[i]);
        MPI_Win_flush(0, wins[i]);
    }
    MPI_Barrier(WORLD);
    kill_victim();
    for (int i = 0; i < LENGTH(wins); i++) {
        int value = 0;
        WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, wins[i]));
        WORKS(MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, wins[i]));
        WORKS(MPI_Win_unlock(0, wins[i]));
        CHECK_EQ(value, size);
    }
    check_usable(shrunk(WORLD), size - 1);
}

static void an_accumulate_goes_on_after_one_was_torn(void)
{
    enum { BYTES = 8 << 10 };
    MPI_Win win;
    int *base, one = 1, sum = 0;
    MPI_Win_allocate(BYTES, sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    base[0] = 0;
    MPI_Win_lock_all(0, win);
    MPI_Barrier(WORLD);
    if (rank == victim) {
        int count = BYTES / sizeof(int);
        MPI_Accumulate(torn_buffer(BYTES), count, MPI_INT, 0, 0, count, MPI_INT, MPI_SUM, win);
        MPI_Win_flush(0, win);
        raise(SIGKILL);
    }
    /* The lock around accumulates is left taken while these are under way. */
    int adds = 0;
    for (int dead = 0; !dead || adds < 100; adds++) {
        MPI_Fetch_and_op(&one, &sum, MPI_INT, 0, 0, MPI_SUM, win);
        MPI_Win_flush(0, win);
        MPIX_Comm_ack_failed(WORLD, 1, &dead);
    }
    MPI_Win_unlock_all(win);
    WORKS(MPI_Allreduce(&adds, &sum, 1, MPI_INT, MPI_SUM, shrunk(WORLD)));
    CHECK(rank != 0 || base[0] == sum);
}

/* The first error of an epoch that reads from the victim. */
static int read_from_victim(MPI_Win win)
{
    int value, rc = MPI_Win_lock(MPI_LOCK_SHARED, victim, 0, win);
    if (rc != MPI_SUCCESS)
        return rc;
    rc = MPI_Get(&value, 1, MPI_INT, victim, 0, 1, MPI_INT, win);
    int unlocked = MPI_Win_unlock(victim, win);
    return rc != MPI_SUCCESS ? rc : unlocked;
}

static void epochs_that_need_the_dead_fail(void)
{
    MPI_Win wins[] = {window(false), window(true)}, late;
    MPI_Group world, dead;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &victim, &dead);
    kill_victim();
    for (int i = 0; i < LENGTH(wins); i++) {
        MPI_Win_post(dead, 0, wins[i]);
        FAILS(MPI_Win_wait(wins[i]));
        FAILS(read_from_victim(wins[i]));
        FAILS(MPI_Win_fence(MPI_MODE_NOSUCCEED, wins[i]));
        FAILS(MPI_Win_free(&wins[i]));
        CHECK(wins[i] == MPI_WIN_NULL);
    }
    FAILS(MPI_Win_create(others, 1, 1, MPI_INFO_NULL, WORLD, &late));
}

static void a_window_that_is_freed_after_a_death_keeps_no_memory(void)
{
    enum { WINDOWS = 60, SLACK_BYTES = 16 << 10 };
    MPI_Win wins[WINDOWS], late;
    for (int i = 0; i < WINDOWS; i++)
        wins[i] = window(false);
    kill_victim();
    /* By then the lanes of collectives are closed. */
    for (double end = MPI_Wtime() + 0.3; MPI_Wtime() < end; usleep(10000))
        FAILS(MPI_Barrier(WORLD));
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < WINDOWS; i++)
        FAILS(MPI_Win_create(others, 1, 1, MPI_INFO_NULL, WORLD, &late));
    CHECK(mallinfo2().uordblks < before + SLACK_BYTES);
    for (int i = 0; i < WINDOWS; i++)
        FAILS(MPI_Win_free(&wins[i]));
    CHECK(mallinfo2().uordblks < before - SLACK_BYTES);
}

/* Rank 0 frees the window while rank 1 holds its lock, and while the others may wait for that. */
static void a_window_that_one_rank_has_freed_refuses_the_others(void)
{
    MPI_Win win = window(false);
    MPI_Comm rest = MPI_COMM_NULL;
    MPI_Comm_split(WORLD, rank == victim, 0, &rest);
    if (rank == 1)
        WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    MPI_Barrier(WORLD);
    kill_victim();
    if (rank == 0)
        FAILS(MPI_Win_free(&win));
    else if (rank > 1)
        WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    WORKS(MPI_Barrier(rest));
    for (int round = 0; rank > 0 && round < 3; round++) {
        MPI_Put(numbers, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        CHECK_ERROR(MPI_Win_flush(0, win), MPIX_ERR_PROC_FAILED, "has given up the window");
        MPI_Get(numbers + 1, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        CHECK_ERROR(MPI_Win_unlock(0, win), MPIX_ERR_PROC_FAILED, "has given up the window");
        WORKS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
    }
    if (rank > 0) {
        WORKS(MPI_Win_unlock(0, win));
        FAILS(MPI_Win_free(&win));
    }
    CHECK_EQ(others[0], 0);
}

static void collective_file_calls_fail(void)
{
    MPI_File file, late;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    WORKS(MPI_File_open(WORLD, "file", mode, MPI_INFO_NULL, &file));
    kill_victim();
    FAILS(MPI_File_write_at_all(file, rank * 4L, &rank, 1, MPI_INT, IGNORE));
    FAILS(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE));
    if (victim == 0)
        FAILS(MPI_File_write_shared(file, &rank, 1, MPI_INT, IGNORE));
    WORKS(MPI_File_write_at(file, rank * 4L, &size, 1, MPI_INT, IGNORE));
    WORKS(MPI_File_read_at(file, rank * 4L, others, 1, MPI_INT, IGNORE));
    CHECK_EQ(others[0], size);
    FAILS(MPI_File_close(&file));
    FAILS(MPI_File_open(WORLD, "file", mode, MPI_INFO_NULL, &late));
}

static void revoking_ends_the_making_of_windows_and_files(void)
{
    MPI_Comm comm = duplicate();
    MPI_Win win;
    MPI_File file;
    if (rank == 0)
        MPIX_Comm_revoke(comm);
    else if (rank % 2)
        REVOKED(MPI_Win_create(others, 1, 1, MPI_INFO_NULL, comm, &win));
    else
        REVOKED(MPI_File_open(comm, "file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
}

/* Returns how many ranks refuse to be read from. */
static int count_deserters(MPI_Win win)
{
    int deserters = 0;
    MPI_Win_lock_all(0, win);
    for (int target = 0; target < size; target++) {
        MPI_Request request;
        WORKS(MPI_Rget(others + 1, 1, MPI_BYTE, target, 0, 1, MPI_BYTE, win, &request));
        int rc = MPI_Wait(&request, IGNORE);
        if (rc != MPI_SUCCESS)
            CHECK_ERROR(rc, MPIX_ERR_PROC_FAILED, "has given up the window");
        deserters += rc != MPI_SUCCESS;
    }
    MPI_Win_unlock_all(win);
    return deserters;
}

/* The first rank to have the window or the file revokes, so the making may fail in the others. */
static void what_only_some_ranks_have_made_is_revoked(void)
{
    for (int round = 0; round < 30; round++) {
        MPI_Comm comm = duplicate();
        MPI_Win win;
        MPI_File file;
        int made =
            MPI_SUCCESS ==
            (round % 2 ? MPI_Win_create(others, 1, 1, MPI_INFO_NULL, comm, &win)
                       : MPI_File_open(comm, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
        MPIX_Comm_revoke(comm);
        int by_all = made;
        MPIX_Comm_agree(comm, &by_all);
        int expected = by_all ? MPI_SUCCESS : MPIX_ERR_REVOKED;
        if (made && round % 2) {
            MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
            CHECK_EQ(count_deserters(win) == 0, by_all);
            CHECK_ERROR(MPI_Win_free(&win), expected, "");
        } else if (made) {
            CHECK_ERROR(MPI_File_read_at_all(file, 0, others, 1, MPI_INT, IGNORE), expected, "");
            CHECK_ERROR(MPI_File_close(&file), expected, "");
        }
    }
}

/* How a job ends */

static void finalize_with_fatal_errors(void)
{
    kill_victim();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void receive_with_fatal_errors(void)
{
    finalize_with_fatal_errors();
    RECEIVE(1, victim, 0);
}

static void abort_after_a_death(void)
{
    await_death();
    MPI_Abort(WORLD, 7);
}

static void all_exit(void)
{
    exit(3);
}

static void deadlock_after_a_death(void)
{
    await_death();
    RECEIVE(1, (rank + 1) % victim, 0);
}

static void shrink_without_revoking(void)
{
    await_death();
    if (rank == 0)
        RECEIVE(1, 1, 0);
    shrunk(WORLD);
}

/* The others wait for each other, but rank 0 frees them when the test says so. */
static void revoke_late(void)
{
    await_death();
    if (rank == 0) {
        await_test();
        MPIX_Comm_revoke(WORLD);
    } else {
        REVOKED(RECEIVE(1, rank % (victim - 1) + 1, 0));
    }
}

/* The test ends a rank or a node, once rank 0 has said so. */
static void outlive_the_test(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0)
        printf("ready\n");
    fflush(stdout);
    int rc;
    while ((rc = MPI_Alltoall(numbers, 20000, MPI_INT, others, 20000, MPI_INT, WORLD)) == 0)
        continue;
    FAILS(rc);
    MPI_Comm rest = shrunk(WORLD);
    check_usable(rest, size_of(rest));
}

static void outlive_the_test_and_deadlock(void)
{
    outlive_the_test();
    RECEIVE(1, !rank, 0);
}

static const struct test_case cases[] = {
    CASE(pending_transfers_fail),
    CASE(later_transfers_fail),
    CASE(last_words_arrive),
    CASE(a_torn_message_fails),
    CASE(a_death_in_the_midst_of_long_messages),
    CASE(cells_come_back),
    CASE(wildcards_wait_for_acknowledgement),
    CASE(waitall_leaves_the_rest_pending),
    CASE(testall_never_waits),
    CASE(collectives_fail_everywhere),
    CASE(other_communicators_work),
    CASE(constructors_fail),
    CASE(a_death_in_one_group_fails_the_other),
    CASE(a_death_ends_the_wait_at_a_port),
    CASE(revoking_ends_every_collective_request),
    CASE(revoking_ends_every_wait),
    CASE(revoking_frees_the_sender_of_a_probed_message),
    CASE(revoking_ends_a_buffered_send_whose_communicator_is_gone),
    CASE(a_new_communicator_may_be_revoked_at_once),
    CASE(a_session_ends_before_a_send_to_it),
    CASE(revoking_reaches_a_communicator_not_yet_made),
    CASE(agreement_needs_acknowledgement_by_all),
    CASE(an_intercommunicator_agrees_and_shrinks),
    CASE(join_parents),
    CASE(a_second_recovery_is_like_the_first),
    CASE(children_that_die_at_once_fail_the_spawn),
    CASE(agreeing_needs_one_mpirun),
    CASE(an_accumulate_goes_on_after_one_was_torn),
    CASE(outlive_a_client),
    CASE(connect_and_die),
    CASE(a_contested_lock_never_fails_among_the_living),
    CASE(a_lock_breaks_at_its_holders_death),
    CASE(epochs_that_need_the_dead_fail),
    CASE(a_window_that_is_freed_after_a_death_keeps_no_memory),
    CASE(a_window_that_one_rank_has_freed_refuses_the_others),
    CASE(collective_file_calls_fail),
    CASE(revoking_ends_the_making_of_windows_and_files),
    CASE(what_only_some_ranks_have_made_is_revoked),
    CASE(finalize_with_fatal_errors),
    CASE(receive_with_fatal_errors),
    CASE(abort_after_a_death),
    CASE(all_exit),
    CASE(deadlock_after_a_death),
    CASE(shrink_without_revoking),
    CASE(revoke_late),
    CASE(outlive_the_test),
    CASE(outlive_the_test_and_deadlock),
};

static void run_in_world(void (*run)(void), int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    expect_errors();
    victim = argc > 2 ? (int)strtol(argv[2], NULL, 10) : size - 1;
    run();
    WORKS(MPI_Finalize());
}

int main(int argc, char **argv)
{
    program = argv[0];
    current_case = argv[1];
    void (*run)(void) = case_named(current_case, cases, LENGTH(cases))->run;
    if (run == a_session_ends_before_a_send_to_it)
        run();
    else
        run_in_world(run, argc, argv);
    printf("survived\n");
    return 0;
}

/* Random orders of sends and receives, against the standard's rules for matching.
 *
 * ranks: 2 5
 * rpi: all
 * side: usysv tcp */
#include "pattern.h"

enum { ROUNDS = 30, PER_SENDER = 60, TAGS = 4, LONG_INTS = 20000, MOST = 8 * PER_SENDER };

struct message {
    int source, tag, comm, ints, taken;
};

struct receive {
    int source, tag, comm;
};

static MPI_Comm comms[2];

/* Every rank computes the same plan. Message i is the (i % PER_SENDER)th of its sender. */
static int plan_messages(uint64_t *seed, struct message *messages)
{
    static const int lengths[] = {1, 1, 1, 30, 3000, LONG_INTS};
    int count = size * PER_SENDER;
    for (int i = 0; i < count; i++) {
        messages[i] = (struct message){.source = i / PER_SENDER};
        messages[i].tag = (int)random_below(seed, TAGS);
        messages[i].comm = (int)random_below(seed, 2);
        messages[i].ints = lengths[random_below(seed, LENGTH(lengths))];
    }
    return count;
}

static int accepts(const struct receive *receive, const struct message *message)
{
    return receive->comm == message->comm &&
           (receive->source == MPI_ANY_SOURCE || receive->source == message->source) &&
           (receive->tag == MPI_ANY_TAG || receive->tag == message->tag);
}

static struct receive receive_for(uint64_t *seed, const struct message *message)
{
    uint32_t wild = random_below(seed, 4);
    return (struct receive){wild & 1 ? MPI_ANY_SOURCE : message->source,
                            wild & 2 ? MPI_ANY_TAG : message->tag, message->comm};
}

static int *start_sends(const struct message *messages, int first, MPI_Request *requests)
{
    int *data = calloc((size_t)PER_SENDER * LONG_INTS, sizeof *data);
    for (int k = 0; k < PER_SENDER; k++) {
        const struct message *message = &messages[first + k];
        int *mine = data + (size_t)k * LONG_INTS;
        mine[0] = mine[message->ints - 1] = first + k;
        (k % 7 ? MPI_Isend : MPI_Issend)(mine, message->ints, MPI_INT, 0, message->tag,
                                         comms[message->comm], &requests[k]);
    }
    return data;
}

static void check_received(struct message *messages, const int *data, const MPI_Status *status)
{
    struct message *got = &messages[data[0]];
    CHECK(!got->taken && status->MPI_SOURCE == got->source && status->MPI_TAG == got->tag);
    CHECK(count_of(status, MPI_INT) == got->ints && data[got->ints - 1] == data[0]);
    got->taken = 1;
}

static void receive_in_random_order(uint64_t *seed, struct message *messages, int count)
{
    static int data[LONG_INTS];
    for (int left = count; left > 0; left--) {
        int pick = (int)random_below(seed, (uint32_t)count);
        while (messages[pick].taken)
            pick = (pick + 1) % count;
        struct receive receive = receive_for(seed, &messages[pick]);
        MPI_Status status;
        if (left % 3) {
            MPI_Recv(data, LONG_INTS, MPI_INT, receive.source, receive.tag, comms[receive.comm],
                     &status);
        } else {
            MPI_Message message;
            MPI_Mprobe(receive.source, receive.tag, comms[receive.comm], &message, &status);
            MPI_Mrecv(data, LONG_INTS, MPI_INT, &message, &status);
        }
        CHECK(accepts(&receive, &messages[data[0]]));
        check_received(messages, data, &status);
        for (int earlier = data[0] / PER_SENDER * PER_SENDER; earlier < data[0]; earlier++)
            CHECK(messages[earlier].taken || !accepts(&receive, &messages[earlier]));
    }
}

static void a_receive_takes_its_senders_oldest_message(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t seed = (uint64_t)round;
        struct message messages[MOST];
        MPI_Request requests[PER_SENDER];
        int count = plan_messages(&seed, messages);
        int *data = start_sends(messages, rank * PER_SENDER, requests);
        if (rank == 0)
            receive_in_random_order(&seed, messages, count);
        MPI_Waitall(PER_SENDER, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
        free(data);
    }
}

/* Posts random receives and then catch-alls, and works out by the rules which gets what. */
static void post_and_check(uint64_t *seed, struct message *messages, int sender)
{
    enum { POSTED = 3 * PER_SENDER };
    int first = sender * PER_SENDER, winner[POSTED];
    int *data = malloc((size_t)POSTED * LONG_INTS * sizeof *data);
    struct receive receives[POSTED];
    MPI_Request requests[POSTED];
    for (int r = 0; r < POSTED; r++) {
        receives[r] = r < PER_SENDER
                          ? receive_for(seed, &messages[first + random_below(seed, PER_SENDER)])
                          : (struct receive){MPI_ANY_SOURCE, MPI_ANY_TAG, r % 2};
        MPI_Irecv(data + (size_t)r * LONG_INTS, LONG_INTS, MPI_INT, receives[r].source,
                  receives[r].tag, comms[receives[r].comm], &requests[r]);
        winner[r] = -1;
    }
    for (int m = first; m < first + PER_SENDER; m++) {
        int r = 0;
        while (winner[r] >= 0 || !accepts(&receives[r], &messages[m]))
            r++;
        winner[r] = m;
    }
    tell(sender);
    hear(sender);
    for (int r = 0; r < POSTED; r++) {
        MPI_Status status;
        int cancelled;
        MPI_Cancel(&requests[r]);
        MPI_Wait(&requests[r], &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK_EQ(cancelled ? -1 : data[(size_t)r * LONG_INTS], winner[r]);
        if (!cancelled)
            check_received(messages, data + (size_t)r * LONG_INTS, &status);
    }
    free(data);
}

static void a_message_takes_the_oldest_receive(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t seed = 1000 + (uint64_t)round;
        struct message messages[MOST];
        int sender = 1 + round % (size - 1);
        plan_messages(&seed, messages);
        if (rank == 0) {
            post_and_check(&seed, messages, sender);
        } else if (rank == sender) {
            MPI_Request requests[PER_SENDER];
            hear(0);
            int *data = start_sends(messages, rank * PER_SENDER, requests);
            MPI_Waitall(PER_SENDER, requests, MPI_STATUSES_IGNORE);
            tell(0);
            free(data);
        }
    }
}

static void make_communicators(void)
{
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_dup(WORLD, &comms[1]);
}

static void with_communicators(void (*run)(void))
{
    make_communicators();
    run();
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
}

static void unexpected_messages_match_in_order(void)
{
    with_communicators(a_receive_takes_its_senders_oldest_message);
}

static void posted_receives_match_in_order(void)
{
    with_communicators(a_message_takes_the_oldest_receive);
}

/* The queue is long enough to be hashed for wildcards, and grows and shrinks between receives. */
static void wildcards_search_a_long_queue_that_changes(void)
{
    enum { CLUTTER = 100, CLUTTER_TAG = 1, TAG = 2 };
    int value;
    for (int i = 0; i < CLUTTER; i++)
        MPI_Send(&i, 1, MPI_INT, 0, CLUTTER_TAG, MPI_COMM_SELF);
    for (int next = 0, expected = 0; expected < CLUTTER; expected++) {
        for (int i = 0; i < 2; i++, next++)
            MPI_Send(&next, 1, MPI_INT, rank, TAG, WORLD);
        MPI_Recv(&value, 1, MPI_INT, expected & 1 ? MPI_ANY_SOURCE : rank,
                 expected & 2 ? MPI_ANY_TAG : TAG, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(value, expected);
    }
    for (int i = 0; i < CLUTTER; i++) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(value, CLUTTER + i);
        MPI_Recv(&value, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        CHECK_EQ(value, i);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(unexpected_messages_match_in_order),
        CASE(posted_receives_match_in_order),
        CASE(wildcards_search_a_long_queue_that_changes),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

/* Knows nothing of checkpoints, and plays scenarios in turn: unaware SCENARIO[,SCENARIO...] [STEPS]
 *
 * Every step checks what it gets, and rank 0 adds its number to the file "steps". The job ends
 * after STEPS steps, or else once a file "finish" appears. */
#include "check.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LONG_COUNT = 100000, MOST_RANKS = 8, THREADS = 3, PAUSE_US = 300 };

static int64_t out[LONG_COUNT], in[2 * LONG_COUNT];
static int next, previous;

static int64_t item(int64_t step, int source, int index)
{
    return step * 1000003 + (int64_t)index * 31 + source;
}

static int64_t *fill(int64_t *items, int64_t step, int count)
{
    for (int i = 0; i < count; i++)
        items[i] = item(step, rank, i);
    return items;
}

static void verify(const int64_t *items, int64_t step, int count, int stride, int source)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(items[(ptrdiff_t)i * stride], item(step, source, i));
}

static int count_for(int64_t step)
{
    static const int counts[] = {0, 1, 1000, 9000, LONG_COUNT};
    return counts[step % LENGTH(counts)];
}

/* One rank at a time is late, so that the others are found waiting. */
static void dawdle(int64_t step)
{
    if (step % size == rank)
        CHECK(usleep(PAUSE_US) == 0);
}

static void messages(int64_t step)
{
    int count = count_for(step);
    MPI_Datatype gaps;
    MPI_Type_vector(count, 1, 2, MPI_INT64_T, &gaps);
    MPI_Type_commit(&gaps);
    MPI_Request sends[2];
    MPI_Isend(fill(out, step, count), count, MPI_INT64_T, next, 1, WORLD, &sends[0]);
    MPI_Issend(out, count, MPI_INT64_T, next, 2, WORLD, &sends[1]);
    dawdle(step);
    MPI_Recv(in, 1, gaps, MPI_ANY_SOURCE, 2, WORLD, MPI_STATUS_IGNORE);
    verify(in, step, count, 2, previous);
    MPI_Recv(in, count, MPI_INT64_T, previous, 1, WORLD, MPI_STATUS_IGNORE);
    verify(in, step, count, 1, previous);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    MPI_Type_free(&gaps);
}

/* Long messages that are nearly always offered and not received, one of them claimed. */
static void offers(int64_t step)
{
    MPI_Request sends[2];
    MPI_Message claimed;
    fill(out, step, LONG_COUNT);
    for (int tag = 0; tag < 2; tag++)
        MPI_Isend(out, LONG_COUNT, MPI_INT64_T, next, tag, WORLD, &sends[tag]);
    MPI_Mprobe(previous, 1, WORLD, &claimed, MPI_STATUS_IGNORE);
    CHECK(usleep(30 * PAUSE_US) == 0);
    MPI_Mrecv(in, LONG_COUNT, MPI_INT64_T, &claimed, MPI_STATUS_IGNORE);
    verify(in, step, LONG_COUNT, 1, previous);
    MPI_Recv(in + LONG_COUNT, LONG_COUNT, MPI_INT64_T, previous, 0, WORLD, MPI_STATUS_IGNORE);
    verify(in + LONG_COUNT, step, LONG_COUNT, 1, previous);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
}

static MPI_Comm from_group(void)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &group);
    MPI_Comm_create_from_group(group, "unaware", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

/* The order of a sum of such different numbers shows in its last bits. */
static void check_rounding(MPI_Comm comm)
{
    static double first;
    double term = rank % 2 ? 1.0 / (rank + 2) : 1e8 / (rank + 3), sum;
    MPI_Allreduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
    if (first == 0)
        first = sum;
    CHECK(sum == first);
}

static void collectives(int64_t step)
{
    int count = count_for(step), root = (int)(step % size);
    dawdle(step);
    MPI_Comm comm = from_group(), node;
    check_rounding(comm);
    MPI_Request sum;
    MPI_Iallreduce(fill(out, step, count), in, count, MPI_INT64_T, MPI_SUM, WORLD, &sum);
    MPI_Bcast(fill(in + LONG_COUNT, step, count), count, MPI_INT64_T, root, comm);
    verify(in + LONG_COUNT, step, count, 1, root);
    MPI_Wait(&sum, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
        CHECK_EQ(in[i], size * item(step, 0, i) + size * (size - 1) / 2);
    MPI_Allgather(out, count / size, MPI_INT64_T, in, count / size, MPI_INT64_T, WORLD);
    verify(in + (ptrdiff_t)next * (count / size), step, count / size, 1, next);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Barrier(node);
    MPI_Comm_free(&node);
    MPI_Comm_free(&comm);
}

static void windows(int64_t step)
{
    static MPI_Win created = MPI_WIN_NULL, allocated;
    static int64_t *exposed, *counter, turns;
    if (created == MPI_WIN_NULL) {
        MPI_Alloc_mem(sizeof out, MPI_INFO_NULL, (void *)&exposed);
        MPI_Win_create(exposed, sizeof out, sizeof *out, MPI_INFO_NULL, WORLD, &created);
        MPI_Win_allocate(sizeof *counter, 1, MPI_INFO_NULL, WORLD, (void *)&counter, &allocated);
        *counter = 0;
    }
    int count = count_for(step);
    MPI_Win_fence(0, created);
    MPI_Put(fill(out, step, count), count, MPI_INT64_T, next, 0, count, MPI_INT64_T, created);
    int64_t value;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, allocated);
    MPI_Get(&value, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, allocated);
    MPI_Win_flush(0, allocated);
    dawdle(step);
    CHECK_EQ(value / size, turns++);
    value++;
    MPI_Put(&value, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, allocated);
    MPI_Win_unlock(0, allocated);
    MPI_Win_fence(0, created);
    verify(exposed, step, count, 1, previous);
}

/* Each even rank and the next count in each other's memory, and make a second window each time. */
static void shared(int64_t step)
{
    static MPI_Comm pair = MPI_COMM_NULL;
    static MPI_Win lasting;
    static int64_t *own, *other, turns;
    MPI_Aint bytes;
    int unit;
    if (pair == MPI_COMM_NULL) {
        MPI_Comm_split(WORLD, rank / 2, 0, &pair);
        MPI_Win_allocate_shared(sizeof out, 1, MPI_INFO_NULL, pair, (void *)&own, &lasting);
        MPI_Win_shared_query(lasting, !(rank % 2), &bytes, &unit, (void *)&other);
        own[0] = own[LONG_COUNT - 1] = 0;
    }
    MPI_Win brief;
    int64_t *mine, *theirs;
    MPI_Win_allocate_shared(sizeof *mine, 1, MPI_INFO_NULL, pair, (void *)&mine, &brief);
    MPI_Win_shared_query(brief, !(rank % 2), &bytes, &unit, (void *)&theirs);
    *theirs = step;
    other[0]++;
    CHECK(usleep(3 * PAUSE_US) == 0);
    other[LONG_COUNT - 1]--;
    MPI_Win_fence(0, lasting);
    turns++;
    CHECK(own[0] == turns && own[LONG_COUNT - 1] == -turns && *mine == step);
    MPI_Win_free(&brief);
}

static void files(int64_t step)
{
    static MPI_File file = MPI_FILE_NULL;
    static int64_t turns;
    if (file == MPI_FILE_NULL) {
        MPI_File_open(WORLD, "records", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
        MPI_File_set_atomicity(file, 1);
    }
    MPI_Offset bytes;
    MPI_Request reading;
    dawdle(step);
    MPI_File_write_ordered(file, fill(out, step, 1), 1, MPI_INT64_T, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_File_iread_at(file, (turns++ * size + next) * 8, in, 1, MPI_INT64_T, &reading);
    MPI_Wait(&reading, MPI_STATUS_IGNORE);
    verify(in, step, 1, 1, next);
    MPI_File_get_size(file, &bytes);
    CHECK_EQ(bytes, turns * size * 8);
}

static int64_t threads_step;

static void *converse(void *argument)
{
    int tag = *(int *)argument, count = count_for(threads_step + tag);
    int64_t *items = fill(malloc(sizeof out), threads_step, count);
    dawdle(threads_step + tag);
    MPI_Sendrecv_replace(items, count, MPI_INT64_T, next, tag, previous, tag, WORLD,
                         MPI_STATUS_IGNORE);
    verify(items, threads_step, count, 1, previous);
    free(items);
    return NULL;
}

static void threads(int64_t step)
{
    pthread_t started[THREADS];
    int tags[THREADS];
    threads_step = step;
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK(pthread_create(&started[i], NULL, converse, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(started[i], NULL) == 0);
}

/* Rank 0 reads the step's number from its standard input. */
static void input(int64_t step)
{
    char line[512];
    if (rank == 0)
        CHECK(fgets(line, sizeof line, stdin) && strtol(line, NULL, 10) == step);
    CHECK(usleep(PAUSE_US) == 0);
}

/* Rank 1 has a socket, until a file "closed" appears. */
static void with_socket(int64_t step)
{
    static int end = -1;
    if (step == 0 && rank == 1)
        end = socket(AF_INET, SOCK_STREAM, 0);
    if (end >= 0 && access("closed", F_OK) == 0 && close(end) == 0) {
        end = -1;
        puts("closed");
    }
    messages(step);
}

/* The ranks take turns to write the step to descriptor 3. */
static void third(int64_t step)
{
    if (step % size == rank)
        CHECK(dprintf(3, "%lld\n", (long long)step) > 0);
    CHECK(usleep(10 * PAUSE_US) == 0);
}

static void with_port(int64_t step)
{
    char port[MPI_MAX_PORT_NAME];
    if (step == 0 && rank == 1)
        MPI_Open_port(MPI_INFO_NULL, port);
    messages(step);
}

static void sleeping(int64_t step)
{
    (void)step;
    CHECK(usleep(10 * PAUSE_US) == 0);
}

/* The first rank does the whole job, while the others wait in MPI_Finalize. */
static void alone(int64_t step)
{
    sleeping(step);
}

static const struct scenario {
    const char *name;
    void (*play)(int64_t step);
} scenarios[] = {
    {"messages", messages}, {"offers", offers},     {"collectives", collectives},
    {"windows", windows},   {"shared", shared},     {"files", files},
    {"threads", threads},   {"input", input},       {"socket", with_socket},
    {"port", with_port},    {"sleeping", sleeping}, {"alone", alone},
    {"third", third},
};

static void play(const char *names, int64_t steps)
{
    MPI_Comm players = strcmp(names, "alone") == 0 ? MPI_COMM_SELF : WORLD;
    FILE *log = rank == 0 ? fopen("steps", "w") : NULL;
    double time = MPI_Wtime();
    for (int64_t step = 0, ends = players != WORLD && rank > 0; !ends; step++) {
        for (int i = 0; i < LENGTH(scenarios); i++) {
            current_case = scenarios[i].name;
            if (strstr(names, current_case))
                scenarios[i].play(step);
        }
        CHECK(MPI_Wtime() >= time || getenv("ANY_CLOCK"));
        time = MPI_Wtime();
        ends = rank == 0 && (step + 1 == steps || access("finish", F_OK) == 0);
        MPI_Allreduce(MPI_IN_PLACE, &ends, 1, MPI_INT64_T, MPI_MAX, players);
        if (log)
            CHECK(fprintf(log, "%lld\n", (long long)step) > 0 && fflush(log) == 0);
        if (log && getenv("REOPENED")) {
            FILE *again = fopen(getenv("REOPENED"), "a");
            CHECK(fprintf(again, "%lld\n", (long long)step) > 0 && fclose(again) == 0);
        }
        if (log && step == 0)
            puts("running");
    }
    if (log)
        CHECK(fclose(log) == 0);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(argc > 1 && size <= MOST_RANKS);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    /* It holds its thread's id, which a restart changes. */
    pthread_mutex_t held = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    CHECK(pthread_mutex_lock(&held) == 0);
    play(argv[1], argc > 2 ? strtoll(argv[2], NULL, 10) : -1);
    CHECK(pthread_mutex_unlock(&held) == 0);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}

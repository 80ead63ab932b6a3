/* Steps whose outcome is a race, and of which only the sum is known: members compete for a counter
 * or a file pointer, and threads for messages. */
#include "tests/random/data.h"

#include <pthread.h>
#include <stdatomic.h>

/* Each of these adds one to the counter, and returns what it was. */

static long draw_under_lock(MPI_Win win, int owner)
{
    long ticket, next;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, win);
    MPI_Get(&ticket, 1, MPI_LONG, owner, 0, 1, MPI_LONG, win);
    MPI_Win_flush(owner, win);
    next = ticket + 1;
    MPI_Put(&next, 1, MPI_LONG, owner, 0, 1, MPI_LONG, win);
    MPI_Win_unlock(owner, win);
    return ticket;
}

static long draw_by_adding(MPI_Win win, int owner)
{
    long ticket, one = 1;
    MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, win);
    MPI_Fetch_and_op(&one, &ticket, MPI_LONG, owner, 0, MPI_SUM, win);
    MPI_Win_unlock(owner, win);
    return ticket;
}

static long draw_by_swapping(MPI_Win win, int owner)
{
    long ticket = 0, guess;
    MPI_Win_lock_all(0, win);
    do {
        guess = ticket;
        long next = guess + 1;
        MPI_Compare_and_swap(&next, &guess, &ticket, MPI_LONG, owner, 0, win);
        MPI_Win_flush(owner, win);
    } while (ticket != guess);
    MPI_Win_unlock_all(win);
    return ticket;
}

/* Each member has drawn some of the numbers below `count`. Each must have been drawn once. */
static void check_tickets(struct step *s, int *drawn, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, drawn, count, MPI_INT, MPI_SUM, s->comm);
    for (int ticket = 0; ticket < count; ticket++)
        CHECK_EQ(s, drawn[ticket], 1);
}

void step_counter(struct step *s)
{
    int owner = below(&s->all, s->members), draws = 1 + below(&s->all, 20);
    bool is_allocated = one_in(&s->all, 2), swaps = one_in(&s->all, 2);
    describe(s, "%d draws each, %s, by locks and %s", draws, is_allocated ? "allocated" : "created",
             swaps ? "swaps" : "sums");
    long own = 0, *counter = &own;
    MPI_Win win;
    if (is_allocated)
        MPI_Win_allocate(sizeof own, 1, MPI_INFO_NULL, s->comm, &counter, &win);
    else
        MPI_Win_create(counter, sizeof own, 1, MPI_INFO_NULL, s->comm, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, s->me, 0, win);
    *counter = 0;
    MPI_Win_unlock(s->me, win);
    MPI_Barrier(s->comm);
    int count = draws * s->members, *drawn = scratch(s, count, sizeof *drawn);
    for (int i = 0; i < draws; i++) {
        long ticket = one_in(&s->own, 3) ? draw_under_lock(win, owner)
                      : swaps            ? draw_by_swapping(win, owner)
                                         : draw_by_adding(win, owner);
        CHECK(s, ticket >= 0 && ticket < count);
        drawn[ticket]++;
    }
    meanwhile(s);
    MPI_Win_free(&win);
    check_tickets(s, drawn, count);
}

/* Members append records through the shared pointer, and then take them back through it. */
void step_journal(struct step *s)
{
    int length = 1 + below(&s->all, 300), records = 1 + below(&s->all, 6);
    describe(s, "%d records of %d words each", records, length);
    char name[MAX_NAME];
    name_uniquely(s, name);
    MPI_File file;
    MPI_File_open(s->comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    int *words = scratch(s, records * length, sizeof *words);
    for (int i = 0; i < records * length; i++)
        words[i] = s->me * records * length + i;
    for (int *record = words; record < words + records * length; record += length)
        one_in(&s->own, 2) ? MPI_File_write_shared(file, record, length, MPI_INT, MPI_STATUS_IGNORE)
                           : MPI_File_iwrite_shared(file, record, length, MPI_INT, new_request(s));
    meanwhile(s);
    complete(s);
    forget_requests(s);
    MPI_File_sync(file);
    MPI_Barrier(s->comm);
    MPI_File_sync(file);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    for (int *record = words; record < words + records * length; record += length)
        one_in(&s->own, 2) ? MPI_File_read_shared(file, record, length, MPI_INT, MPI_STATUS_IGNORE)
                           : MPI_File_iread_shared(file, record, length, MPI_INT, new_request(s));
    complete(s);
    MPI_File_close(&file);

    int count = records * s->members, *drawn = scratch(s, count, sizeof *drawn);
    for (int i = 0; i < records * length; i++) {
        int ticket = words[i] / length;
        CHECK(s, ticket >= 0 && ticket < count);
        CHECK_EQ(s, words[i], words[i - i % length] / length * length + i % length);
        drawn[ticket] += i % length == 0;
    }
    check_tickets(s, drawn, count);
}

/* Message `i` has `length - i % length` times the word `i`. */
struct workers {
    struct step *s;
    int to, from, count, length;
    atomic_int sent, *arrivals;
};

static void *work(void *argument)
{
    struct workers *w = argument;
    struct step *s = w->s;
    int *data = calloc(2 * w->length, sizeof *data), *room = data + w->length;
    for (int i, length; (i = w->sent++) < w->count;) {
        for (int k = 0; k < w->length; k++)
            data[k] = i;
        MPI_Request request;
        MPI_Message message;
        MPI_Status status;
        MPI_Isend(data, w->length - i % w->length, MPI_INT, w->to, s->tag, s->comm, &request);
        int source = i % 3 ? w->from : MPI_ANY_SOURCE;
        if (i % 2) {
            MPI_Mprobe(source, s->tag, s->comm, &message, &status);
            MPI_Mrecv(room, w->length, MPI_INT, &message, &status);
        } else {
            MPI_Recv(room, w->length, MPI_INT, source, s->tag, s->comm, &status);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Get_count(&status, MPI_INT, &length);
        CHECK(s, room[0] >= 0 && room[0] < w->count && room[length - 1] == room[0]);
        CHECK_EQ(s, length, w->length - room[0] % w->length);
        w->arrivals[room[0]]++;
    }
    free(data);
    return NULL;
}

/* Threads send and receive with one tag on one communicator. */
void step_workers(struct step *s)
{
    struct workers w = {.s = s, .length = 1 + pick_length(s, sizeof(int), 4)};
    w.count = 1 + below(&s->all, w.length < 3000 ? 200 : 12);
    w.arrivals = scratch(s, w.count, sizeof *w.arrivals);
    describe(s, "%d messages of up to %d words", w.count, w.length);
    pick_partners(s, &w.to, &w.from);
    pthread_t threads[3];
    int count = 1 + below(&s->own, LENGTH(threads));
    for (int i = 0; i < count; i++)
        CHECK_EQ(s, pthread_create(&threads[i], NULL, work, &w), 0);
    meanwhile(s);
    work(&w);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < w.count; i++)
        CHECK_EQ(s, w.arrivals[i], 1);
}

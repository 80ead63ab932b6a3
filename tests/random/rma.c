/* One-sided steps, with each flavour of window and each way to synchronise.
 *
 * A window is a row of slices, each with a datatype. In an epoch, each slice of each target has
 * one use, so that no accesses conflict. Every member keeps a model of all members' slices. */
#include "tests/random/data.h"

#define MAX_SLICES 3
#define MAX_LENGTH 600000 /* Of a slice. Each member has a model of all. */

enum flavour { CREATED, ALLOCATED, SHARED, DYNAMIC };
enum sync { FENCE, POST_START, LOCK_ALL, LOCK };
enum use { PUT, GET, ACCUMULATE, IN_ORDER, GET_ACCUMULATE, COUNT, SWAP, UNUSED };

struct slice {
    const struct layout *layout;
    int length, count;
    long start;       /* In elements, from the start of the window to its datatype's origin. */
    uint64_t *values; /* Of all members, one after another. */
};

struct window {
    MPI_Win win;
    const struct base *base;
    enum flavour flavour;
    enum sync sync;
    int slice_count, unit, next_key;
    struct slice slices[MAX_SLICES];
    long length;
    char *memory;
    MPI_Aint addresses[MAX_MEMBERS]; /* 0 unless it is dynamic. */
};

static void plan_slices(struct step *s, struct window *w)
{
    w->slice_count = 1 + below(&s->all, MAX_SLICES);
    for (int i = 0; i < w->slice_count; i++) {
        struct slice *slice = &w->slices[i];
        slice->length =
            1 + (i ? below(&s->all, 300) : pick_length(s, w->base->size, 1) % MAX_LENGTH);
        slice->layout = pick_divisor(s, &s->all, w->base, slice->length, ASCENDING);
        slice->count = slice->length / slice->layout->length;
        slice->start = w->length;
        slice->values = scratch(s, (size_t)s->members * slice->length, sizeof(uint64_t));
        w->length += slice->layout->lower + slice->count * slice->layout->extent;
    }
}

static bool is_on_one_node(struct step *s)
{
    MPI_Comm node;
    int size;
    MPI_Comm_split_type(s->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    return size == s->members;
}

static void open_window(struct step *s, struct window *w, bool from_mpi)
{
    MPI_Aint bytes = w->length * w->base->size, address;
    if (w->flavour == SHARED && is_on_one_node(s)) {
        MPI_Win_allocate_shared(bytes, w->unit, MPI_INFO_NULL, s->comm, &w->memory, &w->win);
    } else if (w->flavour == SHARED || w->flavour == ALLOCATED) {
        MPI_Win_allocate(bytes, w->unit, MPI_INFO_NULL, s->comm, &w->memory, &w->win);
    } else {
        if (from_mpi)
            MPI_Alloc_mem(bytes, MPI_INFO_NULL, &w->memory);
        else
            w->memory = scratch(s, bytes, 1);
        if (w->flavour == CREATED)
            MPI_Win_create(w->memory, bytes, w->unit, MPI_INFO_NULL, s->comm, &w->win);
        else
            MPI_Win_create_dynamic(MPI_INFO_NULL, s->comm, &w->win);
    }
    if (w->flavour == DYNAMIC) {
        MPI_Win_attach(w->win, w->memory, bytes);
        MPI_Get_address(w->memory, &address);
        MPI_Allgather(&address, 1, MPI_AINT, w->addresses, 1, MPI_AINT, s->comm);
    }
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, s->me, 0, w->win);
    memset(w->memory, 0, bytes);
    MPI_Win_unlock(s->me, w->win);
    MPI_Barrier(s->comm);
}

static void check_window(struct step *s, const struct window *w)
{
    int size = w->base->size;
    char *expected = calloc(w->length, size);
    for (const struct slice *slice = w->slices; slice < w->slices + w->slice_count; slice++)
        for (long i = 0; i < slice->length; i++)
            store(w->base, expected + (slice->start + offset_of(slice->layout, i)) * size,
                  slice->values[(long)s->me * slice->length + i]);
    for (long i = 0; i < w->length; i++)
        if (memcmp(w->memory + i * size, expected + i * size, size) != 0)
            fail(s, "element %ld of the window's %ld is %llu, not %llu", i, w->length,
                 (unsigned long long)load(w->base, w->memory + i * size),
                 (unsigned long long)load(w->base, expected + i * size));
    free(expected);
}

/* One member's access to a slice of a target. */
struct access {
    struct window *window;
    const struct slice *slice;
    int origin, target;
    MPI_Aint displacement;
    uint64_t *values;
};
#define TARGET(a) (a)->target, (a)->displacement, (a)->slice->count, (a)->slice->layout->type

static bool wants_request(struct step *s, const struct window *w)
{
    return w->sync >= LOCK_ALL && s->request_count < MAX_REQUESTS && one_in(&s->own, 3);
}

static struct buffer *room_for_slice(struct step *s, const struct access *a)
{
    struct buffer *room = pick_buffer(s, a->window->base, a->slice->length);
    for (long i = 0; i < a->slice->length; i++)
        receives_value(room, i, a->values[i]);
    return room;
}

static void get(struct step *s, const struct access *a)
{
    if (a->origin != s->me)
        return;
    struct buffer *room = room_for_slice(s, a);
    if (wants_request(s, a->window))
        EITHER(s, MPI_Rget, ARGUMENTS(room), TARGET(a), a->window->win, new_request(s));
    else
        EITHER(s, MPI_Get, ARGUMENTS(room), TARGET(a), a->window->win);
}

static void update(struct step *s, const struct access *a, enum use use, enum op op)
{
    struct window *w = a->window;
    struct data named = {.key = w->next_key++};
    if (a->origin == s->me) {
        struct buffer *data = buffer_holding(s, w->base, a->slice->length, named);
        struct buffer *room = use == GET_ACCUMULATE ? room_for_slice(s, a) : NULL;
        MPI_Request *request = wants_request(s, w) ? new_request(s) : NULL;
        if (use == PUT && request)
            MPI_Rput(ARGUMENTS(data), TARGET(a), w->win, request);
        else if (use == PUT)
            EITHER(s, MPI_Put, ARGUMENTS(data), TARGET(a), w->win);
        else if (room && request)
            MPI_Rget_accumulate(ARGUMENTS(data), ARGUMENTS(room), TARGET(a), handle_of(op), w->win,
                                request);
        else if (room)
            MPI_Get_accumulate(ARGUMENTS(data), ARGUMENTS(room), TARGET(a), handle_of(op), w->win);
        else if (request)
            MPI_Raccumulate(ARGUMENTS(data), TARGET(a), handle_of(op), w->win, request);
        else
            EITHER(s, MPI_Accumulate, ARGUMENTS(data), TARGET(a), handle_of(op), w->win);
    }
    for (long i = 0; i < a->slice->length; i++)
        a->values[i] = combine(w->base, op, a->values[i], value_of(s, w->base, named, i));
}

/* These two work on the slice's first element. */

static MPI_Aint first_element(const struct access *a)
{
    return a->displacement + a->slice->layout->offsets[0] * a->window->base->size / a->window->unit;
}

static void count_up(struct step *s, const struct access *a)
{
    const struct base *base = a->window->base;
    struct data named = {.key = a->window->next_key++};
    if (a->origin == s->me) {
        struct buffer *words = buffer_of(s, pick_layout(s, &s->own, base, 1, PLAIN), 2);
        holds(s, words, 0, 1, named);
        receives_anything(s, words, 1, 1);
        MPI_Fetch_and_op(words->at, words->at + base->size, base->type, a->target, first_element(a),
                         MPI_SUM, a->window->win);
    }
    a->values[0] = combine(base, SUM, a->values[0], value_of(s, base, named, 0));
}

static void swap(struct step *s, const struct access *a)
{
    const struct base *base = a->window->base;
    struct data named = {.key = a->window->next_key++};
    uint64_t guess = a->values[0] ^ one_in(&s->all, 3);
    if (a->origin == s->me) {
        struct buffer *words = buffer_of(s, pick_layout(s, &s->own, base, 1, PLAIN), 3);
        holds(s, words, 0, 1, named);
        store(base, words->at + base->size, guess);
        receives_value(words, 1, guess);
        receives_value(words, 2, a->values[0]);
        MPI_Compare_and_swap(words->at, words->at + base->size, words->at + 2 * base->size,
                             base->type, a->target, first_element(a), a->window->win);
    }
    if (guess == a->values[0])
        a->values[0] = value_of(s, base, named, 0);
}

static void use_slice(struct step *s, struct window *w, const struct slice *slice, int target)
{
    struct access a = {w,
                       slice,
                       below(&s->all, s->members),
                       target,
                       w->addresses[target] + slice->start * w->base->size / w->unit,
                       slice->values + (long)target * slice->length};
    enum use use = below(&s->all, UNUSED + (slice->length > 5000 ? s->members : 1));
    enum op op = pick_op(&s->all, w->base);
    int repeats = 1 + below(&s->all, slice->length > 5000 ? 2 : 5);
    if (use == PUT)
        update(s, &a, PUT, REPLACE);
    if (use == SWAP && w->base->family != FLOATING)
        swap(s, &a);
    for (int i = 0; i < repeats; i++) {
        if (use == GET)
            get(s, &a);
        else if (use == COUNT)
            count_up(s, &a);
        else if (use == ACCUMULATE || use == GET_ACCUMULATE)
            update(s, &a, use, op);
        else if (use == IN_ORDER)
            update(s, &a, use, REPLACE);
        if (use != IN_ORDER && use != GET_ACCUMULATE)
            a.origin = below(&s->all, s->members);
    }
}

static void access_targets(struct step *s, struct window *w)
{
    int order[MAX_MEMBERS];
    shuffle(&s->all, order, s->members);
    for (int k = 0; k < s->members; k++) {
        if (w->sync == LOCK)
            MPI_Win_lock(one_in(&s->own, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, order[k], 0,
                         w->win);
        for (int i = 0; i < w->slice_count; i++)
            use_slice(s, w, &w->slices[i], order[k]);
        if (w->sync >= LOCK_ALL && one_in(&s->own, 3))
            (one_in(&s->own, 2) ? MPI_Win_flush : MPI_Win_flush_local)(order[k], w->win);
        if (w->sync == LOCK)
            MPI_Win_unlock(order[k], w->win);
    }
}

/* Epochs of active targets follow each other with nothing between them. */
static void run_epochs(struct step *s, struct window *w, MPI_Group group)
{
    bool stays_locked = w->sync == LOCK_ALL && one_in(&s->all, 2);
    if (w->sync == FENCE)
        MPI_Win_fence(one_in(&s->all, 2) ? MPI_MODE_NOPRECEDE : 0, w->win);
    for (int epoch = 0, last = below(&s->all, 3); epoch <= last; epoch++) {
        if (w->sync == POST_START) {
            MPI_Win_post(group, 0, w->win);
            MPI_Win_start(group, 0, w->win);
        } else if (w->sync == LOCK_ALL && (epoch == 0 || !stays_locked)) {
            MPI_Win_lock_all(one_in(&s->own, 3) ? MPI_MODE_NOCHECK : 0, w->win);
        }
        access_targets(s, w);
        if (epoch == 0)
            meanwhile(s);
        complete(s);
        if (w->sync == FENCE) {
            MPI_Win_fence(epoch == last ? MPI_MODE_NOSUCCEED : 0, w->win);
        } else if (w->sync == POST_START) {
            MPI_Win_complete(w->win);
            int polls = one_in(&s->own, 3), flag = 0;
            while (polls && polls_on(flag))
                MPI_Win_test(w->win, &flag);
            if (!polls)
                MPI_Win_wait(w->win);
        } else if (w->sync == LOCK_ALL) {
            (stays_locked && epoch < last ? MPI_Win_flush_all : MPI_Win_unlock_all)(w->win);
        }
        forget_requests(s);
        check_buffers(s);
        free_buffers(s);
        if (w->sync >= LOCK_ALL)
            MPI_Barrier(s->comm);
    }
}

void step_window(struct step *s)
{
    struct window w = {.base = pick_base(&s->all, FLOATING)};
    w.flavour = below(&s->all, 4);
    w.unit = one_in(&s->all, 2) || w.flavour == DYNAMIC ? 1 : w.base->size;
    bool from_mpi = one_in(&s->own, 2) && (w.flavour == CREATED || w.flavour == DYNAMIC);
    plan_slices(s, &w);
    MPI_Group group;
    MPI_Comm_group(s->comm, &group);
    for (int phase = 0, last = below(&s->all, 2); phase <= last; phase++) {
        w.sync = below(&s->all, 4);
        describe(s, "%s, the first slice of %d %s, %s",
                 (const char *[]){"created", "allocated", "shared", "dynamic"}[w.flavour],
                 w.slices[0].length, w.base->name,
                 (const char *[]){"fences", "post and start", "lock_all", "locks"}[w.sync]);
        if (phase == 0)
            open_window(s, &w, from_mpi);
        run_epochs(s, &w, group);
        if (w.sync < LOCK_ALL) { /* The data must be there with no more ado. */
            check_window(s, &w);
        } else {
            MPI_Win_lock(MPI_LOCK_SHARED, s->me, 0, w.win);
            check_window(s, &w);
            MPI_Win_unlock(s->me, w.win);
        }
        if (phase < last)
            MPI_Barrier(s->comm);
    }
    MPI_Group_free(&group);
    if (w.flavour == DYNAMIC)
        MPI_Win_detach(w.win, w.memory);
    MPI_Win_free(&w.win);
    if (from_mpi)
        MPI_Free_mem(w.memory);
}

/* Put, get and accumulate in every form, against a model that moves one number at a time.
 * ranks: 1 3
 * rpi: usysv tcp */
#include "layouts.h"

#include <complex.h>

enum { BYTES = 8192, MAX_ROWS = 27 };
enum action { PUT, GET, ACC };
enum form { CONTIGUOUS, STRIDED, VECTOR };
enum mode { BLOCKING, WAIT, TEST, WAIT_PROC, WAIT_ALL, MODES };

static const int widths[] = {sizeof(int),    sizeof(long),      sizeof(float),
                             sizeof(double), 2 * sizeof(float), 2 * sizeof(double)};

static double complex load(int type, const void *at)
{
    switch (type) {
    case ARMCI_ACC_INT:
        return *(const int *)at;
    case ARMCI_ACC_LNG:
        return *(const long *)at;
    case ARMCI_ACC_FLT:
        return *(const float *)at;
    case ARMCI_ACC_DBL:
        return *(const double *)at;
    case ARMCI_ACC_CPL:
        return *(const float complex *)at;
    default:
        return *(const double complex *)at;
    }
}

static void store(int type, void *at, double complex value)
{
    switch (type) {
    case ARMCI_ACC_INT:
        *(int *)at = (int)value;
        break;
    case ARMCI_ACC_LNG:
        *(long *)at = (long)value;
        break;
    case ARMCI_ACC_FLT:
        *(float *)at = (float)value;
        break;
    case ARMCI_ACC_DBL:
        *(double *)at = (double)value;
        break;
    case ARMCI_ACC_CPL:
        *(float complex *)at = (float complex)value;
        break;
    default:
        *(double complex *)at = value;
    }
}

struct side {
    char *start;
    int strides[3];
    void *rows[MAX_ROWS];
};

struct trial {
    enum action action;
    enum form form;
    int type, levels, counts[4], rows;
    _Alignas(16) char scale[16];
    struct side from, to;
};

/* Some levels have gaps, some have none, and some run backwards. */
static void place(struct side *side, char *memory, const struct trial *trial, uint64_t *seed)
{
    int width = widths[trial->type], extent = trial->counts[0];
    side->start = memory + width * random_below(seed, 4);
    for (int level = 0; level < trial->levels; level++) {
        int stride = extent + width * random_below(seed, 2), repeats = trial->counts[level + 1];
        extent = stride * repeats;
        side->strides[level] = random_below(seed, 4) ? stride : -stride;
        if (side->strides[level] < 0)
            side->start += stride * (repeats - 1);
    }
    for (int row = 0; row < trial->rows; row++) {
        char *at = side->start;
        for (int level = 0, rest = row; level < trial->levels; rest /= trial->counts[++level])
            at += rest % trial->counts[level + 1] * side->strides[level];
        side->rows[row] = at;
    }
}

/* Calls ARMCI_Put, ARMCI_NbPutS and so on. */
#define CALL(Form, ...)                                                                 \
    (mode == BLOCKING                                                                   \
         ? (t->action == PUT   ? ARMCI_Put##Form(__VA_ARGS__, next)                     \
            : t->action == GET ? ARMCI_Get##Form(__VA_ARGS__, next)                     \
                               : ARMCI_Acc##Form(t->type, t->scale, __VA_ARGS__, next)) \
         : (t->action == PUT   ? ARMCI_NbPut##Form(__VA_ARGS__, next, handle)           \
            : t->action == GET ? ARMCI_NbGet##Form(__VA_ARGS__, next, handle)           \
                               : ARMCI_NbAcc##Form(t->type, t->scale, __VA_ARGS__, next, handle)))

static void perform(struct trial *t, enum mode mode)
{
    armci_hdl_t own, *handle = mode == WAIT || mode == TEST ? &own : NULL;
    ARMCI_INIT_HANDLE(&own);
    int half = t->rows / 2;
    armci_giov_t vectors[] = {
        {t->from.rows, t->to.rows, t->counts[0], half},
        {t->from.rows + half, t->to.rows + half, t->counts[0], t->rows - half}};
    if (t->form == CONTIGUOUS)
        CHECK_EQ(CALL(, t->from.start, t->to.start, t->counts[0]), 0);
    else if (t->form == STRIDED)
        CHECK_EQ(CALL(S, t->from.start, t->from.strides, t->to.start, t->to.strides, t->counts,
                      t->levels),
                 0);
    else
        CHECK_EQ(CALL(V, vectors, 2), 0);

    if (mode == WAIT)
        CHECK_EQ(ARMCI_Wait(handle), 0);
    else if (mode == WAIT_PROC)
        CHECK_EQ(ARMCI_WaitProc(next), 0);
    else if (mode == WAIT_ALL)
        CHECK_EQ(ARMCI_WaitAll(), 0);
    while (mode == TEST && ARMCI_Test(handle) != 0)
        ARMCIX_Progress();
}

/* No fence separates the steps, so this also shows that a process sees its own writes. */
static void run_trial(struct trial *t, enum mode mode, char *remote, uint64_t *seed)
{
    static _Alignas(16) char local[BYTES], before[BYTES], expected[BYTES], seen[BYTES];
    int width = widths[t->type];
    for (int at = 0; at < BYTES; at += width) {
        store(t->type, local + at, random_below(seed, 99) + random_below(seed, 99) * I);
        store(t->type, before + at, random_below(seed, 99) + random_below(seed, 99) * I);
    }
    store(t->type, t->scale, random_below(seed, 2) ? 1 : -3 + 2 * I);
    t->levels = t->form == CONTIGUOUS ? 0 : random_below(seed, 4);
    t->counts[0] = width * (1 + random_below(seed, 4));
    t->rows = 1;
    for (int level = 1; level <= t->levels; level++)
        t->rows *= t->counts[level] = 1 + random_below(seed, 3);
    char *from = t->action == GET ? remote : local, *to = t->action == GET ? local : remote;
    place(&t->from, from, t, seed);
    place(&t->to, to, t, seed);

    memcpy(expected, t->action == GET ? local : before, BYTES);
    for (int row = 0; row < t->rows; row++) {
        char *source = (t->action == GET ? before : local) + ((char *)t->from.rows[row] - from);
        char *result = expected + ((char *)t->to.rows[row] - to);
        for (int at = 0; at < t->counts[0]; at += width) {
            double complex value = load(t->type, source + at);
            if (t->action == ACC)
                value = load(t->type, result + at) + load(t->type, t->scale) * value;
            store(t->type, result + at, value);
        }
    }

    ARMCI_Put(before, remote, BYTES, next);
    perform(t, mode);
    if (t->action == GET) {
        memcpy(seen, local, BYTES);
    } else {
        memset(local, 0xff, BYTES); /* The buffer is ours again. */
        ARMCI_Get(remote, seen, BYTES, next);
    }
    for (int at = 0; at < BYTES; at += width)
        CHECK(load(t->type, seen + at) == load(t->type, expected + at));
}

static void every_form_moves_the_right_numbers(void)
{
    char *memory[MAX_RANKS];
    allocate(memory, BYTES);
    uint64_t seed = rank + 1;
    struct trial t;
    for (t.action = PUT; t.action <= ACC; t.action++)
        for (t.form = CONTIGUOUS; t.form <= VECTOR; t.form++)
            for (enum mode mode = BLOCKING; mode < MODES; mode++)
                for (t.type = 0; t.type < LENGTH(widths); t.type += t.action == ACC ? 1 : 3)
                    run_trial(&t, mode, memory[next], &seed);
    ARMCI_Free(memory[rank]);
}

static void large_accumulates_from_all_add_up(void)
{
    enum { COUNT = 100000 };
    double *memory[MAX_RANKS], *ones = ARMCI_Malloc_local(COUNT * sizeof *ones), two = 2;
    allocate(memory, COUNT * sizeof *ones);
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;
    int strides[] = {800}, counts[] = {400, COUNT / 100};
    ARMCI_Acc(ARMCI_ACC_DBL, &two, ones, memory[0], COUNT * sizeof *ones, 0);
    ARMCI_AccS(ARMCI_ACC_DBL, ones, ones, strides, memory[0], strides, counts, 1, 0);
    ARMCI_Barrier();
    ARMCI_Get(memory[0], ones, COUNT * sizeof *ones, 0);
    for (int i = 0; i < COUNT; i++)
        CHECK(ones[i] == size * (i % 100 < 50 ? 3 : 2));
    CHECK_EQ(ARMCI_Free_local(ones), 0);
    ARMCI_Free(memory[rank]);
}

static void an_accumulate_may_overlap_its_source(void)
{
    int *memory[MAX_RANKS], one = 1;
    allocate(memory, 100 * sizeof one);
    int *own = memory[rank];
    for (int i = 0; i < 100; i++)
        own[i] = 1;
    ARMCI_Acc(ARMCI_ACC_INT, &one, own, own + 1, 99 * sizeof one, rank);
    for (int i = 1; i < 100; i++)
        CHECK_EQ(own[i], 2);
    ARMCI_Free(own);
}

static void one_handle_gathers_many_transfers(void)
{
    enum { COUNT = 1000 };
    int *memory[MAX_RANKS], values[COUNT], three = 3;
    allocate(memory, sizeof values);
    armci_hdl_t handle;
    ARMCI_INIT_HANDLE(&handle);
    ARMCI_SET_AGGREGATE_HANDLE(&handle);
    for (int i = 0; i < COUNT; i++) {
        values[i] = i;
        ARMCI_NbAcc(ARMCI_ACC_INT, &three, &values[i], memory[next] + i, sizeof(int), next,
                    &handle);
    }
    armci_hdl_t copy = handle;
    ARMCI_Wait(&copy);
    for (int i = 0; i < COUNT; i++)
        ARMCI_NbGet(memory[next] + i, &values[i], sizeof(int), next, &handle);
    ARMCI_UNSET_AGGREGATE_HANDLE(&handle);
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(values[i], 3 * i);
    CHECK_EQ(ARMCI_Test(&handle), 0);
    ARMCI_Free(memory[rank]);
}

#define CHECK_VALUES(Name, at, value)                      \
    do {                                                   \
        ARMCI_PutValue##Name(value, at, next);             \
        CHECK(ARMCI_GetValue##Name(at, next) == (value));  \
        ARMCI_NbPutValue##Name(-(value), at, next, NULL);  \
        ARMCI_WaitAll();                                   \
        CHECK(ARMCI_GetValue##Name(at, next) == -(value)); \
    } while (0)

static void single_values_keep_their_type(void)
{
    void *memory[MAX_RANKS];
    allocate(memory, 8);
    CHECK_VALUES(Int, memory[next], 70000);
    CHECK_VALUES(Long, memory[next], 1L << 40);
    CHECK_VALUES(Float, memory[next], 0.1F);
    CHECK_VALUES(Double, memory[next], 0.1);
    ARMCI_Free(memory[rank]);
}

static void a_flag_follows_its_data(void)
{
    enum { COUNT = 20000 };
    static int values[COUNT];
    int *data[MAX_RANKS], *flags[MAX_RANKS], strides[] = {8}, counts[] = {8, COUNT / 2};
    allocate(data, sizeof values);
    allocate(flags, sizeof(int));
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = round + i;
        if (round == 1)
            ARMCI_Put_flag(values, data[next], sizeof values, flags[next], round, next);
        else
            ARMCI_PutS_flag(values, strides, data[next], strides, counts, 1, flags[next], round,
                            next);
        while (peek(flags[rank]) != round)
            ARMCIX_Progress();
        ARMCIX_Progress(); /* ThreadSanitizer sees the order in its lock, and not in a fence. */
        CHECK_EQ(ARMCI_GetValueInt(flags[rank], rank), round);
        ARMCI_Access_begin(data[rank]);
        CHECK(memcmp(data[rank], values, sizeof values) == 0);
        ARMCI_Access_end(data[rank]);
        armci_msg_barrier();
    }
    ARMCI_Free(flags[rank]);
    ARMCI_Free(data[rank]);
}

static void a_fence_makes_writes_visible(void)
{
    int *memory[MAX_RANKS];
    allocate(memory, 2 * sizeof(int));
    ARMCI_PutValueInt(rank + 1, memory[next], next);
    ARMCI_Fence(next);
    MPI_Barrier(WORLD);
    CHECK_EQ(memory[rank][0], previous + 1);
    ARMCI_NbPut(&size, memory[next] + 1, sizeof size, next, NULL);
    ARMCI_AllFence();
    MPI_Barrier(WORLD);
    CHECK_EQ(memory[rank][1], size);
    ARMCI_Free(memory[rank]);
}

static void empty_transfers_need_no_memory(void)
{
    int strides[] = {8}, counts[] = {8, 0};
    CHECK_EQ(ARMCI_Put(NULL, NULL, 0, next), 0);
    CHECK_EQ(ARMCI_GetS(NULL, strides, NULL, strides, counts, 1, next), 0);
    CHECK_EQ(ARMCI_PutV(NULL, 0, next), 0);
}

static void local_copies_pack_and_unpack(void)
{
    char text[] = "ab.cd.ef", packed[7] = "";
    int strides[] = {3}, counts[] = {2, 3};
    armci_write_strided(text, 1, strides, counts, packed);
    CHECK(strcmp(packed, "abcdef") == 0);
    ARMCI_Copy("UVWXY", packed, 5);
    armci_read_strided(text, 1, strides, counts, packed);
    CHECK(strcmp(text, "UV.WX.Yf") == 0);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_form_moves_the_right_numbers),   CASE(large_accumulates_from_all_add_up),
        CASE(an_accumulate_may_overlap_its_source), CASE(one_handle_gathers_many_transfers),
        CASE(single_values_keep_their_type),        CASE(a_flag_follows_its_data),
        CASE(a_fence_makes_writes_visible),         CASE(empty_transfers_need_no_memory),
        CASE(local_copies_pack_and_unpack),
    };
    return run_cases_in_layouts(argc, argv, cases, LENGTH(cases), MPI_THREAD_SINGLE);
}

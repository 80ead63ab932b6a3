/* Compares what MPI does with GPU memory to what it does with the host's, which the rest of the
 * suite checks against the standard.
 *
 * A scenario is a function of a count `n`. It takes its memory from buffer(), and calls MPI. It
 * first runs on host memory, which leaves a transcript: each buffer whole, with its gaps and a
 * guard at each end, at every look() and at the end, and each value given to note(). It then runs
 * on mixes of other memory, and must leave the same transcript.
 *
 * TEST_EFFORT is "all" for every mix at every count, or "sample" for the least. */
#pragma once

#include "tests/gpu/gpu.h"

/* Defines a case that runs the body for each count up to `largest`, and each `variant`. */
#define SCENARIO(name, largest, variants)             \
    static void name##_once(int n);                   \
    static void name(void)                            \
    {                                                 \
        run_scenario(name##_once, largest, variants); \
    }                                                 \
    static void name##_once(int n)

/* Counts of ITEM. They are odd, so that no chunk of a transfer divides them. */
enum { SHORT = 1001, MEDIUM = 40001, LONG = 1300001, LONGEST = 9000001 };
#define ITEM MPI_UNSIGNED
typedef unsigned item;

enum role { SOURCE, SINK, ON_HOST };
enum { EVEN_RANKS = 1, ODD_RANKS = 2, ALL_RANKS = 3 };

static const struct mix {
    enum memory kinds[3]; /* By role. */
    int ranks;            /* The others have only host memory. */
} mixes[] = {
    {{DEVICE, DEVICE}, ALL_RANKS},  {{DEVICE, HOST}, ALL_RANKS},
    {{HOST, DEVICE}, ALL_RANKS},    {{POOLED, POOLED}, ALL_RANKS},
    {{DEVICE, DEVICE}, EVEN_RANKS}, {{VIRTUAL, VIRTUAL}, ALL_RANKS},
    {{DEVICE, MANAGED}, ALL_RANKS}, {{DEVICE, POOLED}, ALL_RANKS},
    {{DEVICE, DEVICE}, ODD_RANKS},  {{POOLED, DEVICE}, ALL_RANKS},
    {{MANAGED, DEVICE}, ALL_RANKS}, {{POOLED, HOST}, ALL_RANKS},
    {{HOST, POOLED}, ALL_RANKS},    {{MANAGED, MANAGED}, ALL_RANKS},
    {{PINNED, DEVICE}, ALL_RANKS},  {{DEVICE, PINNED}, ALL_RANKS},
    {{POOLED, MANAGED}, ALL_RANKS}, {{MANAGED, POOLED}, ALL_RANKS},
    {{MANAGED, HOST}, ALL_RANKS},   {{HOST, MANAGED}, ALL_RANKS},
};

enum { GUARD_BYTES = 68, MOST_BUFFERS = 16, MOST_ENTRIES = 256 };

static int variant, left, right; /* The last two are this rank's neighbours in a ring. */

static struct {
    const struct mix *mix; /* NULL while the transcript is written. */
    struct block blocks[MOST_BUFFERS];
    unsigned seeds[MOST_BUFFERS];
    int block_count, fills;
    struct block entries[MOST_ENTRIES];
    int entry_count, next_entry;
    int changed; /* Whether MPI has written to any buffer, without which nothing is tested. */
} trial;

static inline void transcribe(const char *data, size_t bytes, const char *what, int number)
{
    if (!trial.mix) {
        CHECK(trial.entry_count < MOST_ENTRIES);
        struct block entry = trial.entries[trial.entry_count++] = allocate(HOST, bytes);
        memcpy(entry.at, data, bytes);
        return;
    }
    CHECK(trial.next_entry < trial.entry_count);
    struct block entry = trial.entries[trial.next_entry++];
    CHECK_EQ(bytes, entry.bytes);
    if (memcmp(data, entry.at, bytes) == 0)
        return;
    long first = 0, last = bytes - 1;
    while (data[first] == entry.at[first])
        first++;
    while (data[last] == entry.at[last])
        last--;
    char detail[160];
    snprintf(detail, sizeof detail,
             "%d differs from the host's in bytes %ld to %ld of %zu (with guards), at entry %d",
             number, first, last, bytes, trial.next_entry);
    check_failed(__FILE__, __LINE__, what, detail);
}

static inline void note(int value)
{
    transcribe((const char *)&value, sizeof value, "the value", value);
}

static inline void note_status(const MPI_Status *status, MPI_Datatype type)
{
    int count, elements;
    MPI_Get_count(status, type, &count);
    MPI_Get_elements(status, type, &elements);
    note(count);
    note(elements);
}

static inline int number_of(const void *buffer)
{
    int number = 0;
    while (trial.blocks[number].at + GUARD_BYTES != buffer)
        CHECK(++number < trial.block_count);
    return number;
}

static inline void look(const void *buffer)
{
    int number = number_of(buffer);
    struct block block = trial.blocks[number];
    char *seen = block.kind == HOST ? block.at : malloc(block.bytes);
    if (seen != block.at)
        copy(seen, block.at, block.bytes);
    transcribe(seen, block.bytes, "buffer", number);
    if (seen != block.at)
        free(seen);
    if (!trial.mix && !trial.changed)
        trial.changed = !is_pattern(block.at, block.bytes, trial.seeds[number]);
}

/* Gives a buffer contents that no other has had. */
static inline void refill(const void *buffer)
{
    int number = number_of(buffer);
    trial.seeds[number] = ++trial.fills * size + rank;
    fill(trial.blocks[number].at, trial.blocks[number].bytes, trial.seeds[number]);
}

static inline void for_each_buffer(void (*action)(const void *))
{
    for (int i = 0; i < trial.block_count; i++)
        action(trial.blocks[i].at + GUARD_BYTES);
}

/* A filled buffer, which lasts until the scenario ends. */
static inline item *buffer(enum role role, size_t count)
{
    bool mixed = trial.mix && trial.mix->ranks & (rank % 2 ? ODD_RANKS : EVEN_RANKS);
    CHECK(trial.block_count < MOST_BUFFERS);
    struct block block = trial.blocks[trial.block_count++] =
        allocate(mixed ? trial.mix->kinds[role] : HOST, count * sizeof(item) + 2 * GUARD_BYTES);
    refill(block.at + GUARD_BYTES);
    return (item *)(block.at + GUARD_BYTES);
}

static inline void run_trial(void (*scenario)(int n), int n, const struct mix *mix)
{
    char label[200];
    const char *name = current_case;
    const struct mix *shown = mix ? mix : &(struct mix){.ranks = ALL_RANKS};
    snprintf(label, sizeof label, "%s (variant %d, count %d, %s to %s on %s ranks)", name, variant,
             n, memory_names[shown->kinds[SOURCE]], memory_names[shown->kinds[SINK]],
             (const char *[]){"no", "even", "odd", "all"}[shown->ranks]);
    current_case = label;
    trial.mix = mix;
    trial.block_count = trial.fills = trial.next_entry = 0;
    scenario(n);
    for_each_buffer(look);
    CHECK(!mix || trial.next_entry == trial.entry_count);
    CUcontext current;
    CUDA(cuCtxGetCurrent(&current));
    CHECK(current == context);
    for (int i = 0; i < trial.block_count; i++)
        release(trial.blocks[i]);
    current_case = name;
}

/* How many mixes run at this count. Beside the first, they take turns. */
static inline int mix_count(int n, int variants)
{
    if (effort_is("all"))
        return LENGTH(mixes);
    if (effort_is("sample"))
        return n == SHORT || (n <= MEDIUM && variant == 0);
    if (n == SHORT)
        return 2 + LENGTH(mixes) / variants;
    return n == MEDIUM || n == LONG ? 2 : 1;
}

static inline void run_scenario(void (*scenario)(int n), int largest, int variants)
{
    static const int counts[] = {0, 1, SHORT, MEDIUM, LONG, LONGEST};
    static int turns[LENGTH(counts)];
    if (!context)
        use_gpu(rank / 2);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    if (effort_is("all") && largest == MEDIUM)
        largest = LONG;
    for (variant = 0; variant < variants; variant++) {
        trial.changed = false;
        for (int i = 0; i < LENGTH(counts) && counts[i] <= largest; i++) {
            int runs = mix_count(counts[i], variants);
            if (runs > 0)
                run_trial(scenario, counts[i], NULL);
            for (int k = 0; k < runs; k++)
                run_trial(scenario, counts[i],
                          &mixes[k ? 1 + turns[i]++ % (LENGTH(mixes) - 1) : 0]);
            while (trial.entry_count)
                release(trial.entries[--trial.entry_count]);
        }
        MPI_Allreduce(MPI_IN_PLACE, &trial.changed, 1, MPI_INT, MPI_LOR, WORLD);
        CHECK(trial.changed);
    }
}

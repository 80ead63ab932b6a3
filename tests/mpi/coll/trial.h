/* One call of a collective with random arguments, and buffers whose right contents are known.
 *
 * Data is made of 64-bit items. What all ranks must agree on comes from one random sequence, and
 * what each rank may choose for itself, such as its layouts, from another. */
#pragma once

#include "check.h"

#include <stdbool.h>

enum { MOST_PEERS = 16 };
static const uint64_t UNTOUCHED = 0xeeeeeeeeeeeeeeee;

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

/* Item i is in word offset + i * stride. PAIRED has two items in each element of its datatype. */
enum layout { PLAIN, SPACED, BACKWARD, PAIRED, LAYOUTS };
static const struct {
    int offset, stride;
} LAYOUT[LAYOUTS] = {{0, 1}, {1, 2}, {0, -1}, {0, 1}};
static MPI_Datatype layout_types[LAYOUTS];

static inline void make_layout_types(void)
{
    MPI_Datatype shifted;
    MPI_Type_create_indexed_block(1, 1, (int[]){1}, MPI_UINT64_T, &shifted);
    layout_types[PLAIN] = MPI_UINT64_T;
    MPI_Type_create_resized(shifted, 0, 16, &layout_types[SPACED]);
    MPI_Type_create_resized(MPI_UINT64_T, 0, -8, &layout_types[BACKWARD]);
    MPI_Type_contiguous(2, MPI_UINT64_T, &layout_types[PAIRED]);
    for (int layout = SPACED; layout < LAYOUTS; layout++)
        MPI_Type_commit(&layout_types[layout]);
    MPI_Type_free(&shifted);
}

/* A buffer, in all the ways that the calls describe one. Names that end in _c are for the twins. */
struct side {
    void *base;
    MPI_Datatype type, types[MOST_PEERS];
    int count, counts[MOST_PEERS], displs[MOST_PEERS], bytes[MOST_PEERS];
    MPI_Count counts_c[MOST_PEERS];
    MPI_Aint displs_c[MOST_PEERS], bytes_c[MOST_PEERS];

    enum layout layout;
    int items[MOST_PEERS], starts[MOST_PEERS];
    int words, origin;
    uint64_t *memory, *expected;
};

/* Lays out blocks of `items[i]` items. If `scattered`, they go last first, with gaps. */
static inline void side_create(struct side *side, enum layout layout, int blocks, bool scattered)
{
    int total = 0;
    for (int i = 0; i < blocks; i++)
        if (layout == PAIRED && side->items[i] % 2)
            layout = PLAIN;
    int per_element = layout == PAIRED ? 2 : 1;
    side->layout = layout;
    side->type = layout_types[layout];
    for (int i = 0; i < blocks; i++) {
        int block = scattered ? blocks - 1 - i : i;
        side->starts[block] = total;
        side->types[block] = side->type;
        side->counts_c[block] = side->counts[block] = side->items[block] / per_element;
        side->displs_c[block] = side->displs[block] = total / per_element;
        side->bytes_c[block] = side->bytes[block] = total * LAYOUT[layout].stride * 8;
        total += side->items[block] + (scattered ? 2 : 0);
    }
    side->count = side->counts[0];
    side->words = total * abs(LAYOUT[layout].stride) + 4;
    side->origin = layout == BACKWARD ? side->words - 3 : 2;
    side->memory = malloc((size_t)side->words * 8);
    side->expected = malloc((size_t)side->words * 8);
    CHECK(side->memory && side->expected);
    side->base = side->memory + side->origin;
}

static inline int word_of(const struct side *side, int block, int item)
{
    return side->origin + LAYOUT[side->layout].offset +
           (side->starts[block] + item) * LAYOUT[side->layout].stride;
}

static inline void side_clear(struct side *side)
{
    for (int word = 0; word < side->words; word++)
        side->memory[word] = side->expected[word] = UNTOUCHED;
}

/* Stores an item that the call is to leave as it is, unless side_expect() follows. */
static inline void side_store(struct side *side, int block, int item, uint64_t value)
{
    side->memory[word_of(side, block, item)] = side->expected[word_of(side, block, item)] = value;
}

static inline void side_expect(struct side *side, int block, int item, uint64_t value)
{
    side->expected[word_of(side, block, item)] = value;
}

static inline void side_check(const struct side *side)
{
    int word = 0;
    while (word < side->words && side->memory[word] == side->expected[word])
        word++;
    CHECK_EQ(word, side->words);
}

static inline void side_destroy(struct side *side)
{
    free(side->memory);
    free(side->expected);
}

struct trial {
    uint64_t seed, own_random;
    enum form form;
    bool large, in_place;
    int items; /* In a block, or about that many if blocks vary. */
    MPI_Comm comm;
    int rank, size, remote_size;
    bool inter;
    int group, remote_group; /* 0, or 0 and 1 in an intercommunicator. */
    int root;                /* As this rank passes it. */
    bool is_root, is_leaf;   /* A leaf has a block for or from the root. */
    MPI_Op op;
    struct side send, receive;
    MPI_Request request;
};

static inline uint64_t mix(uint64_t bits, uint64_t number)
{
    bits = (bits ^ number) * 0x9e3779b97f4a7c15U + 1;
    return bits ^ bits >> 29;
}

/* Each of these is a rank's side of one call, with `c` empty or _c. */
#define EQUAL(side, c) (side).base, (side).count, (side).type
#define VARIED(side, c) (side).base, (side).counts##c, (side).displs##c, (side).type
#define MIXED(side, c) (side).base, (side).counts##c, (side).bytes##c, (side).types
#define MIXED_FAR(side, c) (side).base, (side).counts##c, (side).bytes_c, (side).types
#define BASE(side, c) (side).base
#define COUNTED(side, c) (side).base, (side).counts##c, (side).type

#define CALL_FORM(t, Name, Iname, c, ...)                                    \
    ((t)->form == BLOCKING      ? MPI_##Name##c(__VA_ARGS__)                 \
     : (t)->form == NONBLOCKING ? MPI_##Iname##c(__VA_ARGS__, &(t)->request) \
                                : MPI_##Name##_init##c(__VA_ARGS__, MPI_INFO_NULL, &(t)->request))

/* Makes the call in the trial's form and width. */
#define CALL(t, Name, Iname, SEND, RECEIVE, ...)                                         \
    ((t)->large                                                                          \
         ? CALL_FORM(t, Name, Iname, _c, SEND((t)->send, _c), RECEIVE((t)->receive, _c), \
                     __VA_ARGS__)                                                        \
         : CALL_FORM(t, Name, Iname, , SEND((t)->send, ), RECEIVE((t)->receive, ), __VA_ARGS__))

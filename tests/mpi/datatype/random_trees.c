/* Random trees of datatypes, compared with a plain walk of their type maps.
 * rpi: usysv tcp */
#include "model.h"

enum { HOLE = 0xee };

/* Some items of a random type in memory, and the bytes that a plain walk packs from them. */
struct sample {
    struct model *model;
    int count, bytes;
    size_t reach;
    MPI_Aint origin; /* Where displacement zero is, from the start of the memory. */
    unsigned char *memory, *packed;
    unsigned char *unpacked; /* The items alone, with HOLE between them. */
    bool overlaps;           /* So it may be sent, but not received. */
};

static unsigned char *create_holes(size_t bytes)
{
    return memset(malloc(bytes + 1), HOLE, bytes + 1);
}

static void walk(struct sample *sample)
{
    const struct model *model = sample->model;
    unsigned char *next = sample->packed;
    for (int item = 0; item < sample->count; item++) {
        for (const struct entry *e = model->entries; e < model->entries + model->length; e++) {
            MPI_Aint at = sample->origin + item * model->extent + e->offset;
            for (MPI_Aint i = at; i < at + e->size; i++) {
                sample->overlaps |= sample->unpacked[i] != HOLE;
                *next++ = sample->unpacked[i] = sample->memory[i];
            }
        }
    }
}

/* With `bytes` above zero, takes about enough items to fill that much memory. */
static struct sample create_sample(int number, int bytes)
{
    static char label[40];
    snprintf(label, sizeof label, "tree %d", number);
    current_case = label;
    seed = (uint64_t)number;
    struct model *model = create_model(pick(1, 6));
    MPI_Type_commit(&model->type);
    MPI_Aint room = labs(model->extent) + model->size + 1;
    struct sample sample = {.model = model};
    sample.count = bytes > 0 || room > 4096 ? (int)(bytes / room) + 1 : pick_count();
    sample.bytes = sample.count * (int)model->size;
    MPI_Aint spread = sample.count * labs(model->extent);
    sample.reach = (size_t)(model->true_extent + spread);
    sample.origin = (model->extent < 0 ? spread : 0) - model->true_lb;
    sample.memory = create_holes(sample.reach);
    sample.unpacked = create_holes(sample.reach);
    sample.packed = create_holes((size_t)sample.bytes);
    for (size_t i = 0; i < sample.reach; i++)
        sample.memory[i] = (unsigned char)random_below(&seed, HOLE);
    walk(&sample);
    return sample;
}

static void destroy_sample(struct sample *sample)
{
    destroy_model(sample->model);
    free(sample->memory);
    free(sample->packed);
    free(sample->unpacked);
}

static void check_bounds(const struct model *model, MPI_Datatype type)
{
    MPI_Aint lb, extent;
    int bytes;
    MPI_Type_size(type, &bytes);
    CHECK_EQ(bytes, model->size);
    MPI_Type_get_extent(type, &lb, &extent);
    CHECK_EQ(lb, model->lb);
    CHECK_EQ(extent, model->extent);
    MPI_Type_get_true_extent(type, &lb, &extent);
    CHECK_EQ(lb, model->true_lb);
    CHECK_EQ(extent, model->true_extent);
}

static void check_packing(const struct sample *sample, MPI_Datatype type)
{
    unsigned char *packed = create_holes((size_t)sample->bytes);
    unsigned char *unpacked = create_holes(sample->reach);
    int position = 0;
    MPI_Pack(sample->memory + sample->origin, sample->count, type, packed, sample->bytes, &position,
             WORLD);
    CHECK_EQ(position, sample->bytes);
    CHECK(memcmp(packed, sample->packed, (size_t)sample->bytes + 1) == 0);
    if (!sample->overlaps) {
        position = 0;
        MPI_Unpack(packed, sample->bytes, &position, unpacked + sample->origin, sample->count, type,
                   WORLD);
        CHECK(memcmp(unpacked, sample->unpacked, sample->reach + 1) == 0);
    }
    free(packed);
    free(unpacked);
}

/* Stops a message after some elements, and then inside one. */
static void check_elements(const struct model *model)
{
    int wanted = pick(0, 2 * model->length), bytes = 0, next = 0, found;
    for (int i = 0, seen = 0; model->size > 0 && seen <= wanted; i = (i + 1) % model->length) {
        bytes += next;
        next = model->entries[i].size;
        seen += next > 0;
    }
    MPI_Status status;
    MPI_Status_set_elements(&status, model->type, wanted);
    MPI_Get_count(&status, MPI_BYTE, &found);
    CHECK_EQ(found, bytes);
    MPI_Get_elements(&status, model->type, &found);
    CHECK_EQ(found, model->size > 0 ? wanted : 0);
    MPI_Get_count(&status, model->type, &found);
    CHECK_EQ(found, bytes == 0 ? 0 : bytes % model->size ? MPI_UNDEFINED : bytes / model->size);
    MPI_Status_set_elements(&status, MPI_BYTE, bytes + 1);
    MPI_Get_elements(&status, model->type, &found);
    CHECK_EQ(found, next == 1 ? wanted + 1 : MPI_UNDEFINED);
}

static void free_unless_named(MPI_Datatype type)
{
    MPI_Count unused;
    int combiner;
    MPI_Type_get_envelope_c(type, &unused, &unused, &unused, &unused, &combiner);
    if (combiner != MPI_COMBINER_NAMED)
        MPI_Type_free(&type);
}

/* Calls the large-count constructor. `n` has the arguments that it takes as MPI_Count. */
static MPI_Datatype construct(int combiner, const int *ints, const MPI_Count *n,
                              const MPI_Datatype *old)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (combiner == MPI_COMBINER_DUP)
        MPI_Type_dup(*old, &type);
    else if (combiner == MPI_COMBINER_CONTIGUOUS)
        MPI_Type_contiguous_c(n[0], *old, &type);
    else if (combiner == MPI_COMBINER_VECTOR)
        MPI_Type_vector_c(n[0], n[1], n[2], *old, &type);
    else if (combiner == MPI_COMBINER_HVECTOR)
        MPI_Type_create_hvector_c(n[0], n[1], n[2], *old, &type);
    else if (combiner == MPI_COMBINER_INDEXED)
        MPI_Type_indexed_c(n[0], n + 1, n + 1 + n[0], *old, &type);
    else if (combiner == MPI_COMBINER_HINDEXED)
        MPI_Type_create_hindexed_c(n[0], n + 1, n + 1 + n[0], *old, &type);
    else if (combiner == MPI_COMBINER_INDEXED_BLOCK)
        MPI_Type_create_indexed_block_c(n[0], n[1], n + 2, *old, &type);
    else if (combiner == MPI_COMBINER_HINDEXED_BLOCK)
        MPI_Type_create_hindexed_block_c(n[0], n[1], n + 2, *old, &type);
    else if (combiner == MPI_COMBINER_STRUCT)
        MPI_Type_create_struct_c(n[0], n + 1, n + 1 + n[0], old, &type);
    else if (combiner == MPI_COMBINER_RESIZED)
        MPI_Type_create_resized_c(*old, n[0], n[1], &type);
    else if (combiner == MPI_COMBINER_SUBARRAY)
        MPI_Type_create_subarray_c(ints[0], n + 1, n + 1 + ints[0], n + 1 + 2 * ints[0],
                                   ints[1 + 3 * ints[0]], *old, &type);
    else if (combiner == MPI_COMBINER_DARRAY)
        MPI_Type_create_darray_c(ints[0], ints[1], ints[2], n + 3, ints + 3 + ints[2],
                                 ints + 3 + 2 * ints[2], ints + 3 + 3 * ints[2],
                                 ints[3 + 4 * ints[2]], *old, &type);
    return type;
}

/* Makes the type again from what decoding says of it. */
static MPI_Datatype rebuild(MPI_Datatype type)
{
    enum { ROOM = 2 * MOST_BLOCKS + 1 };
    MPI_Count int_count, address_count, large_count, type_count, numbers[ROOM];
    MPI_Aint addresses[ROOM];
    MPI_Datatype types[ROOM], rebuilt[ROOM];
    int combiner, ints[ROOM];
    MPI_Type_get_envelope_c(type, &int_count, &address_count, &large_count, &type_count, &combiner);
    if (combiner == MPI_COMBINER_NAMED)
        return type;
    MPI_Type_get_contents_c(type, ROOM, ROOM, ROOM, ROOM, ints, addresses, numbers, types);
    for (int i = 0; i < int_count + address_count; i++)
        numbers[i] = i < int_count ? ints[i] : addresses[i - int_count];
    for (int i = 0; i < type_count; i++) {
        /* On MPICH's ABI, a struct's extent depends on whether its members are one type. */
        if (i > 0 && types[i] == types[0])
            MPI_Type_dup(rebuilt[0], &rebuilt[i]);
        else
            rebuilt[i] = rebuild(types[i]);
    }
    MPI_Datatype result = construct(combiner, ints, numbers, rebuilt);
    for (int i = 0; i < type_count; i++) {
        free_unless_named(types[i]);
        free_unless_named(rebuilt[i]);
    }
    return result;
}

static void sizes_packing_elements_and_decoding_match_the_type_map(void)
{
    for (int number = rank; number < 2000; number += size) {
        struct sample sample = create_sample(number, 0);
        check_bounds(sample.model, sample.model->type);
        check_packing(&sample, sample.model->type);
        check_elements(sample.model);
        MPI_Datatype rebuilt = rebuild(sample.model->type);
        MPI_Type_commit(&rebuilt);
        check_bounds(sample.model, rebuilt);
        check_packing(&sample, rebuilt);
        free_unless_named(rebuilt);
        destroy_sample(&sample);
    }
}

/* Sends the items, and receives those of rank `from` as bytes and then as items. */
static void check_exchange(const struct sample *sample, int to, int from)
{
    MPI_Datatype type = sample->model->type;
    const unsigned char *items = sample->memory + sample->origin;
    unsigned char *packed = create_holes((size_t)sample->bytes);
    unsigned char *unpacked = create_holes(sample->reach);
    MPI_Sendrecv(items, sample->count, type, to, 0, packed, sample->bytes, MPI_PACKED, from, 0,
                 WORLD, MPI_STATUS_IGNORE);
    CHECK(memcmp(packed, sample->packed, (size_t)sample->bytes + 1) == 0);
    if (!sample->overlaps) {
        MPI_Sendrecv(items, sample->count, type, to, 0, unpacked + sample->origin, sample->count,
                     type, from, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(memcmp(unpacked, sample->unpacked, sample->reach + 1) == 0);
    }
    free(packed);
    free(unpacked);
}

static void messages_that_travel_in_pieces_match_the_type_map(void)
{
    for (int number = 5000; number < 5120; number++) {
        struct sample sample = create_sample(number, number % 2 ? 600000 : 0);
        check_exchange(&sample, (rank + 1) % size, (rank + size - 1) % size);
        check_exchange(&sample, rank, rank);
        destroy_sample(&sample);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(sizes_packing_elements_and_decoding_match_the_type_map),
        CASE(messages_that_travel_in_pieces_match_the_type_map),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

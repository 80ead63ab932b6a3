/* Derived datatypes and packing. mixes.h says how they are checked. */
#include "tests/gpu/mixes.h"

enum shape { SINGLES, ROWS, BACKWARDS, NEGATIVE_BOUND, IRREGULAR, BOX, TRANSPOSED, SHAPES };

/* Some `count` of `type` at `at`, which hold `items` items. */
struct shaped {
    item *at;
    int count, items;
    MPI_Datatype type;
};

static MPI_Datatype resized(MPI_Datatype inner, int lower_items, int extent_items)
{
    MPI_Datatype type;
    MPI_Type_create_resized(inner, lower_items * (int)sizeof(item),
                            extent_items * (int)sizeof(item), &type);
    MPI_Type_free(&inner);
    return type;
}

/* Each shape holds 6 * (n / 6 + 1) items, or none if `n` is 0. */
static struct shaped shaped(enum role role, enum shape shape, int n)
{
    int sixes = n ? n / 6 + 1 : 0, before = 0;
    struct shaped it = {.count = 1, .items = 6 * sixes};
    switch (shape) {
    case SINGLES:
        MPI_Type_vector(it.items, 1, 2, ITEM, &it.type);
        break;
    case ROWS:
        MPI_Type_vector(6, sixes, sixes + 1, ITEM, &it.type);
        break;
    case BACKWARDS:
        MPI_Type_vector(2 * sixes, 3, -4, ITEM, &it.type);
        before = 8 * sixes;
        break;
    case NEGATIVE_BOUND:
        MPI_Type_indexed(2, (int[]){4, 2}, (int[]){-9, -3}, ITEM, &it.type);
        it.type = resized(it.type, -1000000, 9);
        it.count = sixes;
        before = 9;
        break;
    case IRREGULAR:
        MPI_Type_indexed(3, (int[]){sixes, 3 * sixes, 2 * sixes},
                         (int[]){7 * sixes, 1, 4 * sixes + 1}, ITEM, &it.type);
        break;
    case BOX:
        MPI_Type_create_subarray(3, (int[]){3, 4, sixes + 1}, (int[]){2, 3, sixes ? sixes : 1},
                                 (int[]){1, 0, 0}, MPI_ORDER_C, ITEM, &it.type);
        it.count = sixes > 0;
        break;
    default:
        MPI_Type_vector(sixes, 1, 7, ITEM, &it.type);
        it.type = resized(it.type, 0, 1);
        it.count = 6;
    }
    MPI_Type_commit(&it.type);
    it.at = buffer(role, 12 * (sixes + 1)) + before;
    return it;
}

/* The types are freed while the transfers are pending. */
static void exchange(struct shaped out, struct shaped in)
{
    MPI_Request requests[2];
    MPI_Irecv(in.at, in.count, in.type, left, 0, WORLD, &requests[0]);
    MPI_Isend(out.at, out.count, out.type, right, 0, WORLD, &requests[1]);
    MPI_Type_free(&in.type);
    MPI_Type_free(&out.type);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static struct shaped plain(enum role role, int items)
{
    struct shaped it = {.at = buffer(role, items), .count = items, .items = items};
    MPI_Type_dup(ITEM, &it.type);
    return it;
}

SCENARIO(one_shape_becomes_another, MEDIUM, SHAPES)
{
    struct shaped out = shaped(SOURCE, variant, n);
    exchange(out, shaped(SINK, (variant + 1) % SHAPES, n));
}

SCENARIO(long_rows_meet_plain_data, LONG, 2)
{
    struct shaped rows = shaped(variant ? SINK : SOURCE, ROWS, n);
    struct shaped other = plain(variant ? SOURCE : SINK, rows.items);
    exchange(variant ? other : rows, variant ? rows : other);
}

SCENARIO(a_message_may_end_inside_an_element, MEDIUM, SHAPES)
{
    struct shaped out = plain(SOURCE, n - n / 3);
    exchange(out, shaped(SINK, variant, n));
}

SCENARIO(collectives_keep_the_gaps, MEDIUM, SHAPES)
{
    struct shaped data = shaped(rank ? SINK : SOURCE, variant, n);
    MPI_Bcast(data.at, data.count, data.type, 0, WORLD);
    MPI_Type_free(&data.type);
}

/* Each rank's block is a column, so the blocks interleave. */
SCENARIO(blocks_of_a_gather_interleave, MEDIUM, 1)
{
    MPI_Datatype column;
    MPI_Type_vector(n, 1, size + 1, ITEM, &column);
    column = resized(column, 0, 1);
    MPI_Type_commit(&column);
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n * (size + 1));
    MPI_Allgather(out, n, ITEM, in, 1, column, WORLD);
    MPI_Type_free(&column);
}

/* Neither receive may write back what it found in its gaps, nor undo the program's own write. */
SCENARIO(pending_receives_share_an_allocation, MEDIUM, 1)
{
    item *out = buffer(SOURCE, 2 * n), *in = buffer(SINK, 3 * n + 3), mark = 12345;
    MPI_Datatype thirds;
    MPI_Request requests[2];
    MPI_Type_vector(n, 1, 3, ITEM, &thirds);
    MPI_Type_commit(&thirds);
    MPI_Irecv(in, 1, thirds, left, 0, WORLD, &requests[0]);
    MPI_Irecv(in + 1, 1, thirds, left, 1, WORLD, &requests[1]);
    copy(in + 2, &mark, sizeof mark);
    MPI_Barrier(WORLD);
    MPI_Send(out, n, ITEM, right, 1, WORLD);
    MPI_Send(out + n, n, ITEM, right, 0, WORLD);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&thirds);
}

/* Two parts of one allocation, of two, or of one on the host and one of the mix, in each order. */
static struct shaped absolute(enum role role, int n)
{
    item *first = buffer(variant == 2 ? ON_HOST : role, 2 * n + 1);
    item *second = variant == 0 ? first + n + 1 : buffer(variant == 3 ? ON_HOST : role, n);
    struct shaped it = {.at = MPI_BOTTOM, .count = 1};
    MPI_Aint places[2];
    MPI_Get_address(first, &places[0]);
    MPI_Get_address(second, &places[1]);
    MPI_Type_create_hindexed_block(2, n, places, ITEM, &it.type);
    MPI_Type_commit(&it.type);
    return it;
}

SCENARIO(absolute_addresses_count_from_the_bottom, MEDIUM, 4)
{
    struct shaped out = absolute(SOURCE, n);
    exchange(out, absolute(SINK, n));
}

/* ---- Packing. Two pieces go into one buffer, of which the rest stays untouched. */

SCENARIO(data_is_packed_and_unpacked, MEDIUM, SHAPES)
{
    struct shaped data = shaped(SOURCE, variant, n), back = shaped(SOURCE, variant, n);
    int bytes = (data.items + 5) * sizeof(item), position = 0;
    item *packed = buffer(SINK, data.items + 5), header = 77;
    MPI_Pack(&header, 1, ITEM, packed, bytes, &position, WORLD);
    MPI_Pack(data.at, data.count, data.type, packed, bytes, &position, WORLD);
    note(position);
    position = header = 0;
    MPI_Unpack(packed, bytes, &position, &header, 1, ITEM, WORLD);
    MPI_Unpack(packed, bytes, &position, back.at, back.count, back.type, WORLD);
    note(position);
    CHECK_EQ(header, 77);
    MPI_Type_free(&data.type);
    MPI_Type_free(&back.type);
}

SCENARIO(the_external_form_is_packed_and_unpacked, MEDIUM, 2)
{
    struct shaped data = shaped(SOURCE, variant, n), back = shaped(SOURCE, variant, n);
    MPI_Aint bytes = (data.items + 5) * sizeof(item), position = 3;
    item *packed = buffer(SINK, data.items + 5);
    MPI_Pack_external("external32", data.at, data.count, data.type, packed, bytes, &position);
    note(position);
    position = 3;
    MPI_Unpack_external("external32", packed, bytes, &position, back.at, back.count, back.type);
    note(position);
    MPI_Type_free(&data.type);
    MPI_Type_free(&back.type);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(one_shape_becomes_another),
        CASE(long_rows_meet_plain_data),
        CASE(a_message_may_end_inside_an_element),
        CASE(collectives_keep_the_gaps),
        CASE(blocks_of_a_gather_interleave),
        CASE(pending_receives_share_an_allocation),
        CASE(absolute_addresses_count_from_the_bottom),
        CASE(data_is_packed_and_unpacked),
        CASE(the_external_form_is_packed_and_unpacked),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

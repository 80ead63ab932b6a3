/* What the rest of the library uses of datatypes and operations, and no MPI call shows alone: a
 * program run from any place in its stream, the cursor, and the three-address reduction. */
#include "api/datatype.h"
#include "api/op.h"
#include "libmpi/datatype/cursor.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { ROOM = 1 << 16 };

static unsigned seed;

static int64_t pick(int64_t least, int64_t most)
{
    return least + rand_r(&seed) % (most - least + 1);
}

/* A type whose pieces do not overlap. It stops growing when it fills a part of the room. */
static struct lam_type *create_random(int depth)
{
    if (depth == 0) {
        struct lam_type *type;
        lam_type_create_regular(1, 0,
                                (struct lam_block){0, 1 << pick(0, 4), lam_type_of(LAM_ID_CHAR)},
                                MPI_COMBINER_CONTIGUOUS, &type);
        return type;
    }
    struct lam_type *inner = create_random(depth - 1), *type;
    if (inner->lb + inner->extent > ROOM / 256)
        return inner;
    struct lam_shape shape = {.repeats = pick(1, 2), .block_count = pick(1, depth > 3 ? 2 : 5)};
    if (depth == 1 && pick(0, 1))
        shape.block_count = pick(20, 60);
    shape.blocks = lam_allocate((size_t)shape.block_count, sizeof *shape.blocks);
    for (int64_t i = 0; i < shape.block_count; i++) {
        struct lam_type *part = i == 0 || pick(0, 2) == 0 ? inner : lam_type_of(LAM_ID_CHAR);
        shape.blocks[i] = (struct lam_block){shape.stride + pick(0, 2), pick(1, 2), part};
        shape.stride =
            shape.blocks[i].displacement + part->lb + shape.blocks[i].length * part->extent;
    }
    assert_int_equal(lam_type_create(shape, &type), MPI_SUCCESS);
    lam_type_release(inner);
    return type;
}

/* Lists the offset of each byte of the stream, and returns the end of the list. */
static int64_t *walk(const struct lam_type *type, int64_t place, int64_t count, int64_t *offsets)
{
    const struct lam_shape *shape = &type->shape;
    for (; count > 0; count--, place += type->extent) {
        if (!shape->blocks)
            *offsets++ = place;
        for (int64_t i = 0; i < shape->repeats * shape->block_count; i++) {
            const struct lam_block *block = &shape->blocks[i % shape->block_count];
            offsets = walk(block->type,
                           place + i / shape->block_count * shape->stride + block->displacement,
                           block->length, offsets);
        }
    }
    return offsets;
}

static void check_part(const struct lam_type_program *program, const int64_t *offsets,
                       int64_t start, int64_t bytes)
{
    static char memory[ROOM], packed[ROOM], unpacked[ROOM], expected[ROOM];
    for (int64_t i = start; i < start + bytes; i++)
        memory[offsets[i]] = expected[offsets[i]] = (char)rand_r(&seed);
    packed[bytes] = 'x';
    lam_program_pack(program, memory, start, packed, bytes);
    lam_program_unpack(program, unpacked, start, packed, bytes);
    assert_int_equal(packed[bytes], 'x');
    assert_true(memcmp(unpacked, expected, ROOM) == 0);
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, program, start);
    for (int64_t done = 0; done < bytes;) {
        int64_t limit = pick(1, LAM_MIN(bytes - done, 20));
        struct lam_span span = lam_cursor_next(&cursor, limit);
        assert_in_range(span.bytes, 1, limit);
        for (int64_t i = 0; i < span.bytes; i++, done++) {
            assert_int_equal(span.offset + i, offsets[start + done]);
            assert_int_equal(packed[done], memory[span.offset + i]);
        }
    }
}

/* Checks random parts of the stream on a copy of the program, and releases the type. */
static void check_type(struct lam_type *type)
{
    static int64_t offsets[ROOM];
    int64_t count = LAM_MIN((ROOM - 1 - type->lb) / type->extent, 20);
    int64_t bytes = walk(type, 0, count, offsets) - offsets;
    const struct lam_type_program *original = lam_type_program(type);
    struct lam_type_program *program = lam_duplicate(original, 1, lam_program_bytes(original));
    lam_type_release(type);
    for (int i = 0; i < 8; i++) {
        int64_t start = pick(0, bytes - 1);
        check_part(program, offsets, start, pick(0, LAM_MIN(bytes - start, 4 << 2 * i)));
    }
    free(program);
}

UNIT_TEST(any_part_of_a_stream_matches_a_plain_walk)
{
    for (unsigned number = 0; number < 600; number++) {
        seed = number;
        check_type(create_random((int)pick(0, 6)));
    }
}

UNIT_TEST(the_cursor_finds_the_levels_that_it_forgot)
{
    struct lam_type *type = lam_type_hold(lam_type_of(LAM_ID_CHAR));
    for (int level = 0; level < LAM_CURSOR_LEVELS + 3; level++) {
        struct lam_type *inner = type;
        lam_type_create_regular(2, inner->extent + 1 + level, (struct lam_block){0, 1, inner},
                                MPI_COMBINER_HVECTOR, &type);
        lam_type_release(inner);
    }
    assert_true(lam_type_program(type)->length > LAM_CURSOR_LEVELS);
    check_type(type);
}

UNIT_TEST(evenly_spaced_blocks_become_one_loop)
{
    struct lam_shape shape = {1, 0, 1000, lam_allocate(1000, sizeof(struct lam_block)),
                              MPI_COMBINER_HINDEXED};
    for (int64_t i = 0; i < shape.block_count; i++)
        shape.blocks[i] = (struct lam_block){i / 2 * 24 + i % 2 * 4, 1, lam_type_of(LAM_ID_INT)};
    struct lam_type *type;
    lam_type_create(shape, &type);
    const struct lam_type_program *program = lam_type_program(type);
    assert_int_equal(program->length, 2);
    assert_int_equal(program->steps[1].count, 500);
    lam_type_release(type);
}

UNIT_TEST(small_irregular_blocks_become_a_table)
{
    struct lam_shape shape = {1, 0, 100, lam_allocate(100, sizeof(struct lam_block)),
                              MPI_COMBINER_HINDEXED};
    for (int64_t i = 0; i < shape.block_count; i++)
        shape.blocks[i] = (struct lam_block){i * (i + 9), 3 + i % 2 * 3, lam_type_of(LAM_ID_CHAR)};
    struct lam_type *type;
    lam_type_create(shape, &type);
    const struct lam_type_program *program = lam_type_program(type);
    assert_int_equal(lam_step_table(program, program->steps)->piece_bytes, 3);
    check_type(type);
}

/* The type has an int, then a hole of the same size. */
static void subtract(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < 2 * *count; i += 2)
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

static void check_combine(const struct lam_op *op, const struct lam_type *type, int left_weight,
                          int right_weight)
{
    static int buffers[3][ROOM];
    for (int out = 0; out < 3; out++) {
        for (int i = 0; i < ROOM; i++) {
            buffers[0][i] = 1000 * i;
            buffers[1][i] = i;
            buffers[2][i] = -i;
        }
        int before = buffers[out][1];
        lam_op_combine(op, buffers[0], buffers[1], buffers[out], ROOM / 2, type);
        for (int i = 0; i < ROOM; i++)
            assert_true(buffers[out][i] ==
                        i * (i % 2 ? before : 1000 * left_weight + right_weight));
    }
}

UNIT_TEST(a_result_may_replace_either_operand_or_neither)
{
    struct lam_type *type;
    struct lam_op *user;
    lam_type_create_resized(lam_type_of(LAM_ID_INT), 0, 2 * sizeof(int), &type, false);
    lam_type_commit(type);
    lam_op_create((lam_any_function *)subtract, false, &user, false);
    check_combine(user, type, 1, -1);
    check_combine(lam_op_of_code(LAM_OP_SUM), type, 1, 1);
    check_combine(lam_op_of_code(LAM_OP_REPLACE), type, 1, 0);
    check_combine(lam_op_of_code(LAM_OP_NO_OP), type, 0, 1);
    assert_int_equal(lam_op_check_accumulate(lam_op_of_code(LAM_OP_REPLACE), type), MPI_SUCCESS);
    assert_int_equal(lam_op_check_accumulate(user, type), MPI_ERR_OP);
    assert_null(lam_op_of_code(LAM_OP_USER));
    lam_op_release(user);
    lam_type_release(type);
}

int main(void)
{
    /* A user's operation gives up the lock, which the caller must hold. */
    lam_engine_enter(&lam_engine);
    lam_type_prepare();
    lam_op_prepare();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_part_of_a_stream_matches_a_plain_walk),
        cmocka_unit_test(the_cursor_finds_the_levels_that_it_forgot),
        cmocka_unit_test(evenly_spaced_blocks_become_one_loop),
        cmocka_unit_test(small_irregular_blocks_become_a_table),
        cmocka_unit_test(a_result_may_replace_either_operand_or_neither),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

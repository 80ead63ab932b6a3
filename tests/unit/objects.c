/* The table of objects, and how long it takes to give an index out again. */
#include "libmpi/core/object.h"
#include "tests/unit/unit.h"

enum { PROMISED = 10 * 1000 * 1000, MPICH_INDEX_LIMIT = 1 << 26, MANY = 20480 };

static const struct lam_object_ops ops = {.kind = LAM_KIND_INFO};
static struct lam_object objects[MANY];

static void add_many(void)
{
    for (int i = 0; i < MANY; i++)
        lam_object_add(&objects[i], &ops);
}

static void check_and_remove_many(void)
{
    for (int i = 0; i < MANY; i++) {
        assert_in_range(objects[i].index, LAM_FIRST_INDEX, LAM_INDEX_LIMIT - 1);
        assert_ptr_equal(lam_object_find(objects[i].index, LAM_KIND_INFO), &objects[i]);
        assert_null(lam_object_find(objects[i].index + lam_objects.length, LAM_KIND_INFO));
        lam_object_remove(&objects[i]);
        assert_null(lam_object_find(objects[i].index, LAM_KIND_INFO));
    }
}

UNIT_TEST(objects_are_found_while_the_table_grows_and_the_indices_start_again)
{
    lam_objects.next_index = LAM_INDEX_LIMIT - 100;
    add_many();
    assert_true(objects[MANY - 1].index < objects[0].index);
    check_and_remove_many();
}

UNIT_TEST(the_fullest_table_keeps_the_promise_of_the_manual)
{
    add_many();
    lam_object_remove(&objects[0]);
    /* The share of indices that are passed over is the same in each round of the table. */
    uint32_t first = lam_objects.next_index, last = 0;
    for (int i = 0; i < PROMISED / 100; i++) {
        lam_object_add(&objects[0], &ops);
        assert_true(objects[0].index > last);
        last = objects[0].index;
        lam_object_remove(&objects[0]);
    }
    assert_true(last - first < MPICH_INDEX_LIMIT / 100);
    lam_object_add(&objects[0], &ops);
    /* It is three quarters full, and has not grown for objects that came and went. */
    assert_int_equal(lam_objects.length / 4 * 3, LAM_FIRST_INDEX + MANY);
    check_and_remove_many();
}

UNIT_TEST(an_outgrown_table_stays_as_it_was)
{
    add_many();
    struct lam_object_table before = lam_objects;
    lam_objects_reserve(before.length);
    assert_true(lam_objects.length > before.length);
    for (int i = 0; i < MANY; i++)
        assert_ptr_equal(before.slots[objects[i].index & before.mask], &objects[i]);
    check_and_remove_many();
}

int main(void)
{
    lam_objects_prepare();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_are_found_while_the_table_grows_and_the_indices_start_again),
        cmocka_unit_test(the_fullest_table_keeps_the_promise_of_the_manual),
        cmocka_unit_test(an_outgrown_table_stays_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

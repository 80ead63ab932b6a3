/* Groups.
 * ranks: 5 */
#include "comm/members.h"

static void set_operations_keep_the_first_groups_order(void)
{
    MPI_Group one = world_subgroup(LIST(3, 0, 4)), other = world_subgroup(LIST(1, 4, 3)), result;
    MPI_Group_union(one, other, &result);
    check_group(result, LIST(3, 0, 4, 1));
    MPI_Group_intersection(one, other, &result);
    check_group(result, LIST(3, 4));
    MPI_Group_difference(one, other, &result);
    check_group(result, LIST(0));
    MPI_Group_difference(one, one, &result);
    CHECK(result == MPI_GROUP_EMPTY);
    check_group(result, NULL, 0);
    check_group(MPI_GROUP_EMPTY, NULL, 0);
    MPI_Group_free(&one);
    MPI_Group_free(&other);
}

static void ranks_and_ranges_select_members(void)
{
    MPI_Group world = group_of(WORLD), result;
    MPI_Group_excl(world, 2, (int[]){3, 0}, &result);
    check_group(result, LIST(1, 2, 4));
    MPI_Group_range_incl(world, 2, (int[][3]){{4, 1, -2}, {0, 1, 1}}, &result);
    check_group(result, LIST(4, 2, 0, 1));
    MPI_Group_range_excl(world, 1, (int[][3]){{0, 5, 2}}, &result);
    check_group(result, LIST(1, 3));
    MPI_Group_incl(world, 0, NULL, &result);
    CHECK(result == MPI_GROUP_EMPTY);
    MPI_Group_free(&world);
}

static void comparison_tells_order_from_membership(void)
{
    MPI_Group base = world_subgroup(LIST(0, 2));
    MPI_Group others[] = {world_subgroup(LIST(0, 2)), world_subgroup(LIST(2, 0)),
                          world_subgroup(LIST(0, 1)), MPI_GROUP_EMPTY};
    int expected[] = {MPI_IDENT, MPI_SIMILAR, MPI_UNEQUAL, MPI_UNEQUAL}, result;
    for (int i = 0; i < LENGTH(others); i++) {
        MPI_Group_compare(base, others[i], &result);
        CHECK_EQ(result, expected[i]);
        MPI_Group_free(&others[i]);
    }
    MPI_Group_free(&base);
}

static void translation_marks_absent_and_null_processes(void)
{
    MPI_Group world = group_of(WORLD), part = world_subgroup(LIST(0, 4, 2));
    int translated[5];
    MPI_Group_translate_ranks(world, 5, (int[]){0, 1, MPI_PROC_NULL, 4, 2}, part, translated);
    CHECK(memcmp(translated, (int[]){0, MPI_UNDEFINED, MPI_PROC_NULL, 1, 2}, sizeof translated) ==
          0);
    MPI_Group_free(&world);
    MPI_Group_free(&part);
}

static void bad_selections_are_refused(void)
{
    MPI_Group world = group_of(WORLD), result;
    int number;
    expect_errors();
    CHECK_ERROR(MPI_Group_incl(world, 2, (int[]){1, 5}, &result), MPI_ERR_RANK,
                "ranks[1] names rank 5");
    CHECK(result == MPI_GROUP_NULL);
    CHECK_ERROR(MPI_Group_excl(world, 2, (int[]){1, 1}, &result), MPI_ERR_RANK, "a second time");
    CHECK_ERROR(MPI_Group_incl(world, -1, NULL, &result), MPI_ERR_ARG, "n is -1");
    CHECK_ERROR(MPI_Group_range_incl(world, 1, (int[][3]){{0, 4, 0}}, &result), MPI_ERR_ARG,
                "stride 0");
    CHECK_ERROR(MPI_Group_range_excl(world, 1, (int[][3]){{3, 1, 1}}, &result), MPI_ERR_ARG,
                "from 3 to 1");
    CHECK_ERROR(MPI_Group_range_incl(world, 1, (int[][3]){{0, INT32_MAX, 1}}, &result),
                MPI_ERR_RANK, "rank 5");
    CHECK_ERROR(MPI_Group_translate_ranks(world, 1, (int[]){7}, world, &number), MPI_ERR_RANK,
                "rank 7");
    CHECK_ERROR(MPI_Group_size(MPI_GROUP_NULL, &number), MPI_ERR_GROUP, "MPI_GROUP_NULL");
    MPI_Group_free(&world);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(set_operations_keep_the_first_groups_order),
        CASE(ranks_and_ranges_select_members),
        CASE(comparison_tells_order_from_membership),
        CASE(translation_marks_absent_and_null_processes),
        CASE(bad_selections_are_refused),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

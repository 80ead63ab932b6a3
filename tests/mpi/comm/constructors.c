/* Making, comparing, naming and freeing intracommunicators.
 * ranks: 5
 * rpi: usysv tcp */
#include "comm/members.h"

#include <sched.h>

static void messages_stay_within_their_communicator(void)
{
    MPI_Comm comms[6] = {WORLD};
    MPI_Group group = group_of(WORLD);
    MPI_Comm_dup(WORLD, &comms[1]);
    MPI_Comm_dup(comms[1], &comms[2]);
    MPI_Comm_split(WORLD, 0, 0, &comms[3]);
    MPI_Comm_create_group(WORLD, group, 7, &comms[4]);
    MPI_Comm_create_group(WORLD, group, 7, &comms[5]);
    for (int i = 0; rank == 0 && i < LENGTH(comms); i++)
        MPI_Send(&i, 1, MPI_INT, 1, 0, comms[i]);
    for (int i = LENGTH(comms) - 1, got; rank == 1 && i >= 0; i--) {
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQ(got, i);
    }
    for (int i = 1; i < LENGTH(comms); i++)
        check_peers(comms[i], LIST(0, 1, 2, 3, 4));
    MPI_Group_free(&group);
}

static void a_message_may_arrive_before_its_communicator_is_made(void)
{
    MPI_Comm copy;
    MPI_Request request;
    int value = rank == 0 ? 42 : 0;
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_idup(WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 0, copy);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    } else if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE);
        CHECK_EQ(value, 42);
    }
    MPI_Comm_free(&copy);
}

static void split_orders_by_key_and_then_by_rank(void)
{
    MPI_Comm part;
    int colors[] = {-1, INT32_MAX, -1, MPI_UNDEFINED, -1},
        keys[] = {INT32_MAX, 0, INT32_MIN, 0, INT32_MIN};
    MPI_Comm_split(WORLD, colors[rank], keys[rank], &part);
    if (rank == 3)
        CHECK(part == MPI_COMM_NULL);
    else if (rank == 1)
        check_peers(part, LIST(1));
    else
        check_peers(part, LIST(2, 4, 0));
}

static void create_takes_disjoint_groups(void)
{
    MPI_Comm part;
    MPI_Group group = rank % 2 ? world_subgroup(LIST(3, 1)) : world_subgroup(LIST(2, 0));
    MPI_Comm_create(WORLD, group, &part);
    MPI_Group_free(&group);
    if (rank == 4)
        CHECK(part == MPI_COMM_NULL);
    else
        check_peers(part, LIST(2 + rank % 2, rank % 2));
}

static void create_group_needs_only_the_members(void)
{
    MPI_Comm part;
    MPI_Group group = world_subgroup(LIST(4, 1, 2));
    if (rank != 0) {
        MPI_Comm_create_group(WORLD, group, 0, &part);
        if (rank == 3)
            CHECK(part == MPI_COMM_NULL);
        else
            check_peers(part, LIST(4, 1, 2));
    }
    MPI_Group_free(&group);
    MPI_Comm_dup(WORLD, &part);
    check_peers(part, LIST(0, 1, 2, 3, 4));
}

static MPI_Comm split_by_hint(int type, const char *key, const char *value)
{
    MPI_Comm part;
    MPI_Info info = info_with(key, value);
    MPI_Comm_split_type(WORLD, type, 0, info, &part);
    MPI_Info_free(&info);
    return part;
}

static void split_type_follows_nodes_and_process_sets(void)
{
    MPI_Comm part;
    MPI_Comm_split_type(WORLD, rank == 2 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, -rank,
                        MPI_INFO_NULL, &part);
    if (rank == 2)
        CHECK(part == MPI_COMM_NULL);
    else
        check_peers(part, LIST(4, 3, 1, 0));
    check_peers(split_by_hint(MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "mpi_shared_memory"),
                LIST(0, 1, 2, 3, 4));
    check_peers(split_by_hint(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF"),
                LIST(rank));
    CHECK(split_by_hint(MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "Teapot") ==
          MPI_COMM_NULL);
}

static void split_type_follows_the_cpu_that_a_rank_is_bound_to(void)
{
    cpu_set_t before, one;
    sched_getaffinity(0, sizeof before, &before);
    int cpu = -1, cpus[5], expected[5], count = 0;
    for (int skip = rank % CPU_COUNT(&before); skip >= 0;)
        skip -= CPU_ISSET(++cpu, &before) != 0;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    MPI_Allgather(&cpu, 1, MPI_INT, cpus, 1, MPI_INT, WORLD);
    for (int i = 0; i < size; i++)
        if (cpus[i] == cpu)
            expected[count++] = i;

    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    CHECK(info_says(info, "hwloc://PU", "true"));
    check_peers(split_by_hint(MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "hwloc://PU"),
                expected, count);
    MPI_Comm part;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part);
    CHECK_EQ(part == MPI_COMM_NULL, count == size);
    if (part != MPI_COMM_NULL) {
        int members;
        MPI_Comm_size(part, &members);
        CHECK(members >= count && members < size);
        MPI_Comm_free(&part);
    }
    MPI_Info_free(&info);
    sched_setaffinity(0, sizeof before, &before);
}

static void comparison_has_four_answers(void)
{
    MPI_Comm others[] = {WORLD, MPI_COMM_NULL, MPI_COMM_NULL, MPI_COMM_SELF};
    int expected[] = {MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR, MPI_UNEQUAL}, result;
    MPI_Comm_dup(WORLD, &others[1]);
    MPI_Comm_split(WORLD, 0, -rank, &others[2]);
    for (int i = 0; i < LENGTH(others); i++) {
        MPI_Comm_compare(WORLD, others[i], &result);
        CHECK_EQ(result, expected[i]);
    }
    MPI_Comm_free(&others[1]);
    MPI_Comm_free(&others[2]);
}

static int is_named(MPI_Comm comm, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Comm_get_name(comm, name, &length);
    return strcmp(name, expected) == 0 && length == (int)strlen(expected);
}

static void names_are_trimmed_and_not_inherited(void)
{
    CHECK(is_named(WORLD, "MPI_COMM_WORLD"));
    CHECK(is_named(MPI_COMM_SELF, "MPI_COMM_SELF"));
    CHECK(is_named(MPI_COMM_NULL, "MPI_COMM_NULL"));
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    CHECK(is_named(copy, ""));
    MPI_Comm_set_name(copy, " 100%s  ");
    CHECK(is_named(copy, " 100%s"));
    char name[2 * MPI_MAX_OBJECT_NAME] = "";
    memset(name, 'x', sizeof name - 1);
    MPI_Comm_set_name(copy, name);
    name[MPI_MAX_OBJECT_NAME - 1] = '\0';
    CHECK(is_named(copy, name));
    MPI_Comm_free(&copy);
}

static void hints_are_kept_and_not_inherited(void)
{
    const char *key = "mpi_assert_no_any_tag";
    MPI_Info info = info_with(key, "true");
    MPI_Info_set(info, "unheard_of", "true");
    MPI_Comm hinted, later, plain;
    MPI_Request request;
    MPI_Comm_dup_with_info(WORLD, info, &hinted);
    MPI_Comm_idup_with_info(WORLD, info, &later, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_dup(hinted, &plain);
    CHECK(hint_is(hinted, key, "true") && hint_is(later, key, "true") &&
          hint_is(plain, key, "false"));
    CHECK(!hint_is(hinted, "unheard_of", "true"));
    MPI_Comm_set_info(plain, info);
    CHECK(hint_is(plain, key, "true"));
    MPI_Info_free(&info);
    MPI_Comm_free(&hinted);
    MPI_Comm_free(&later);
    MPI_Comm_free(&plain);
}

static void a_pending_receive_outlives_its_communicator(void)
{
    MPI_Comm copy;
    MPI_Request requests[2];
    int got = -1;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Irecv(&got, 1, MPI_INT, (rank + 1) % size, 0, copy, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, (rank + size - 1) % size, 0, copy, &requests[1]);
    MPI_Comm stale = copy;
    MPI_Comm_free(&copy);
    expect_errors();
    MPI_Comm_set_errhandler(stale, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Comm_free(&stale), MPI_ERR_COMM, "freed already");
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(got, (rank + 1) % size);
}

static void bad_arguments_are_refused(void)
{
    MPI_Comm result, world = WORLD;
    MPI_Group all = group_of(WORLD);
    expect_errors();
    CHECK_ERROR(MPI_Comm_free(&world), MPI_ERR_COMM, "MPI_COMM_WORLD is predefined");
    CHECK_ERROR(MPI_Comm_dup(MPI_COMM_NULL, &result), MPI_ERR_COMM, "MPI_COMM_NULL");
    CHECK_ERROR(MPI_Comm_dup(WORLD, NULL), MPI_ERR_ARG, "newcomm");
    CHECK_ERROR(MPI_Comm_split_type(WORLD, 77, 0, MPI_INFO_NULL, &result), MPI_ERR_ARG,
                "split_type is 77");
    CHECK_ERROR(MPI_Comm_create(MPI_COMM_SELF, all, &result), MPI_ERR_GROUP, "4 of the 5");
    CHECK_ERROR(MPI_Comm_create_group(WORLD, all, MPI_ANY_TAG, &result), MPI_ERR_TAG, "tag");
    CHECK_ERROR(MPI_Comm_remote_size(WORLD, &(int){0}), MPI_ERR_COMM, "not an intercommunicator");
    MPI_Group_free(&all);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(messages_stay_within_their_communicator),
        CASE(a_message_may_arrive_before_its_communicator_is_made),
        CASE(split_orders_by_key_and_then_by_rank),
        CASE(create_takes_disjoint_groups),
        CASE(create_group_needs_only_the_members),
        CASE(split_type_follows_nodes_and_process_sets),
        CASE(split_type_follows_the_cpu_that_a_rank_is_bound_to),
        CASE(comparison_has_four_answers),
        CASE(names_are_trimmed_and_not_inherited),
        CASE(hints_are_kept_and_not_inherited),
        CASE(a_pending_receive_outlives_its_communicator),
        CASE(bad_arguments_are_refused),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

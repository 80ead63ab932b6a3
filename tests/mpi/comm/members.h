/* Checks of who is in a group or a communicator. */
#pragma once

#include "check.h"

/* A list of ints, and then its length. */
#define LIST(...) (int[]){__VA_ARGS__}, LENGTH(((int[]){__VA_ARGS__}))

static inline MPI_Group group_of(MPI_Comm comm)
{
    MPI_Group group;
    MPI_Comm_group(comm, &group);
    return group;
}

static inline MPI_Group world_subgroup(const int *ranks, int count)
{
    MPI_Group world = group_of(WORLD), group;
    MPI_Group_incl(world, count, ranks, &group);
    MPI_Group_free(&world);
    return group;
}

/* The group must hold these ranks of the world, in this order. It is freed. */
static inline void check_group(MPI_Group group, const int *expected, int count)
{
    MPI_Group world = group_of(WORLD);
    int members, mine, expected_mine = MPI_UNDEFINED;
    MPI_Group_size(group, &members);
    CHECK_EQ(members, count);
    for (int i = 0; i < count; i++) {
        int in_world;
        MPI_Group_translate_ranks(group, 1, &i, world, &in_world);
        CHECK_EQ(in_world, expected[i]);
        if (in_world == rank)
            expected_mine = i;
    }
    MPI_Group_rank(group, &mine);
    CHECK_EQ(mine, expected_mine);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
}

/* Messages on the communicator must come from these ranks of the world. It is freed. */
static inline void check_peers(MPI_Comm comm, const int *expected, int count)
{
    int is_inter, heard[16];
    MPI_Group group;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    check_group(group, expected, count);
    MPI_Allgather(&rank, 1, MPI_INT, heard, 1, MPI_INT, comm);
    for (int i = 0; i < count; i++)
        CHECK_EQ(heard[i], expected[i]);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static inline int info_says(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    return found && strcmp(value, expected) == 0;
}

/* The same for a communicator's hints. */
static inline int hint_is(MPI_Comm comm, const char *key, const char *expected)
{
    MPI_Info info;
    MPI_Comm_get_info(comm, &info);
    int holds = info_says(info, key, expected);
    MPI_Info_free(&info);
    return holds;
}

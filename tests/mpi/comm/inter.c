/* Intercommunicators, between the even and the odd ranks.
 * ranks: 5
 * rpi: usysv tcp */
#include "comm/members.h"

/* The leaders are ranks 4 and 1. Only they give the arguments that count only for them. */
static MPI_Comm evens_and_odds(void)
{
    MPI_Comm side, inter;
    int leads = rank == 4 || rank == 1;
    MPI_Comm_split(WORLD, rank % 2, 0, &side);
    MPI_Intercomm_create(side, rank % 2 ? 0 : 2, leads ? WORLD : MPI_COMM_NULL,
                         leads ? 5 - rank : -9, 3, &inter);
    MPI_Comm_free(&side);
    return inter;
}

static void check_other_side(MPI_Comm inter)
{
    int remote_size;
    MPI_Comm_remote_size(inter, &remote_size);
    CHECK_EQ(remote_size, rank % 2 ? 3 : 2);
    check_peers(inter, rank % 2 ? (int[]){0, 2, 4} : (int[]){1, 3}, remote_size);
}

static void ranks_name_the_other_side(void)
{
    MPI_Comm inter = evens_and_odds(), copy;
    int local_rank, likeness, got;
    MPI_Comm_rank(inter, &local_rank);
    CHECK_EQ(local_rank, rank / 2);
    MPI_Comm_dup(inter, &copy);
    MPI_Comm_compare(inter, copy, &likeness);
    CHECK_EQ(likeness, MPI_CONGRUENT);
    if (rank < 4) {
        MPI_Sendrecv(&rank, 1, MPI_INT, local_rank, 0, &got, 1, MPI_INT, local_rank, 0, copy,
                     MPI_STATUS_IGNORE);
        CHECK_EQ(got, rank ^ 1);
    }
    check_other_side(copy);
    check_other_side(inter);
}

static void creation_leaves_the_programs_messages_alone(void)
{
    MPI_Request request;
    int got;
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    check_other_side(evens_and_odds());
    MPI_Send(&rank, 1, MPI_INT, rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(got, rank);
}

static void merging_puts_the_high_side_last(void)
{
    MPI_Comm inter = evens_and_odds(), merged;
    MPI_Intercomm_merge(inter, rank % 2 ? 0 : 7, &merged);
    check_peers(merged, LIST(1, 3, 0, 2, 4));
    MPI_Intercomm_merge(inter, rank % 2, &merged);
    check_peers(merged, LIST(0, 2, 4, 1, 3));
    MPI_Intercomm_merge(inter, 1, &merged);
    check_peers(merged, LIST(0, 2, 4, 1, 3));
    MPI_Comm_free(&inter);
}

static void a_part_needs_members_on_both_sides(void)
{
    MPI_Comm inter = evens_and_odds(), part;
    MPI_Comm_split(inter, rank == 2 ? 1 : 0, -rank, &part);
    if (rank == 2)
        CHECK(part == MPI_COMM_NULL);
    else
        check_peers(part, rank % 2 ? (int[]){4, 0} : (int[]){3, 1}, 2);

    MPI_Group group = world_subgroup(LIST(rank % 2 ? 3 : 2));
    MPI_Comm_create(inter, group, &part);
    if (rank == 2 || rank == 3)
        check_peers(part, LIST(5 - rank));
    else
        CHECK(part == MPI_COMM_NULL);
    MPI_Group_free(&group);
    MPI_Comm_free(&inter);
}

static void groups_alone_are_enough(void)
{
    MPI_Group sides[] = {world_subgroup(LIST(0, 2, 4)), world_subgroup(LIST(1, 3))};
    MPI_Group remote = rank == 2 || rank == 3 ? sides[1 - rank % 2] : MPI_GROUP_NULL;
    MPI_Comm inter;
    for (int round = 0; round < 2; round++) {
        MPI_Intercomm_create_from_groups(sides[rank % 2], 1, remote, 1, "org.lamina.test",
                                         MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
        check_other_side(inter);
    }
    MPI_Group_free(&sides[0]);
    MPI_Group_free(&sides[1]);
}

static void the_leaders_error_reaches_its_whole_group(void)
{
    MPI_Comm inter;
    expect_errors();
    CHECK_ERROR(MPI_Intercomm_create(WORLD, 5, WORLD, 0, 0, &inter), MPI_ERR_RANK,
                "local_leader is 5");
    CHECK_ERROR(MPI_Intercomm_create(WORLD, 0, WORLD, 9, 0, &inter), MPI_ERR_RANK,
                "remote_leader is 9");
    CHECK_ERROR(MPI_Intercomm_create(WORLD, 0, WORLD, 1, 0, &inter), MPI_ERR_RANK,
                "a member of local_comm");
    CHECK_ERROR(MPI_Intercomm_create(WORLD, 3, MPI_COMM_NULL, 1, 0, &inter), MPI_ERR_COMM,
                "peer_comm");
    CHECK_ERROR(MPI_Intercomm_merge(WORLD, 0, &inter), MPI_ERR_COMM, "not an intercommunicator");
    MPI_Group all = group_of(WORLD);
    CHECK_ERROR(MPI_Intercomm_create_from_groups(all, 0, all, 1, "", MPI_INFO_NULL,
                                                 MPI_ERRORS_RETURN, &inter),
                MPI_ERR_GROUP, "disjoint");
    MPI_Group_free(&all);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(ranks_name_the_other_side),       CASE(creation_leaves_the_programs_messages_alone),
        CASE(merging_puts_the_high_side_last), CASE(a_part_needs_members_on_both_sides),
        CASE(groups_alone_are_enough),         CASE(the_leaders_error_reaches_its_whole_group),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

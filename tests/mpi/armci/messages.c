/* The calls of message.h.
 * ranks: 1 5 */
#include "layouts.h"

#include <limits.h>

static int node_first(void)
{
    return rank / node_size * node_size;
}

static int node_procs(void)
{
    return armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1);
}

static void messages_report_length_and_sender(void)
{
    CHECK(armci_msg_me() == rank && armci_msg_nproc() == size);
    double start = armci_timer();
    char text[10];
    int length;
    if (rank > 0) {
        armci_msg_snd(3, "hello", rank, 0);
        armci_msg_rcv(4, text, sizeof text, NULL, 0);
        CHECK(memcmp(text, "hello", rank) == 0);
    }
    for (int i = 1; i < size && rank == 0; i++) {
        int sender = armci_msg_rcvany(3, text, sizeof text, &length);
        CHECK_EQ(length, sender);
        armci_msg_snd(4, text, length, sender);
    }
    CHECK(start <= MPI_Wtime() && armci_timer() >= start);
}

#define CHECK_BROADCAST(root, call) \
    do {                            \
        int value = rank;           \
        call;                       \
        CHECK_EQ(value, root);      \
    } while (0)

static void broadcasts_reach_their_scope(void)
{
    int last = size - 1, bytes = sizeof(int), first = node_first(), end = first + node_procs() - 1;
    CHECK_BROADCAST(last, armci_msg_bcast(&value, bytes, last));
    CHECK_BROADCAST(last, armci_msg_brdcst(&value, bytes, last));
    CHECK_BROADCAST(first, armci_msg_clus_brdcst(&value, bytes));
    CHECK_BROADCAST(end, armci_msg_bcast_scope(SCOPE_NODE, &value, bytes, end));
    CHECK_BROADCAST(rank == first ? 0 : rank,
                    armci_msg_bcast_scope(SCOPE_MASTERS, &value, bytes, 0));

    ARMCI_Group world, reversed;
    ARMCI_Group_get_world(&world);
    ARMCIX_Group_split(&world, 0, -rank, &reversed);
    CHECK_BROADCAST(0, armci_msg_group_bcast_scope(SCOPE_ALL, &value, bytes, 0, &reversed));
    if (rank < last)
        CHECK_BROADCAST(last - 1, armci_grp_clus_brdcst(&value, bytes, 1, last, &reversed));
    ARMCI_Group_free(&reversed);
}

static void each_operation_reduces(void)
{
    /* Ranks 0 to 4 give -6, 3, -2, 7 and 2. */
    static const int given[] = {-6, 3, -2, 7, 2};
    static const struct {
        char *op;
        int of_one, of_five;
    } table[] = {
        {"+", -6, 4},
        {"*", -6, 504},
        {"min", -6, -6},
        {"max", -6, 7},
        {"absmin", 6, 2},
        {"absmax", 6, 7},
        {"&&", -6, 1},
        {"||", -6, 1},
        {"&", -6, 2},
        {"|", -6, -1},
        {"and", -6, 2},
        {"or", -6, -1},
        {"max and whatever follows in Fortran's memory", -6, 7},
    };
    for (int i = 0; i < LENGTH(table); i++) {
        int value = given[rank];
        armci_msg_reduce(&value, 1, table[i].op, ARMCI_INT);
        CHECK_EQ(value, size == 1 ? table[i].of_one : table[i].of_five);
    }
}

#define CHECK_TYPE(name, type)                                                           \
    do {                                                                                 \
        type all[] = {1, -rank}, node = 1, group = -rank;                                \
        armci_msg_##name(all, 2, "+");                                                   \
        armci_msg_clus_##name(&node, 1, "+");                                            \
        armci_msg_group_##name(&group, 1, "absmax", &half);                              \
        CHECK(all[0] == size && all[1] * -2 == size * (size - 1));                       \
        CHECK(node == node_procs() && group == ARMCI_Absolute_id(&half, half.size - 1)); \
    } while (0)

static void each_type_and_scope_reduces(void)
{
    ARMCI_Group world, half;
    ARMCI_Group_get_world(&world);
    ARMCIX_Group_split(&world, rank % 2, 0, &half);
    CHECK_TYPE(igop, int);
    CHECK_TYPE(lgop, long);
    CHECK_TYPE(llgop, long long);
    CHECK_TYPE(fgop, float);
    CHECK_TYPE(dgop, double);

    int masters = 1, node = 1, in_both = 1, expected = 0;
    armci_msg_gop_scope(SCOPE_MASTERS, &masters, 1, "+", ARMCI_INT);
    CHECK_EQ(masters, rank == node_first() ? armci_domain_count(ARMCI_DOMAIN_SMP) : 1);
    armci_msg_reduce_scope(SCOPE_NODE, &node, 1, "+", ARMCI_INT);
    CHECK_EQ(node, node_procs());
    armci_msg_group_gop_scope(SCOPE_NODE, &in_both, 1, "+", ARMCI_INT, &half);
    for (int proc = rank % 2; proc < size; proc += 2)
        expected += proc / node_size == rank / node_size;
    CHECK_EQ(in_both, expected);
    ARMCI_Group_free(&half);
}

static void selection_picks_a_whole_record(void)
{
    struct {
        long key;
        int owner;
    } record = {LONG_MAX - size + rank, rank};
    armci_msg_sel(&record, sizeof record, "max", ARMCI_LONG, rank == 0 || rank < size - 1);
    CHECK_EQ(record.owner, size == 1 ? 0 : size - 2);

    struct {
        double key;
        int owner;
    } tie = {0.5, rank};
    armci_msg_sel(&tie, sizeof tie, "min", ARMCI_DOUBLE, 0);
    CHECK_EQ(tie.owner, rank);
    armci_msg_sel_scope(SCOPE_NODE, &tie, sizeof tie, "min", ARMCI_DOUBLE, 1);
    CHECK_EQ(tie.owner, node_first());
}

static void selection_orders_real_numbers_of_both_signs(void)
{
    double least = 1.5 - rank, most = -0.25 * (size - rank), zero[] = {rank ? -0.0 : 0.0, rank};
    armci_msg_sel(&least, sizeof least, "min", ARMCI_DOUBLE, 1);
    armci_msg_sel(&most, sizeof most, "max", ARMCI_DOUBLE, 1);
    armci_msg_sel(zero, sizeof zero, "min", ARMCI_DOUBLE, 1);
    CHECK(least == 2.5 - size && most == -0.25 && zero[1] == 0);
}

static void check_tree(int scope, int first, int step, int count)
{
    int root, up, left, right, index = (rank - first) / step;
    armci_msg_bintree(scope, &root, &up, &left, &right);
    CHECK_EQ(root, first);
    CHECK_EQ(up, index > 0 ? first + (index - 1) / 2 * step : -1);
    CHECK_EQ(left, 2 * index + 1 < count ? first + (2 * index + 1) * step : -1);
    CHECK_EQ(right, 2 * index + 2 < count ? first + (2 * index + 2) * step : -1);
}

static void trees_span_their_scope(void)
{
    check_tree(SCOPE_ALL, 0, 1, size);
    check_tree(SCOPE_NODE, node_first(), 1, node_procs());
    if (rank == node_first())
        check_tree(SCOPE_MASTERS, 0, node_size, armci_domain_count(ARMCI_DOMAIN_SMP));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(messages_report_length_and_sender),
        CASE(broadcasts_reach_their_scope),
        CASE(each_operation_reduces),
        CASE(each_type_and_scope_reduces),
        CASE(selection_picks_a_whole_record),
        CASE(selection_orders_real_numbers_of_both_signs),
        CASE(trees_span_their_scope),
    };
    return run_cases_in_layouts(argc, argv, cases, LENGTH(cases), MPI_THREAD_SINGLE);
}

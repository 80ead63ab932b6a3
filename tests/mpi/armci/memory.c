/* Allocation, groups, and what the procs of a node share.
 * ranks: 1 5 */
#include "layouts.h"

#include <sys/mman.h>

static void addresses_mean_the_same_everywhere(void)
{
    int *memory[MAX_RANKS], *told[MAX_RANKS];
    allocate(memory, 1 + 1000 * (rank + 1));
    told[rank] = memory[rank];
    *memory[rank] = rank + 1;
    ARMCI_Barrier();
    armci_exchange_address((void **)told, size);
    for (int proc = 0; proc < size; proc++) {
        CHECK(told[proc] == memory[proc] && (uintptr_t)memory[proc] % 16 == 0);
        CHECK_EQ(ARMCI_GetValueInt(told[proc], proc), proc + 1);
        if (ARMCI_Same_node(proc))
            CHECK_EQ(*memory[proc], proc + 1);
    }
    ARMCI_Free(memory[rank]);
}

/* The others take the addresses that rank 0 would propose next. */
static void a_taken_address_is_avoided(void)
{
    const size_t bytes = 1UL << 30;
    char *taken = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(taken != MAP_FAILED && munmap(taken, bytes) == 0);
    armci_msg_bcast(&taken, sizeof taken, 0);
    if (rank > 0)
        taken = mmap(taken, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *memory[MAX_RANKS];
    allocate(memory, 4 << 20);
    ARMCI_PutValueInt(7, memory[next], next);
    ARMCI_Barrier();
    CHECK_EQ(*(int *)memory[rank], 7);
    ARMCI_Free(memory[rank]);
    if (rank > 0)
        munmap(taken, bytes);
}

static void some_or_all_may_ask_for_nothing(void)
{
    void *none[MAX_RANKS], *first[MAX_RANKS], *last[MAX_RANKS];
    ARMCI_Malloc(first, rank == 0 ? 4 : 0);
    ARMCI_Malloc(none, 0);
    ARMCI_Malloc_memdev(last, rank == size - 1 ? 4 : 0, "dram");
    for (int proc = 0; proc < size; proc++)
        CHECK(!none[proc] && !first[proc] == (proc != 0) && !last[proc] == (proc != size - 1));
    CHECK_EQ(ARMCI_Free(first[rank]), 0);
    CHECK_EQ(ARMCI_Free(NULL), 0);
    if (rank == 0)
        ARMCI_PutValueInt(9, last[size - 1], size - 1);
    ARMCI_Barrier();
    CHECK_EQ(ARMCI_GetValueInt(last[size - 1], size - 1), 9);
    CHECK_EQ(ARMCI_Free_memdev(last[rank]), 0);
}

static void check_group(ARMCI_Group *group, int count, const int *procs)
{
    int own, members, expected = -1;
    ARMCI_Group_size(group, &members);
    CHECK_EQ(members, count);
    for (int i = 0; i < count; i++) {
        CHECK_EQ(ARMCI_Absolute_id(group, i), procs[i]);
        expected = procs[i] == rank ? i : expected;
    }
    CHECK_EQ(ARMCI_Group_rank(group, &own), 0);
    CHECK_EQ(own, expected);
    CHECK_EQ(group->comm == MPI_COMM_NULL, own < 0);
}

static void groups_list_ranks_of_their_parent(void)
{
    int backwards[MAX_RANKS], first = 0, last = size - 1;
    for (int i = 0; i < size; i++)
        backwards[i] = last - i;
    ARMCI_Group reversed, copy, child;
    ARMCI_Group_create(size, backwards, &reversed);
    CHECK_EQ(ARMCIX_Group_dup(&reversed, &copy), 0);
    check_group(&copy, size, backwards);
    ARMCI_Group_create_child(1, &first, &child, &copy);
    check_group(&child, 1, &last);
    ARMCI_Group_free(&child);
    ARMCI_Group_free(&copy);

    ARMCI_Group_set_default(&reversed);
    ARMCI_Group_get_default(&copy);
    check_group(&copy, size, backwards);
    if (rank == last) { /* The others need not call. */
        ARMCI_Group_create(1, &first, &child);
        check_group(&child, 1, &last);
        CHECK(!ARMCI_Uses_shm_grp(&child));
        ARMCI_Group_free(&child);
    }
    ARMCI_Group_free(&reversed);
    ARMCI_Group_get_default(&copy);
    CHECK_EQ(copy.rank, rank);
}

/* The two groups make different numbers of allocations, and leave one to ARMCI_Finalize. */
static void groups_allocate_apart(void)
{
    ARMCI_Group world, half;
    void *kept[MAX_RANKS], *memory[MAX_RANKS], *told[MAX_RANKS];
    ARMCI_Group_get_world(&world);
    CHECK_EQ(ARMCIX_Group_split(&world, rank % 2, -rank, &half), 0);
    if (rank % 2)
        CHECK_EQ(ARMCI_Malloc_group_memdev(kept, 8, &half, "dram"), 0);
    CHECK_EQ(ARMCI_Malloc_group(memory, sizeof(int), &half), 0);
    told[half.rank] = memory[half.rank];
    armci_exchange_address_grp(told, half.size, &half);
    int neighbour = (half.rank + 1) % half.size, proc = ARMCI_Absolute_id(&half, neighbour);
    ARMCI_PutValueInt(proc, told[neighbour], proc);
    ARMCI_AllFence();
    armci_msg_group_barrier(&half);
    CHECK_EQ(*(int *)memory[half.rank], rank);
    CHECK_EQ(ARMCI_Free_group(memory[half.rank], &half), 0);
    ARMCI_Group_free(&half);
    allocate(memory, 8);
    ARMCI_Free(memory[rank]);
}

static void domains_follow_the_nodes(void)
{
    int own = rank / node_size, first = own * node_size;
    CHECK_EQ(armci_domain_count(ARMCI_DOMAIN_SMP), (size + node_size - 1) / node_size);
    CHECK_EQ(armci_domain_my_id(ARMCI_DOMAIN_SMP), own);
    CHECK_EQ(armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1),
             size - first < node_size ? size - first : node_size);
    for (int proc = 0; proc < size; proc++) {
        int domain = proc / node_size;
        CHECK_EQ(armci_domain_id(ARMCI_DOMAIN_SMP, proc), domain);
        CHECK_EQ(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, domain, proc % node_size), proc);
        CHECK_EQ(armci_domain_same_id(ARMCI_DOMAIN_SMP, proc), domain == own);
        CHECK_EQ(ARMCI_Same_node(proc), domain == own);
    }
    CHECK_EQ(ARMCI_Uses_shm(), size > 1 && node_size > 1);
}

static void the_limit_on_shared_memory_is_only_a_hint(void)
{
    void *memory[MAX_RANKS];
    ARMCI_Set_shm_limit(1);
    allocate(memory, 1 << 16);
    ARMCI_Free(memory[rank]);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(addresses_mean_the_same_everywhere),
        CASE(a_taken_address_is_avoided),
        CASE(some_or_all_may_ask_for_nothing),
        CASE(groups_list_ranks_of_their_parent),
        CASE(groups_allocate_apart),
        CASE(domains_follow_the_nodes),
        CASE(the_limit_on_shared_memory_is_only_a_hint),
    };
    return run_cases_in_layouts(argc, argv, cases, LENGTH(cases), MPI_THREAD_SINGLE);
}

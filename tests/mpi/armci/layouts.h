/* What the ARMCI tests share. ARMCI treats other nodes differently, so each test runs its cases
 * with all ranks on one node, with two to a node, and with one. */
#pragma once

#include "check.h"

#include <armcix.h>

enum { MAX_RANKS = 8 };

static int node_size; /* In the running layout. */
static int next, previous;
static const struct test_case *layout_cases;
static int layout_case_count;

/* Allocates zeroed memory on every rank. */
static inline void allocate(void *pointers, long bytes)
{
    void **addresses = pointers;
    CHECK_EQ(ARMCI_Malloc(addresses, bytes), 0);
    ARMCI_Access_begin(addresses[rank]);
    memset(addresses[rank], 0, bytes);
    ARMCI_Access_end(addresses[rank]);
    ARMCI_Barrier();
}

static inline void run_layout(const char *setting)
{
    CHECK(size <= MAX_RANKS);
    setenv("LAM_ARMCI_NODE_SIZE", setting, 1);
    node_size = *setting ? (int)strtol(setting, NULL, 10) : size;
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    CHECK_EQ(ARMCI_Init(), 0);
    for (int i = 0; i < layout_case_count; i++) {
        char name[200];
        snprintf(name, sizeof name, "%s with nodes of %d", layout_cases[i].name, node_size);
        current_case = name;
        layout_cases[i].run();
        ARMCI_Barrier();
        current_case = "ARMCI_Finalize";
    }
    CHECK_EQ(ARMCI_Finalize(), 0);
}

static inline void real_nodes(void)
{
    run_layout("");
}

static inline void pairs(void)
{
    run_layout("2");
}

static inline void singles(void)
{
    run_layout("1");
}

static inline int run_cases_in_layouts(int argc, char **argv, const struct test_case *cases,
                                       int count, int thread_level)
{
    static const struct test_case layouts[] = {CASE(real_nodes), CASE(pairs), CASE(singles)};
    layout_cases = cases;
    layout_case_count = count;
    return run_cases_threaded(argc, argv, layouts, LENGTH(layouts), thread_level);
}

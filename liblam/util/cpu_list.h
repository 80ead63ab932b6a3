/* Lists of CPUs as users write them, in flags and in rank files:
 *
 *     0,2-3     those CPUs
 *     *         all of them
 *     1:0-2,5   those cores of package 1
 *     0:1:0     a thread of core 1 of package 0
 *     0:0;1     a core of package 0, and CPU 1: a semicolon ends the package
 */
#pragma once

#include "liblam/util/error.h"

enum { LAM_CPU_LIST_ALL = -1, LAM_CPU_LIST_DEPTH = 3, LAM_CPU_LIST_MAX = 65535 };

struct lam_cpu_range {
    int first, last; /* For a star, 0 and LAM_CPU_LIST_ALL. */
};

/* What lies between two commas: CPUs, or packages and their cores, or those and their threads. */
struct lam_cpu_item {
    int depth; /* 1, 2 or 3. A 0 ends the list. */
    struct lam_cpu_range ranges[LAM_CPU_LIST_DEPTH];
};

/* Returns at least one item, for the caller to free(); or NULL if the text is no such list. */
struct lam_cpu_item *lam_cpu_list_parse(const char *text, struct lam_error *error);

/* Only says whether the text is such a list. */
int lam_cpu_list_check(const char *text, struct lam_error *error);

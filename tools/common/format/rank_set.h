/* Saying one thing for many ranks. */
#pragma once

#include <stdbool.h>

/* Ranks that have the same text. */
struct lam_rank_set {
    const char *text;
    int count;
    int *ranks; /* Rising. */
};

/* Groups the ranks whose text is not NULL, in the order of their lowest ranks. The list ends with
 * a count of 0, and one free() releases it. */
struct lam_rank_set *lam_rank_sets_by_text(char *const *texts, int size);

/* Frees each text, and the array. */
void lam_rank_texts_destroy(char **texts, int size);

struct lam_ranks_text {
    char text[96];
};

/* "rank 3", "ranks 0-2,7" or "ranks 0,2,4,6,8,10,... (500 in all)". */
struct lam_ranks_text lam_ranks_describe(const int *ranks, int count);

/* Gathers ranks into sets, and names such sets. */
#include "tools/common/format/rank_set.h"

#include "liblam/util/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RUNS = 4 };

static int by_text(const void *left, const void *right, void *argument)
{
    char *const *texts = argument;
    int a = *(const int *)left, b = *(const int *)right, order = strcmp(texts[a], texts[b]);
    return order ? order : a - b;
}

static int by_lowest_rank(const void *left, const void *right)
{
    return *((const struct lam_rank_set *)left)->ranks -
           *((const struct lam_rank_set *)right)->ranks;
}

struct lam_rank_set *lam_rank_sets_by_text(char *const *texts, int size)
{
    /* One allocation holds the sets and, behind them, the ranks that they point to. */
    struct lam_rank_set *sets = lam_allocate(size + 1, sizeof *sets + sizeof(int));
    int *ranks = (int *)&sets[size + 1], count = 0, set_count = 0;
    for (int rank = 0; rank < size; rank++)
        if (texts[rank])
            ranks[count++] = rank;
    qsort_r(ranks, count, sizeof *ranks, by_text, (void *)texts);
    for (int i = 0; i < count; i++) {
        if (i == 0 || strcmp(texts[ranks[i]], texts[ranks[i - 1]]) != 0)
            sets[set_count++] = (struct lam_rank_set){texts[ranks[i]], 0, &ranks[i]};
        sets[set_count - 1].count++;
    }
    qsort(sets, set_count, sizeof *sets, by_lowest_rank);
    return sets;
}

void lam_rank_texts_destroy(char **texts, int size)
{
    for (int rank = 0; rank < size; rank++)
        free(texts[rank]);
    free(texts);
}

struct lam_ranks_text lam_ranks_describe(const int *ranks, int count)
{
    struct lam_ranks_text result;
    char *at = stpcpy(result.text, count == 1 ? "rank" : "ranks");
    int first = 0;
    for (int runs = 0; first < count && runs < MOST_RUNS; runs++) {
        int last = first;
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        at += sprintf(at, "%c%d", runs ? ',' : ' ', ranks[first]);
        if (last > first)
            at += sprintf(at, "-%d", ranks[last]);
        first = last + 1;
    }
    if (first < count)
        sprintf(at, ",... (%d in all)", count);
    return result;
}

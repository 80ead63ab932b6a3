/* MPI_Dims_create: a search for the factors whose largest and smallest differ least. */
#include "api/topo.h"

enum {
    MOST_DIVISORS = 1600, /* Of any int; 2,095,133,040 has this many. */
    MOST_FACTORS = 31,    /* Above 1. */
};

struct factor_search {
    int divisors[MOST_DIVISORS]; /* In rising order. */
    int divisor_count;
    int length;
    int factors[MOST_FACTORS], best[MOST_FACTORS]; /* In falling order. */
    int best_spread;
};

static void list_divisors(struct factor_search *search, int number)
{
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            search->divisors[search->divisor_count++] = divisor;
    for (int i = search->divisor_count - 1; i >= 0; i--)
        if (number / search->divisors[i] != search->divisors[i])
            search->divisors[search->divisor_count++] = number / search->divisors[i];
}

/* Whether `count` factors, none above `largest`, can multiply to `product`. */
static bool can_reach(int largest, int count, int product)
{
    int64_t reach = 1;
    for (int i = 0; i < count && reach < product; i++)
        reach *= largest;
    return reach >= product;
}

/* Of two answers with the same spread, the one whose small factors are larger wins. */
static void consider(struct factor_search *search)
{
    int at = search->length - 1, spread = search->factors[0] - search->factors[at];
    while (at > 0 && search->factors[at] == search->best[at])
        at--;
    if (spread == search->best_spread && search->factors[at] < search->best[at])
        return;
    search->best_spread = spread;
    memcpy(search->best, search->factors, sizeof search->best);
}

/* Tries the factors from position `at` on, which must multiply to `rest`. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes at most MOST_FACTORS deep. */
static void extend(struct factor_search *search, int at, int rest)
{
    if (at == search->length) {
        consider(search);
        return;
    }
    int limit = at == 0 ? rest : LAM_MIN(rest, search->factors[at - 1]);
    for (int i = 0; i < search->divisor_count && search->divisors[i] <= limit; i++) {
        int factor = search->factors[at] = search->divisors[i];
        if (rest % factor == 0 && search->factors[0] - factor <= search->best_spread &&
            can_reach(factor, search->length - at, rest))
            extend(search, at + 1, rest / factor);
    }
}

int lam_dims_create(int nodes, int ndims, int *dims)
{
    if (nodes <= 0)
        return lam_fail(MPI_ERR_ARG, "nnodes is %d, but must be positive", nodes);
    int rest = nodes, unset = 0;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] < 0)
            return lam_fail(MPI_ERR_DIMS, "dims[%d] is %d, but must not be negative", i, dims[i]);
        if (dims[i] == 0)
            unset++;
        else if (rest % dims[i] == 0)
            rest /= dims[i];
        else
            return lam_fail(MPI_ERR_DIMS, "nnodes is %d, which the given dims do not divide",
                            nodes);
    }
    if (unset == 0)
        return rest == 1 ? MPI_SUCCESS
                         : lam_fail(MPI_ERR_DIMS, "nnodes is %d, but the given dims multiply to %d",
                                    nodes, nodes / rest);
    struct factor_search search = {.length = LAM_MIN(unset, MOST_FACTORS), .best_spread = INT_MAX};
    list_divisors(&search, rest);
    extend(&search, 0, rest);
    for (int i = 0, next = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = next < search.length ? search.best[next++] : 1;
    return MPI_SUCCESS;
}

/* Records and decodes the arguments of constructors. */
#include "libmpi/datatype/contents.h"

#include "api/datatype.h"
#include "libmpi/observer/observer.h"

#include <assert.h>
#include <stdlib.h>

enum { SORTS = LAM_AS_LARGE_COUNT + 1 };

struct lam_contents {
    int combiner;
    struct lam_type *old;
    int64_t lengths[SORTS];
    int64_t numbers[]; /* The integers, then the addresses, then the large counts. */
};

void lam_contents_attach(struct lam_type *type, struct lam_construction construction)
{
    assert(!type->contents && type->object.holds == 1);
    const struct lam_argument *arguments = construction.arguments;
    size_t total = 0;
    for (int i = 0; i < LAM_MOST_ARGUMENTS; i++)
        total += (size_t)arguments[i].length;
    struct lam_contents *contents = lam_allocate(1, sizeof *contents + total * sizeof(int64_t));
    contents->combiner = construction.combiner;
    contents->old = construction.old ? lam_type_hold(construction.old) : NULL;
    int64_t *next = contents->numbers;
    for (unsigned sort = 0; sort < SORTS; sort++) {
        for (int i = 0; i < LAM_MOST_ARGUMENTS; i++) {
            if (arguments[i].sort != sort)
                continue;
            for (int64_t k = 0; k < arguments[i].length; k++)
                *next++ = lam_number(arguments[i].numbers, k);
            contents->lengths[sort] += arguments[i].length;
        }
    }
    type->contents = contents;
    type->handles = 1;
}

int lam_contents_combiner(const struct lam_contents *contents)
{
    return contents ? contents->combiner : MPI_COMBINER_NAMED;
}

void lam_contents_destroy(struct lam_contents *contents)
{
    if (contents && contents->old)
        lam_type_release(contents->old);
    free(contents);
}

static int64_t count_types(const struct lam_type *type)
{
    if (type->contents->combiner == MPI_COMBINER_STRUCT)
        return type->shape.block_count;
    return type->contents->old ? 1 : 0;
}

static int check_width(const struct lam_contents *contents, bool large)
{
    if (large || contents->lengths[LAM_AS_LARGE_COUNT] == 0)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_TYPE, "a large-count constructor made the datatype, so only "
                                  "MPI_Type_get_envelope_c and MPI_Type_get_contents_c decode it");
}

/* `large_counts` is NULL unless the large-count twin was called. */
int lam_type_get_envelope(struct lam_type *type, int64_t *integers, int64_t *addresses,
                          int64_t *large_counts, int64_t *types, int *combiner)
{
    static const struct lam_contents named = {.combiner = MPI_COMBINER_NAMED};
    const struct lam_contents *contents = type->contents ? type->contents : &named;
    *integers = contents->lengths[LAM_AS_INTEGER];
    *addresses = contents->lengths[LAM_AS_ADDRESS];
    if (large_counts)
        *large_counts = contents->lengths[LAM_AS_LARGE_COUNT];
    *types = type->contents ? count_types(type) : 0;
    *combiner = contents->combiner;
    return check_width(contents, large_counts != NULL);
}

static int check_room(const char *what, const void *array, int64_t room, int64_t needed)
{
    if (room < needed)
        return lam_fail(MPI_ERR_ARG, "max_%s is %lld, but the datatype has %lld", what,
                        (long long)room, (long long)needed);
    if (needed > 0 && !array)
        return lam_fail(MPI_ERR_ARG, "array_of_%s is NULL", what);
    return MPI_SUCCESS;
}

/* The program gets the type itself, and must free it unless it is predefined. */
static MPI_Datatype hand_out(struct lam_type *type)
{
    return LAM_HANDLE(MPI_Datatype, lam_observe_handle(lam_type_hand_out(type)));
}

int lam_type_get_contents(struct lam_type *type, int64_t max_integers, int64_t max_addresses,
                          int64_t max_large_counts, int64_t max_types, int *integers,
                          MPI_Aint *addresses, MPI_Count *large_counts, MPI_Datatype *types,
                          bool large)
{
    const struct lam_contents *contents = type->contents;
    if (!contents)
        return lam_fail(MPI_ERR_TYPE, "%s is a named datatype, which has no contents",
                        lam_type_label(type));
    const int64_t *lengths = contents->lengths;
    int rc = check_width(contents, large);
    if (rc == MPI_SUCCESS)
        rc = check_room("integers", integers, max_integers, lengths[LAM_AS_INTEGER]);
    if (rc == MPI_SUCCESS)
        rc = check_room("addresses", addresses, max_addresses, lengths[LAM_AS_ADDRESS]);
    if (rc == MPI_SUCCESS)
        rc =
            check_room("large_counts", large_counts, max_large_counts, lengths[LAM_AS_LARGE_COUNT]);
    if (rc == MPI_SUCCESS)
        rc = check_room("datatypes", types, max_types, count_types(type));
    if (rc != MPI_SUCCESS)
        return rc;

    const int64_t *next = contents->numbers;
    for (int64_t i = 0; i < lengths[LAM_AS_INTEGER]; i++)
        integers[i] = (int)*next++;
    for (int64_t i = 0; i < lengths[LAM_AS_ADDRESS]; i++)
        addresses[i] = *next++;
    for (int64_t i = 0; i < lengths[LAM_AS_LARGE_COUNT]; i++)
        large_counts[i] = *next++;
    for (int64_t i = 0; i < count_types(type); i++)
        types[i] = hand_out(contents->old ? contents->old : type->shape.blocks[i].type);
    return MPI_SUCCESS;
}

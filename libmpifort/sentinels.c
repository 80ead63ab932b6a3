/* The common blocks of the sentinels, and the copies of them that other libraries have. */
#include "libmpifort/sentinels.h"

#include "libmpifort/callbacks.h"

#include <stdatomic.h>
#include <stdint.h>

/* The linker warns of a definition with less alignment than gfortran gives a common block. */
#define DEFINE(Type, block) __attribute__((aligned(64), section(".data"))) Type block;
LAM_FORTRAN_EACH_BLOCK(DEFINE)

#define BLOCK(Type, block) {(const char *)&(block), sizeof(block)},
static const struct common_block {
    const char *start;
    size_t bytes;
} originals[] = {LAM_FORTRAN_EACH_BLOCK(BLOCK)};

enum { BLOCKS = sizeof originals / sizeof *originals };

/* The loader runs one constructor or destructor at a time, so the list has one writer. Any thread
 * reads it, so an entry is never freed: it is vacated, and serves a later copy of that block. */
static struct block_copy {
    struct block_copy *next;
    const struct common_block *original;
    _Atomic uintptr_t start; /* 0 if vacant. */
} * _Atomic copies;

static bool move_copy(const struct common_block *original, uintptr_t from, uintptr_t to)
{
    for (struct block_copy *copy = copies; copy; copy = copy->next)
        if (copy->original == original && copy->start == from) {
            copy->start = to;
            return true;
        }
    return false;
}

void lam_fortran_add_blocks(const void *const blocks[])
{
    for (int i = 0; i < BLOCKS; i++) {
        if (blocks[i] == originals[i].start || move_copy(&originals[i], 0, (uintptr_t)blocks[i]))
            continue;
        struct block_copy *copy = lam_fortran_allocate(sizeof *copy);
        *copy = (struct block_copy){copies, &originals[i], (uintptr_t)blocks[i]};
        copies = copy;
    }
}

void lam_fortran_remove_blocks(const void *const blocks[])
{
    for (int i = 0; i < BLOCKS; i++)
        move_copy(&originals[i], (uintptr_t)blocks[i], 0);
}

/* An address within a copy becomes the one within our own block. Any other stays as it is. */
static const void *original_of(const void *address)
{
    for (struct block_copy *copy = copies; copy; copy = copy->next) {
        uintptr_t start = copy->start, offset = (uintptr_t)address - start;
        if (start && offset < copy->original->bytes)
            return copy->original->start + offset;
    }
    return address;
}

enum sentinel {
    BOTTOM,
    IN_PLACE,
    BUFFER_AUTOMATIC,
    UNWEIGHTED,
    WEIGHTS_EMPTY,
    ERRCODES_IGNORE,
    ARGV_NULL,
    ARGVS_NULL,
    CONVERSION_FN_NULL,
    STATUS_IGNORE,
    STATUSES_IGNORE,
    F08_STATUS_IGNORE,
    F08_STATUSES_IGNORE,
};

/* Inlined, this leaves a comparison for each variable of the wanted sentinel. */
static inline __attribute__((always_inline)) bool is(enum sentinel wanted, const void *original)
{
#define OR_IS(sentinel, variable) || (wanted == (sentinel) && original == (const void *)&(variable))
    return false LAM_FORTRAN_EACH_SENTINEL(OR_IS);
}

/* That of the sentinel's first variable, or NULL. */
static void *address_of(enum sentinel wanted)
{
#define RETURN_IF_WANTED(sentinel, variable) \
    if (wanted == (sentinel))                \
        return (void *)&(variable);
    LAM_FORTRAN_EACH_SENTINEL(RETURN_IF_WANTED)
    return NULL;
}

__attribute__((constructor)) static void publish_status_sentinels(void)
{
    MPI_F_STATUS_IGNORE = address_of(STATUS_IGNORE);
    MPI_F_STATUSES_IGNORE = address_of(STATUSES_IGNORE);
    MPI_F08_STATUS_IGNORE = address_of(F08_STATUS_IGNORE);
    MPI_F08_STATUSES_IGNORE = address_of(F08_STATUSES_IGNORE);
}

void *lam_fortran_detached(void *buffer)
{
    return buffer == MPI_BUFFER_AUTOMATIC ? address_of(BUFFER_AUTOMATIC) : buffer;
}

void *lam_fortran_buffer(void *buffer)
{
    const void *original = original_of(buffer);
    if (is(BOTTOM, original))
        return MPI_BOTTOM;
    if (is(IN_PLACE, original))
        return MPI_IN_PLACE;
    return is(BUFFER_AUTOMATIC, original) ? MPI_BUFFER_AUTOMATIC : buffer;
}

int *lam_fortran_integers(const MPI_Fint *integers)
{
    const void *original = original_of(integers);
    if (is(UNWEIGHTED, original))
        return MPI_UNWEIGHTED;
    if (is(WEIGHTS_EMPTY, original))
        return MPI_WEIGHTS_EMPTY;
    return is(ERRCODES_IGNORE, original) ? MPI_ERRCODES_IGNORE : (int *)integers;
}

bool lam_fortran_has_no_arguments(const char *words)
{
    const void *original = original_of(words);
    return is(ARGV_NULL, original) || is(ARGVS_NULL, original);
}

/* In an executable that is not a PIE, each name of a function has its own address. */
bool lam_fortran_converts(lam_fortran_procedure *function)
{
    return function != mpi_conversion_fn_null_ && function != mpi_conversion_fn_null__ &&
           function != mpi_conversion_fn_null_c_ && !is(CONVERSION_FN_NULL, (const void *)function);
}

/* C programs can mistake one constant for the other unharmed, and so may these. */
static bool is_ignored(const void *status)
{
    const void *original = original_of(status);
    return is(STATUS_IGNORE, original) || is(STATUSES_IGNORE, original) ||
           is(F08_STATUS_IGNORE, original) || is(F08_STATUSES_IGNORE, original);
}

MPI_Status *lam_fortran_status(const MPI_Fint *status)
{
    return is_ignored(status) ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

MPI_Status *lam_fortran_statuses(const MPI_Fint *statuses)
{
    return is_ignored(statuses) ? MPI_STATUSES_IGNORE : (MPI_Status *)statuses;
}

/* The common blocks of the sentinels, and the copies of them that other libraries have. */
#include "libmpifort/sentinels.h"

#include <stdatomic.h>
#include <stdint.h>

/* The linker warns of a definition with less alignment than gfortran gives a common block. */
#define COMMON __attribute__((aligned(64), section(".data")))

COMMON struct lam_fortran_mpipriv1 mpipriv1_;
COMMON struct lam_fortran_mpipriv2 mpipriv2_;
COMMON struct lam_fortran_mpipriv8 mpipriv8_;
COMMON struct lam_fortran_mpiprivc mpiprivc_;
COMMON MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;

#define BLOCK(block) {(const char *)&(block), sizeof(block)},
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

__attribute__((constructor)) static void publish_status_sentinels(void)
{
    MPI_F_STATUS_IGNORE = mpipriv1_.status_ignore;
    MPI_F_STATUSES_IGNORE = mpipriv2_.statuses_ignore;
    MPI_F08_STATUS_IGNORE = &mpipriv8_.status_ignore;
    MPI_F08_STATUSES_IGNORE = &mpipriv8_.statuses_ignore;
}

void *lam_fortran_buffer(void *buffer)
{
    const void *original = original_of(buffer);
    if (original == &mpipriv1_.bottom)
        return MPI_BOTTOM;
    if (original == &mpipriv1_.in_place)
        return MPI_IN_PLACE;
    return original == &mpifcmba_ ? MPI_BUFFER_AUTOMATIC : buffer;
}

int *lam_fortran_integers(const MPI_Fint *integers)
{
    const void *original = original_of(integers);
    if (original == &mpifcmb5_)
        return MPI_UNWEIGHTED;
    if (original == &mpifcmb9_)
        return MPI_WEIGHTS_EMPTY;
    return original == &mpipriv2_.errcodes_ignore ? MPI_ERRCODES_IGNORE : (int *)integers;
}

bool lam_fortran_has_no_arguments(const char *words)
{
    const void *original = original_of(words);
    return original == &mpiprivc_.argv_null || original == &mpiprivc_.argvs_null;
}

/* C programs can mistake one constant for the other unharmed, and so may these. */
static bool is_ignored(const void *status)
{
    const void *original = original_of(status);
    return original == mpipriv1_.status_ignore || original == mpipriv2_.statuses_ignore ||
           original == &mpipriv8_.status_ignore || original == &mpipriv8_.statuses_ignore;
}

MPI_Status *lam_fortran_status(const MPI_Fint *status)
{
    return is_ignored(status) ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

MPI_Status *lam_fortran_statuses(const MPI_Fint *statuses)
{
    return is_ignored(statuses) ? MPI_STATUSES_IGNORE : (MPI_Status *)statuses;
}

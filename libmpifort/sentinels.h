/* Constants such as MPI_IN_PLACE are variables in Fortran, and are known by their addresses. A
 * program may define the common blocks that hold them, so the library reaches those through
 * exported symbols. Each ABI's abi_sentinels.h has two lists:
 *
 *     LAM_FORTRAN_EACH_BLOCK(DO)      DO(Type, symbol) for each block
 *     LAM_FORTRAN_EACH_SENTINEL(DO)   DO(NAME, variable), where NAME is of `enum sentinel` in
 *                                     sentinels.c, and may have several variables or none
 *
 * A library that defines the blocks has copies of its own if it hides its symbols, or is loaded
 * with RTLD_LOCAL. GNU ld defines none, because ours are initialised data, which it prefers to a
 * common block. Other linkers do, so nonshared/blocks.c tells us where the copies are. */
#pragma once

#include "libmpifort/call.h"

#include "abi_sentinels.h"

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint), "statuses need no copy");

#define LAM_FORTRAN_DECLARE_BLOCK(Type, block) LAM_FORTRAN_EXPORT extern Type block;
LAM_FORTRAN_EACH_BLOCK(LAM_FORTRAN_DECLARE_BLOCK)

/* A program or library, whose blocks these are in the order of the list, is loaded or unloaded.
 * Users' binaries call these, so neither they nor that order may change. */
LAM_FORTRAN_EXPORT void lam_fortran_add_blocks(const void *const blocks[]);
LAM_FORTRAN_EXPORT void lam_fortran_remove_blocks(const void *const blocks[]);

/* Whether this is MPI_ARGV_NULL or MPI_ARGVS_NULL. */
bool lam_fortran_has_no_arguments(const char *words);

/* Whether this is neither MPI_CONVERSION_FN_NULL nor its large-count twin. */
bool lam_fortran_converts(lam_fortran_procedure *function);

/* The address that Fortran has for a buffer which MPI_Buffer_detach has returned. */
void *lam_fortran_detached(void *buffer);

/* Each gives the C constant for a sentinel, and any other address as it is. */
void *lam_fortran_buffer(void *buffer);
int *lam_fortran_integers(const MPI_Fint *integers);
MPI_Status *lam_fortran_status(const MPI_Fint *status);
MPI_Status *lam_fortran_statuses(const MPI_Fint *statuses);

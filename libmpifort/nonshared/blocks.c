/* -lmpifort links this into every program and library, where it sees the sentinels' common blocks
 * as the Fortran code beside it does. It may be linked in twice, so all of it is static. */
#include "libmpifort/sentinels.h"

/* This is the first priority that is open to programs. It runs before other constructors, and
 * after other destructors. */
enum { OUTERMOST = 101 };

#define ADDRESS(Type, block) &(block),
static const void *const blocks[] = {LAM_FORTRAN_EACH_BLOCK(ADDRESS)};

__attribute__((constructor(OUTERMOST))) static void load(void)
{
    lam_fortran_add_blocks(blocks);
}

__attribute__((destructor(OUTERMOST))) static void unload(void)
{
    lam_fortran_remove_blocks(blocks);
}

/* The memory that a call borrows. */
#include "libmpifort/call.h"

#include <stdio.h>
#include <stdlib.h>

struct lam_fortran_block {
    struct lam_fortran_block *older;
    void (*finish)(void *room);
    bool allocated;
    max_align_t room[];
};

void *lam_fortran_allocate(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) {
        fprintf(stderr, "MPI's Fortran binding cannot allocate %zu bytes\n", bytes);
        PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
        abort();
    }
    return memory;
}

void *lam_fortran_borrow(struct lam_fortran_call *call, MPI_Count count, size_t size,
                         void (*finish)(void *room))
{
    struct lam_fortran_block *block;
    size_t bytes = sizeof *block + (count > 0 ? (size_t)count * size : 0);
    size_t alignment = _Alignof(max_align_t);
    bytes = (bytes + alignment - 1) / alignment * alignment;
    bool allocated = bytes > sizeof call->room - call->used_bytes;
    if (allocated) {
        block = lam_fortran_allocate(bytes);
    } else {
        block = (void *)(call->room + call->used_bytes);
        call->used_bytes += bytes;
    }
    *block = (struct lam_fortran_block){call->blocks, finish, allocated};
    call->blocks = block;
    return block->room;
}

void lam_fortran_end(struct lam_fortran_call *call)
{
    while (call->blocks) {
        struct lam_fortran_block *block = call->blocks;
        call->blocks = block->older;
        if (block->finish)
            block->finish(block->room);
        if (block->allocated)
            free(block);
    }
}

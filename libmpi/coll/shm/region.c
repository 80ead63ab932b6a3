/* Borrowing shared memory for a communicator, and giving it back when no rank needs it. */
#include "libmpi/coll/shm/region.h"

#include "liblam/list.h"
#include "rpi/base/lend.h"

#include <stdlib.h>

/* What comes before each rank's block. */
struct header {
    _Alignas(128) atomic_int closed; /* By how many ranks. */
};

/* This rank's block. */
struct lam_loan {
    struct lam_list link;
    uint64_t offset;
    size_t bytes;
    int users;
};

/* Loans that this rank has closed, while others may still be reading. */
static struct lam_list closing = {&closing, &closing};

static void give_back_unused(void)
{
    LAM_LIST_EACH(loan, &closing, struct lam_loan, link) {
        struct header *header = lam_rpi_address(loan->offset);
        /* Pairs with the release in lam_region_close(). */
        if (atomic_load_explicit(&header->closed, memory_order_acquire) < loan->users)
            continue;
        lam_rpi_give_back(loan->offset, loan->bytes);
        lam_list_remove(&loan->link);
        free(loan);
    }
}

void lam_region_open(struct lam_region *region, size_t bytes, struct lam_steps *steps,
                     struct lam_comm *comm)
{
    give_back_unused();
    region->status = LAM_REGION_UNUSABLE;
    struct lam_loan loan = {.bytes = sizeof(struct header) + bytes, .users = comm->size};
    loan.offset = lam_rpi_borrow(loan.bytes);
    uint64_t *offsets = lam_allocate((size_t)comm->size, sizeof *offsets);
    lam_coll_perform(steps, &(struct lam_collective){
                                LAM_ALLGATHER, .comm = comm,
                                .send.first = lam_buffer_of_bytes(&loan.offset, sizeof *offsets),
                                .receive.first = lam_buffer_of_bytes(offsets, sizeof *offsets)});
    int lenders = 0;
    while (lenders < comm->size && offsets[lenders] != 0)
        lenders++;
    if (lenders == comm->size) {
        region->status = LAM_REGION_OPEN;
        region->loan = lam_duplicate(&loan, 1, sizeof loan);
        region->blocks = lam_allocate((size_t)comm->size, sizeof *region->blocks);
        for (int rank = 0; rank < comm->size; rank++)
            region->blocks[rank] = (char *)lam_rpi_address(offsets[rank]) + sizeof(struct header);
    } else if (loan.offset != 0 && steps->failure.kind == LAM_STEPS_OK) {
        /* After a failure the block stays borrowed, since another rank may go on to use it. */
        lam_rpi_give_back(loan.offset, loan.bytes);
    }
    free(offsets);
}

void lam_region_close(struct lam_region *region)
{
    if (region->status != LAM_REGION_OPEN)
        return;
    for (int rank = 0; rank < region->loan->users; rank++) {
        struct header *header = (struct header *)region->blocks[rank] - 1;
        atomic_fetch_add_explicit(&header->closed, 1, memory_order_release);
    }
    lam_list_append(&closing, &region->loan->link);
    free((void *)region->blocks);
    give_back_unused();
}

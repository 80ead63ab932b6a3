/* The info hints of a file. Those of rank 0 count for all. */
#include "libmpi/info/hints.h"
#include "api/io.h"
#include "libmpi/coll/coll.h"

enum { DEFAULT_BUFFER_BYTES = 4 << 20, SMALLEST_BUFFER_BYTES = 1 << 10 };

/* A hint that makes no sense is ignored, as the standard allows. */
static void take_number(const struct lam_info *info, const char *key, int64_t low, int64_t high,
                        int64_t *hint)
{
    long value = 0;
    if (lam_hint_number(info, key, 1, LONG_MAX, &value, &(struct lam_error){0}) == 0 && value > 0)
        *hint = LAM_MAX(low, LAM_MIN(value, high));
}

int lam_file_set_info(struct lam_file *file, struct lam_info *info)
{
    struct lam_file_hints *hints = &file->hints;
    int ranks = file->comm->size;
    /* One aggregator for each node, and two on a single one: a second hides the first's copying,
     * and more only queue for the file's lock. */
    if (hints->aggregators == 0)
        *hints = (struct lam_file_hints){DEFAULT_BUFFER_BYTES,
                                         LAM_MIN(ranks, LAM_MAX(2, lam_self->node_count)), -1};
    take_number(info, "cb_buffer_size", SMALLEST_BUFFER_BYTES, INT_MAX, &hints->buffer_bytes);
    take_number(info, "cb_nodes", 1, ranks, &hints->aggregators);
    int buffering = lam_hint_flag(info, "collective_buffering");
    if (buffering >= 0)
        hints->buffering = buffering;
    return lam_coll_bcast(lam_buffer_of_bytes(hints, sizeof *hints), 0, file->comm);
}

int lam_file_get_info(struct lam_file *file, struct lam_info **info)
{
    *info = lam_info_copy(NULL);
    lam_info_store_number(*info, "cb_buffer_size", file->hints.buffer_bytes);
    lam_info_store_number(*info, "cb_nodes", file->hints.aggregators);
    if (file->hints.buffering >= 0)
        lam_info_store(*info, "collective_buffering", file->hints.buffering ? "true" : "false");
    if (strlen(file->name) < MPI_MAX_INFO_VAL)
        lam_info_store(*info, "filename", file->name);
    lam_info_store(*info, "lam_fcoll", file->fcoll->name);
    lam_info_store_memory_kinds(*info);
    return MPI_SUCCESS;
}

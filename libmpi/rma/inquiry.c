/* What a program may ask of a window, and its name and hints. */
#include "api/comm.h"
#include "api/rma.h"
#include "libmpi/env/memory.h"
#include "libmpi/rma/memory.h"

#include <stdlib.h>

/* The promises that a program may make and read back. Operations are as fast without them. */
static const struct hint {
    const char *key, *initial;
    const char *words[5]; /* The value is a list of these, with commas between. */
    bool fixed;           /* It counts only when the window is made. */
} hints[] = {
    {"no_locks", "false", {"true", "false"}, false},
    {"accumulate_ordering", "rar,raw,war,waw", {"rar", "raw", "war", "waw", "none"}, false},
    {"accumulate_ops", "same_op_no_op", {"same_op", "same_op_no_op"}, false},
    {"mpi_accumulate_granularity", "0", {"0"}, true},
    {"same_size", "false", {"true", "false"}, true},
    {"same_disp_unit", "false", {"true", "false"}, true},
    {"alloc_shared_noncontig", "false", {"true", "false"}, true},
};

static bool has_word(const struct hint *hint, const char *text, size_t length)
{
    for (size_t i = 0; i < LAM_LENGTH(hint->words) && hint->words[i]; i++)
        if (strlen(hint->words[i]) == length && memcmp(hint->words[i], text, length) == 0)
            return true;
    return false;
}

static bool is_valid(const struct hint *hint, const char *value)
{
    for (;;) {
        size_t length = strcspn(value, ",");
        if (!has_word(hint, value, length))
            return false;
        if (!value[length])
            return true;
        value += length + 1;
    }
}

void lam_win_take_hints(struct lam_win *win, const struct lam_info *info)
{
    win->hints = lam_info_copy(NULL);
    for (const struct hint *hint = hints; hint < hints + LAM_LENGTH(hints); hint++) {
        const char *value = lam_info_find(info, hint->key);
        lam_info_store(win->hints, hint->key,
                       value && is_valid(hint, value) ? value : hint->initial);
    }
    const char *alignment = lam_info_find(info, LAM_ALIGNMENT_HINT);
    if (alignment && lam_win_allocates(win) && !lam_win_is_contiguous(win))
        lam_info_store(win->hints, LAM_ALIGNMENT_HINT, alignment);
    lam_info_store_memory_kinds(win->hints);
}

int lam_win_set_info(struct lam_win *win, struct lam_info *info)
{
    for (const struct hint *hint = hints; hint < hints + LAM_LENGTH(hints); hint++) {
        const char *value = lam_info_find(info, hint->key);
        if (value && !hint->fixed && is_valid(hint, value))
            lam_info_store(win->hints, hint->key, value);
    }
    return MPI_SUCCESS;
}

int lam_win_get_info(struct lam_win *win, struct lam_info **info)
{
    *info = lam_info_copy(win->hints);
    return MPI_SUCCESS;
}

bool lam_win_is_contiguous(const struct lam_win *win)
{
    return win->flavor == MPI_WIN_FLAVOR_SHARED &&
           strcmp(lam_info_find(win->hints, "alloc_shared_noncontig"), "true") != 0;
}

void lam_win_label(struct lam_win *win)
{
    char *label =
        win->name[0] ? lam_format("window %s", win->name) : lam_format("window #%d", win->number);
    lam_comm_set_name(win->comm, label);
    free(label);
}

int lam_win_set_name(struct lam_win *win, const char *name)
{
    lam_object_name_store(win->name, name);
    lam_win_label(win);
    return MPI_SUCCESS;
}

static const struct lam_target *first_with_memory(const struct lam_win *win)
{
    for (int rank = 0; rank < win->comm->size; rank++)
        if (win->targets[rank].bytes > 0)
            return &win->targets[rank];
    return win->targets;
}

int lam_win_shared_query(struct lam_win *win, int rank, MPI_Aint *bytes, int64_t *unit, void **base)
{
    if (!bytes)
        return lam_arg_null("size");
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return lam_fail(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    const struct lam_target *target =
        rank == MPI_PROC_NULL ? first_with_memory(win) : &win->targets[rank];
    *bytes = target->mapped ? target->bytes : 0;
    *unit = target->unit;
    /* In contiguous memory even an empty part has a place, from which the others can be found. */
    *base = *bytes > 0 || lam_win_is_contiguous(win) ? target->base : NULL;
    return MPI_SUCCESS;
}

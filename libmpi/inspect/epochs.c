/* Puts the epochs of windows into a snapshot. Leaving one out can only hide a deadlock. */
#include "libmpi/inspect/epochs.h"

#include "liblam/util/array.h"
#include "libmpi/rma/window.h"

#include <stdio.h>

enum { MOST_EPOCHS = 256 };

static void add(struct lam_snapshot *snapshot, const struct lam_win *win, enum lam_epoch_sort sort,
                int rank)
{
    int process = win->targets[rank].process, count = snapshot->epoch_count;
    struct lam_open_epoch *last = count > 0 ? &snapshot->epochs[count - 1] : NULL;
    if (process >= lam_self->size)
        return;
    if (last && last->context == win->comm->context && last->sort == (int32_t)sort &&
        last->ranks.last == process - 1) {
        last->ranks.last = process;
    } else if (count < MOST_EPOCHS) {
        last = LAM_ARRAY_APPEND(snapshot->epochs, snapshot->epoch_count);
        last->context = win->comm->context;
        last->ranks = (struct lam_rank_span){process, process};
        last->sort = sort;
        snprintf(last->window, sizeof last->window, "%.31s", win->comm->name);
    }
}

static void add_group(struct lam_snapshot *snapshot, const struct lam_win *win,
                      enum lam_epoch_sort sort, const struct lam_epoch_group *group)
{
    for (int i = 0; group->active && i < group->count; i++)
        add(snapshot, win, sort, group->ranks[i]);
}

static void add_window(struct lam_snapshot *snapshot, const struct lam_win *win)
{
    static const enum lam_epoch_sort locks[] = {[LAM_LOCKED_SHARED] = LAM_OPEN_SHARED_LOCK,
                                                [LAM_LOCKED_EXCLUSIVE] = LAM_OPEN_EXCLUSIVE_LOCK,
                                                [LAM_LOCKED_UNCHECKED] = LAM_OPEN_UNCHECKED_LOCK};
    for (int rank = 0; rank < win->comm->size; rank++) {
        const struct lam_target *target = &win->targets[rank];
        if (win->fence_used)
            add(snapshot, win, LAM_OPEN_FENCE, rank);
        else if (target->open && target->lock != LAM_UNLOCKED)
            add(snapshot, win, locks[target->lock], rank);
    }
    add_group(snapshot, win, LAM_OPEN_ACCESS, &win->access);
    add_group(snapshot, win, LAM_OPEN_EXPOSURE, &win->exposure);
}

void lam_inspect_epochs(struct lam_snapshot *snapshot)
{
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        add_window(snapshot, win);
}

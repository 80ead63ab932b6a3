/* Groups. Every operation takes linear time. */
#include "libmpi/comm/group.h"

#include "api/group.h"
#include "libmpi/comm/session.h"
#include "libmpi/observer/observer.h"

#include <stdlib.h>

static struct lam_group empty = {.rank = MPI_UNDEFINED};

static void destroy(struct lam_object *object)
{
    struct lam_group *group = (struct lam_group *)object;
    lam_object_release(group->session);
    lam_object_remove(object);
    free(group);
}

static const struct lam_object_ops object_ops = {.kind = LAM_KIND_GROUP, .destroy = destroy};

void lam_group_prepare(void)
{
    lam_object_predefine(&empty.object, &object_ops, LAM_ID_GROUP_EMPTY);
}

/* A group is built by begin(), then append() at most `room` times, and then finish(). */
static struct lam_group *begin(int room)
{
    struct lam_group *group = lam_allocate(1, sizeof *group + (size_t)room * sizeof(int));
    group->rank = MPI_UNDEFINED;
    return group;
}

static void append(struct lam_group *group, int process)
{
    if (process == lam_self->name.rank)
        group->rank = group->size;
    group->processes[group->size++] = process;
}

static struct lam_group *finish(struct lam_group *group, struct lam_session *session)
{
    if (group->size == 0) {
        free(group);
        return &empty;
    }
    /* A small part of a large group must not keep the room for all of it. */
    group = lam_reallocate(group, 1, sizeof *group + (size_t)group->size * sizeof(int));
    group->session = session;
    lam_object_hold(session);
    lam_object_add(&group->object, &object_ops);
    return group;
}

struct lam_group *lam_group_of_processes(struct lam_session *session, const int *processes,
                                         int count)
{
    struct lam_group *group = begin(count);
    for (int i = 0; i < count; i++)
        append(group, processes[i]);
    return finish(group, session);
}

struct lam_group *lam_group_of_ranks(const struct lam_group *group, const int *ranks, int count)
{
    struct lam_group *part = begin(count);
    for (int i = 0; i < count; i++)
        append(part, group->processes[ranks[i]]);
    return finish(part, group->session);
}

struct lam_group *lam_group_of_job(struct lam_session *session, int first, int count)
{
    struct lam_group *group = begin(count);
    for (int i = 0; i < count; i++)
        append(group, first + i);
    return finish(group, session);
}

void lam_group_release(struct lam_group *group)
{
    if (group != &empty)
        lam_object_release(group);
}

MPI_Group lam_group_hand_out(struct lam_group *group)
{
    if (!group)
        return MPI_GROUP_NULL;
    group->handles++;
    return LAM_HANDLE(MPI_Group, lam_observe_handle(group));
}

int lam_group_free(struct lam_group *group)
{
    if (group != &empty && group->handles == 0)
        return lam_fail(MPI_ERR_GROUP, "the group has been freed already");
    group->handles--;
    lam_group_release(group);
    return MPI_SUCCESS;
}

int *lam_group_ranks_by_process(const struct lam_group *group)
{
    int count = lam_self ? lam_process_count(&lam_engine) : 0;
    int *ranks = lam_allocate((size_t)count, sizeof *ranks);
    for (int process = 0; process < count; process++)
        ranks[process] = MPI_UNDEFINED;
    for (int rank = 0; rank < group->size; rank++)
        ranks[group->processes[rank]] = rank;
    return ranks;
}

bool lam_group_has(const struct lam_group *group, int process)
{
    for (int rank = 0; rank < group->size; rank++)
        if (group->processes[rank] == process)
            return true;
    return false;
}

bool lam_group_is_within_job(const struct lam_group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (group->processes[rank] >= lam_self->size)
            return false;
    return true;
}

int lam_group_count_common(const struct lam_group *one, const struct lam_group *other)
{
    int *in_other = lam_group_ranks_by_process(other);
    int count = 0;
    for (int rank = 0; rank < one->size; rank++)
        count += in_other[one->processes[rank]] != MPI_UNDEFINED;
    free(in_other);
    return count;
}

int lam_group_likeness(const struct lam_group *one, const struct lam_group *other)
{
    if (one->size != other->size)
        return MPI_UNEQUAL;
    if (memcmp(one->processes, other->processes, (size_t)one->size * sizeof(int)) == 0)
        return MPI_IDENT;
    return lam_group_count_common(one, other) == one->size ? MPI_SIMILAR : MPI_UNEQUAL;
}

bool lam_group_comes_first(const struct lam_group *one, const struct lam_group *other)
{
    struct lam_name a = lam_process_name(&lam_engine, one->processes[0]);
    struct lam_name b = lam_process_name(&lam_engine, other->processes[0]);
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

int lam_group_compare(struct lam_group *one, struct lam_group *other, int *result)
{
    *result = lam_group_likeness(one, other);
    return MPI_SUCCESS;
}

int lam_arg_member(int rank, const struct lam_group *group, int class, const char *name)
{
    if (rank >= 0 && rank < group->size)
        return MPI_SUCCESS;
    return lam_fail(class, "%s is %d, but must be from 0 to %d", name, rank, group->size - 1);
}

static int check_rank(const struct lam_group *group, int rank, const char *array, int i)
{
    if (rank >= 0 && rank < group->size)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_RANK, "%s[%d] names rank %d, but the group has %d processes", array, i,
                    rank, group->size);
}

int lam_group_translate_ranks(struct lam_group *from, int count, const int *ranks,
                              struct lam_group *to, int *translated)
{
    int *in_target = NULL; /* Not needed where `to` is the world's group, as it often is. */
    int rc = MPI_SUCCESS;
    for (int i = 0; i < count; i++) {
        if (ranks[i] == MPI_PROC_NULL) {
            translated[i] = MPI_PROC_NULL;
            continue;
        }
        rc = check_rank(from, ranks[i], "ranks1", i);
        if (rc != MPI_SUCCESS)
            break;
        int process = from->processes[ranks[i]];
        if (!in_target && (process >= to->size || to->processes[process] != process))
            in_target = lam_group_ranks_by_process(to);
        translated[i] = in_target ? in_target[process] : process;
    }
    free(in_target);
    return rc;
}

/* Appends the members of `from` that are in `filter`, or those that are not. */
static void append_filtered(struct lam_group *group, const struct lam_group *from,
                            const struct lam_group *filter, bool inside)
{
    int *in_filter = lam_group_ranks_by_process(filter);
    for (int rank = 0; rank < from->size; rank++)
        if ((in_filter[from->processes[rank]] != MPI_UNDEFINED) == inside)
            append(group, from->processes[rank]);
    free(in_filter);
}

int lam_group_filter(struct lam_group *from, struct lam_group *filter, struct lam_group **result,
                     bool inside)
{
    struct lam_group *group = begin(from->size);
    append_filtered(group, from, filter, inside);
    *result = finish(group, from->session);
    return MPI_SUCCESS;
}

struct lam_group *lam_group_joined(const struct lam_group *first, const struct lam_group *second)
{
    struct lam_group *group = begin(first->size + second->size);
    for (int rank = 0; rank < first->size; rank++)
        append(group, first->processes[rank]);
    append_filtered(group, second, first, false);
    return finish(group, first->session ? first->session : second->session);
}

int lam_group_union(struct lam_group *one, struct lam_group *other, struct lam_group **result)
{
    *result = lam_group_joined(one, other);
    return MPI_SUCCESS;
}

/* The ranks that one of the incl and excl calls names. */
struct selection {
    struct lam_group *from;
    struct lam_group *chosen; /* Being built. */
    bool *taken;              /* By rank. */
};

static struct selection begin_selection(struct lam_group *from)
{
    return (struct selection){from, begin(from->size),
                              lam_allocate((size_t)from->size, sizeof(bool))};
}

static int select_rank(struct selection *selection, int rank, const char *array, int i)
{
    int rc = check_rank(selection->from, rank, array, i);
    if (rc != MPI_SUCCESS)
        return rc;
    if (selection->taken[rank])
        return lam_fail(MPI_ERR_RANK, "%s[%d] names rank %d a second time", array, i, rank);
    selection->taken[rank] = true;
    append(selection->chosen, selection->from->processes[rank]);
    return MPI_SUCCESS;
}

static int select_range(struct selection *selection, const int range[3], int i)
{
    int64_t first = range[0], last = range[1], stride = range[2];
    if (stride == 0 || (stride > 0 ? first > last : first < last))
        return lam_fail(MPI_ERR_ARG,
                        "ranges[%d] has the stride %d, which never leads from %d to %d", i,
                        range[2], range[0], range[1]);
    int rc = MPI_SUCCESS;
    for (int64_t step = 0; rc == MPI_SUCCESS && step <= (last - first) / stride; step++)
        rc = select_rank(selection, (int)(first + step * stride), "ranges", i);
    return rc;
}

static int finish_selection(struct selection *selection, int rc, bool include,
                            struct lam_group **result)
{
    free(selection->taken);
    if (rc == MPI_SUCCESS && include) {
        *result = finish(selection->chosen, selection->from->session);
        return rc;
    }
    if (rc == MPI_SUCCESS)
        lam_group_filter(selection->from, selection->chosen, result, false);
    free(selection->chosen);
    return rc;
}

int lam_group_select_ranks(struct lam_group *group, int count, const int *ranks,
                           struct lam_group **result, bool include)
{
    struct selection selection = begin_selection(group);
    int rc = MPI_SUCCESS;
    for (int i = 0; rc == MPI_SUCCESS && i < count; i++)
        rc = select_rank(&selection, ranks[i], "ranks", i);
    return finish_selection(&selection, rc, include, result);
}

int lam_group_select_ranges(struct lam_group *group, int count, const int *ranges,
                            struct lam_group **result, bool include)
{
    struct selection selection = begin_selection(group);
    int rc = MPI_SUCCESS;
    for (int i = 0; rc == MPI_SUCCESS && i < count; i++)
        rc = select_range(&selection, &ranges[3 * (size_t)i], i);
    return finish_selection(&selection, rc, include, result);
}

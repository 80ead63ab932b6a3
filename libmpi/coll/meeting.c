/* Announces meetings, and puts their arguments into words. */
#include "libmpi/coll/meeting.h"

#include "libmpi/coll/coll.h"

#include <stdio.h>
#include <stdlib.h>

void lam_meeting_announce(const struct lam_meeting *meeting)
{
    bool synchronous = false;
    if (!lam_lane_is_closed(&meeting->comm->health, LAM_LANE_COLLECTIVE))
        LAM_OBSERVE(meeting, meeting, &synchronous);
    for (int i = 0; i < LAM_MOST_AGREED; i++)
        free(meeting->agreed[i].value);
    /* A death is for the call itself to notice, if it needs the dead rank. */
    if (synchronous && meeting->blocking)
        lam_coll_barrier(meeting->comm);
}

struct lam_agreed lam_agreed_number(const char *name, int64_t number)
{
    return (struct lam_agreed){name, .value = lam_format("%jd", (intmax_t)number)};
}

struct lam_agreed lam_agreed_flag(const char *name, bool flag)
{
    return (struct lam_agreed){name, .value = lam_format("%s", flag ? "true" : "false")};
}

struct lam_agreed lam_agreed_numbers(const char *name, struct lam_numbers numbers, int count)
{
    enum { MOST_BYTES_EACH = sizeof ", -9223372036854775808" };
    if (count < 0 || (count > 0 && !numbers.items))
        return (struct lam_agreed){0};
    char *text = lam_allocate((size_t)count + 1, MOST_BYTES_EACH), *end = stpcpy(text, "[");
    for (int i = 0; i < count; i++)
        end += snprintf(end, MOST_BYTES_EACH, "%s%jd", i ? ", " : "",
                        (intmax_t)lam_number(numbers, i));
    *end = ']';
    return (struct lam_agreed){name, .value = text};
}

struct lam_agreed lam_agreed_flags(const char *name, const int *flags, int count)
{
    if (count > 0 && !flags)
        return (struct lam_agreed){0};
    int *bits = lam_allocate((size_t)count, sizeof *bits);
    for (int i = 0; i < count; i++)
        bits[i] = flags[i] != 0;
    struct lam_agreed agreed = lam_agreed_numbers(name, LAM_NUMBERS(bits), count);
    free(bits);
    return agreed;
}

/* The ranks of an intracommunicator may give different groups, if each group's members agree. */
struct lam_agreed lam_agreed_group(const struct lam_group *group, const struct lam_comm *comm)
{
    int *ranks_by_process = lam_group_ranks_by_process(comm->group);
    int *ranks = lam_allocate((size_t)group->size, sizeof *ranks);
    for (int i = 0; i < group->size; i++)
        ranks[i] = LAM_MAX(ranks_by_process[group->processes[i]], -1);
    struct lam_agreed agreed = lam_agreed_numbers("group", LAM_NUMBERS(ranks), group->size);
    agreed.among = comm->local ? NULL : group;
    free(ranks);
    free(ranks_by_process);
    return agreed;
}

struct lam_agreed lam_agreed_split_type(int type)
{
    const char *name = type == MPI_COMM_TYPE_SHARED            ? "SHARED"
                       : type == MPI_COMM_TYPE_HW_GUIDED       ? "HW_GUIDED"
                       : type == MPI_COMM_TYPE_HW_UNGUIDED     ? "HW_UNGUIDED"
                       : type == MPI_COMM_TYPE_RESOURCE_GUIDED ? "RESOURCE_GUIDED"
                                                               : NULL;
    return (struct lam_agreed){"split_type",
                               .value = name ? lam_format("MPI_COMM_TYPE_%s", name) : NULL};
}

/* Programs pass anything for the weights of no edges. */
struct lam_agreed lam_agreed_weights(const int *weights, int count)
{
    const char *words = weights == MPI_UNWEIGHTED ? "MPI_UNWEIGHTED" : "an array";
    return (struct lam_agreed){"weights", .value = count > 0 ? lam_format("%s", words) : NULL};
}

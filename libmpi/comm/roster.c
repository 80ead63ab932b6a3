/* Writing and reading rosters. */
#include "libmpi/comm/roster.h"

#include <stdlib.h>

struct lam_roster lam_roster_write(const struct lam_group *group)
{
    struct lam_name *names = lam_allocate((size_t)group->size, sizeof *names);
    for (int rank = 0; rank < group->size; rank++)
        names[rank] = lam_process_name(group->processes[rank]);
    return (struct lam_roster){names, (size_t)group->size * sizeof *names};
}

struct lam_group *lam_roster_read(struct lam_roster roster, struct lam_session *session)
{
    const struct lam_name *names = roster.data;
    int size = (int)(roster.bytes / sizeof *names);
    int *processes = lam_allocate((size_t)size, sizeof *processes);
    for (int rank = 0; rank < size; rank++)
        processes[rank] = lam_process_named(names[rank]);
    struct lam_group *group = lam_group_of_processes(session, processes, size);
    free(processes);
    return group;
}

/* Receives mpirun's descriptors, and puts them in place in a rank. */
#include "lamd/services/descriptors.h"

#include "liblam/util/limits.h"
#include "liblam/util/memory.h"

#include "lamd/net/link.h"
#include "lamd/services/client.h"
#include "liblam/util/array.h"
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void lam_descriptors_take(struct lam_client *client, struct lam_wire *request)
{
    struct lam_descriptors *all = &client->descriptors;
    int number = lam_wire_get_int(request);
    int least = all->count > 0 ? all->items[all->count - 1].copy + 1 : 0;
    rlim_t limit = lam_limits_given(RLIMIT_NOFILE);
    int copy = (rlim_t)number < limit
                   ? fcntl(lam_link_received(client->link), F_DUPFD_CLOEXEC, least)
                   : -1;
    if (copy < 0) {
        struct lam_error error;
        lam_error_set(&error,
                      "cannot give the ranks descriptor %d: their daemon may have only %ld open "
                      "files. Raise ulimit -Hn, or close the descriptors that they do not need",
                      number, (long)limit);
        lam_descriptors_clear(all);
        lam_link_refuse(client->link, error.text);
        return;
    }
    *LAM_ARRAY_APPEND(all->items, all->count) = (struct lam_passed_descriptor){number, copy};
    lam_link_send(client->link, LAM_REPLY, NULL);
}

/* As in memmove(), the order keeps a move from overwriting a copy that is still needed. */
int lam_descriptors_install(const struct lam_descriptors *descriptors)
{
    for (int i = 0; i < descriptors->count; i++) {
        struct lam_passed_descriptor one = descriptors->items[i];
        if ((one.number < one.copy && dup2(one.copy, one.number) < 0) ||
            (one.number == one.copy && fcntl(one.number, F_SETFD, 0) < 0))
            return -1;
    }
    for (int i = descriptors->count - 1; i >= 0; i--) {
        struct lam_passed_descriptor one = descriptors->items[i];
        if (one.number > one.copy && dup2(one.copy, one.number) < 0)
            return -1;
    }
    return 0;
}

void lam_descriptors_clear(struct lam_descriptors *descriptors)
{
    for (int i = 0; i < descriptors->count; i++)
        close(descriptors->items[i].copy);
    free(descriptors->items);
    *descriptors = (struct lam_descriptors){0};
}

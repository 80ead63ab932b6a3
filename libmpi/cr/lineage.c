/* Names communicators. The names are part of the stored format. */
#include "libmpi/cr/lineage.h"

#include <assert.h>
#include <string.h>

/* A program that makes each communicator from the last must not pay for ever longer names. */
enum { LONGEST_LINEAGE = 256 };

void lam_lineage_assign(struct lam_comm *comm, struct lam_comm *parent)
{
    static unsigned orphans;
    assert(!comm->lineage);
    if (lam_object_is_predefined(&comm->object))
        comm->lineage = lam_format("%s", comm == lam_comm_world ? "world" : "self");
    else if (!parent)
        comm->lineage = lam_format("group/%u", orphans++);
    else if (parent->lineage && strlen(parent->lineage) < LONGEST_LINEAGE)
        comm->lineage = lam_format("%s/%ju", parent->lineage, (uintmax_t)parent->offspring++);
}

/* The values of the job's predefined attributes. */
#include "libmpi/attr/predefined.h"

#include "libmpi/core/object.h"
#include "libmpi/engine/engine.h"
#include "libmpi/error/code.h"

#include <limits.h>

static int tag_ub = INT_MAX, io = MPI_ANY_SOURCE, host = MPI_PROC_NULL;
static int wtime_is_global, appnum, universe_size, tolerant;

int *lam_job_attribute(int key)
{
    if (lam_self && universe_size == 0) {
        wtime_is_global = lam_self->node_count == 1 && !lam_self->movable;
        appnum = lam_self->appnum;
        tolerant = lam_self->tolerant;
        universe_size = LAM_MAX(lam_self->universe_size, lam_self->size);
    }
    static const struct {
        int key, *value;
    } attributes[] = {
        {MPI_TAG_UB, &tag_ub},
        {MPI_IO, &io},
        {MPI_HOST, &host},
        {MPI_WTIME_IS_GLOBAL, &wtime_is_global},
        {MPI_APPNUM, &appnum},
        {MPI_UNIVERSE_SIZE, &universe_size},
        {MPI_LASTUSEDCODE, &lam_last_used_code},
#ifdef MPI_FT
        {MPI_FT, &tolerant},
#endif
    };
    for (size_t i = 0; i < LAM_LENGTH(attributes); i++)
        if (attributes[i].key == key)
            return attributes[i].value;
    return NULL;
}

/* Freeing a communicator. */
#include "api/comm.h"
#include "libmpi/constructors/create.h"
#include "libmpi/p2p/bsend.h"

int lam_comm_retire(struct lam_comm *comm)
{
    if (lam_object_is_predefined(&comm->object))
        return lam_fail(MPI_ERR_COMM, "%s is predefined, and cannot be freed",
                        lam_comm_label(comm));
    if (comm->freed)
        return lam_fail(MPI_ERR_COMM, "%s has been freed already", lam_comm_label(comm));
    int rc = lam_attributes_delete(&comm->object);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_bsend_drop(&comm->bsend);
    comm->freed = true;
    if (comm == lam_comm_parent)
        lam_comm_parent = NULL;
    return MPI_SUCCESS;
}

int lam_comm_free(struct lam_comm *comm)
{
    int rc = lam_comm_retire(comm);
    if (rc == MPI_SUCCESS)
        lam_comm_release(comm);
    return rc;
}

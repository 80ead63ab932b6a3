/* The calls that read and write a status. */
#include "api/request.h"

int lam_test_cancelled(const MPI_Status *status, bool *flag)
{
    *flag = lam_status_cancelled(status);
    return MPI_SUCCESS;
}

int lam_status_set_cancelled(MPI_Status *status, bool flag)
{
    lam_status_store_cancelled(status, flag);
    return MPI_SUCCESS;
}

int lam_status_get_source(const MPI_Status *status, int *source)
{
    *source = status->MPI_SOURCE;
    return MPI_SUCCESS;
}

int lam_status_get_tag(const MPI_Status *status, int *tag)
{
    *tag = status->MPI_TAG;
    return MPI_SUCCESS;
}

int lam_status_get_error(const MPI_Status *status, int *error)
{
    *error = status->MPI_ERROR;
    return MPI_SUCCESS;
}

int lam_status_set_source(MPI_Status *status, int source)
{
    status->MPI_SOURCE = source;
    return MPI_SUCCESS;
}

int lam_status_set_tag(MPI_Status *status, int tag)
{
    status->MPI_TAG = tag;
    return MPI_SUCCESS;
}

int lam_status_set_error(MPI_Status *status, int error)
{
    status->MPI_ERROR = error;
    return MPI_SUCCESS;
}

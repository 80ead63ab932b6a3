/* The calls that read and write a status's mark of cancellation. */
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

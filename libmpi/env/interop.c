/* The statuses that C and Fortran exchange. */
#include "api/interop.h"

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint), "one layout serves all");

/* The Fortran library points these at its own objects when it is loaded. */
static MPI_Status unused[4];
LAM_EXPORT MPI_Fint *MPI_F_STATUS_IGNORE = (MPI_Fint *)&unused[0];
LAM_EXPORT MPI_Fint *MPI_F_STATUSES_IGNORE = (MPI_Fint *)&unused[1];
LAM_EXPORT MPI_F08_status *MPI_F08_STATUS_IGNORE = &unused[2];
LAM_EXPORT MPI_F08_status *MPI_F08_STATUSES_IGNORE = &unused[3];

int lam_arg_real_status(const void *status, const void *ignore, const char *name)
{
    if (status && status == ignore)
        return lam_fail(MPI_ERR_ARG, "%s is MPI_STATUS_IGNORE, which cannot be converted", name);
    return lam_arg_pointer(status, name);
}

int lam_status_convert(const void *from, void *to)
{
    memmove(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

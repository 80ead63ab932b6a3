/* The common blocks of the sentinels. */
#include "libmpifort/sentinels.h"

/* The linker warns of a definition with less alignment than gfortran gives a common block. */
#define COMMON __attribute__((aligned(64)))

COMMON struct lam_fortran_mpipriv1 mpipriv1_;
COMMON struct lam_fortran_mpipriv2 mpipriv2_;
COMMON struct lam_fortran_mpipriv8 mpipriv8_;
COMMON struct lam_fortran_mpiprivc mpiprivc_;
COMMON MPI_Fint mpifcmb5_, mpifcmb9_, mpifcmba_;

__attribute__((constructor)) static void tell_c(void)
{
    MPI_F_STATUS_IGNORE = mpipriv1_.status_ignore;
    MPI_F_STATUSES_IGNORE = mpipriv2_.statuses_ignore;
    MPI_F08_STATUS_IGNORE = &mpipriv8_.status_ignore;
    MPI_F08_STATUSES_IGNORE = &mpipriv8_.statuses_ignore;
}

void *lam_fortran_buffer(void *buffer)
{
    if (buffer == &mpipriv1_.bottom)
        return MPI_BOTTOM;
    if (buffer == &mpipriv1_.in_place)
        return MPI_IN_PLACE;
    return buffer == &mpifcmba_ ? MPI_BUFFER_AUTOMATIC : buffer;
}

int *lam_fortran_integers(const MPI_Fint *integers)
{
    if (integers == &mpifcmb5_)
        return MPI_UNWEIGHTED;
    if (integers == &mpifcmb9_)
        return MPI_WEIGHTS_EMPTY;
    return integers == &mpipriv2_.errcodes_ignore ? MPI_ERRCODES_IGNORE : (int *)integers;
}

/* C programs can mistake one constant for the other unharmed, and so may these. */
static bool is_ignored(const void *status)
{
    return status == mpipriv1_.status_ignore || status == mpipriv2_.statuses_ignore ||
           status == &mpipriv8_.status_ignore || status == &mpipriv8_.statuses_ignore;
}

MPI_Status *lam_fortran_status(const MPI_Fint *status)
{
    return is_ignored(status) ? MPI_STATUS_IGNORE : (MPI_Status *)status;
}

MPI_Status *lam_fortran_statuses(const MPI_Fint *statuses)
{
    return is_ignored(statuses) ? MPI_STATUSES_IGNORE : (MPI_Status *)statuses;
}

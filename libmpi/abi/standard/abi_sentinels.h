/* Fortran's sentinels in the standard ABI, for libmpifort/sentinels.h. The standard leaves them
 * open, so these are the common blocks of libmpifort/modules. */
#pragma once

struct lam_fortran_mpipriv1 {
    MPI_Fint bottom, in_place, status_ignore[MPI_F_STATUS_SIZE];
};

struct lam_fortran_mpipriv2 {
    MPI_Fint statuses_ignore[MPI_F_STATUS_SIZE], errcodes_ignore;
};

struct lam_fortran_mpipriv8 {
    MPI_F08_status status_ignore, statuses_ignore;
};

struct lam_fortran_mpiprivc {
    char argvs_null, argv_null;
};

/* An ABI that shares these blocks may add to both lists. */
#ifndef LAM_FORTRAN_MORE_BLOCKS
#define LAM_FORTRAN_MORE_BLOCKS(DO)
#define LAM_FORTRAN_MORE_SENTINELS(DO)
#endif

#define LAM_FORTRAN_EACH_BLOCK(DO)             \
    DO(struct lam_fortran_mpipriv1, mpipriv1_) \
    DO(struct lam_fortran_mpipriv2, mpipriv2_) \
    DO(struct lam_fortran_mpipriv8, mpipriv8_) \
    DO(struct lam_fortran_mpiprivc, mpiprivc_) \
    DO(MPI_Fint, mpifcmb5_)                    \
    DO(MPI_Fint, mpifcmb9_)                    \
    DO(MPI_Fint, mpifcmba_)                    \
    LAM_FORTRAN_MORE_BLOCKS(DO)

#define LAM_FORTRAN_EACH_SENTINEL(DO)              \
    LAM_FORTRAN_MORE_SENTINELS(DO)                 \
    DO(BOTTOM, mpipriv1_.bottom)                   \
    DO(IN_PLACE, mpipriv1_.in_place)               \
    DO(BUFFER_AUTOMATIC, mpifcmba_)                \
    DO(UNWEIGHTED, mpifcmb5_)                      \
    DO(WEIGHTS_EMPTY, mpifcmb9_)                   \
    DO(ERRCODES_IGNORE, mpipriv2_.errcodes_ignore) \
    DO(ARGV_NULL, mpiprivc_.argv_null)             \
    DO(ARGVS_NULL, mpiprivc_.argvs_null)           \
    DO(STATUS_IGNORE, mpipriv1_.status_ignore)     \
    DO(STATUSES_IGNORE, mpipriv2_.statuses_ignore) \
    DO(F08_STATUS_IGNORE, mpipriv8_.status_ignore) \
    DO(F08_STATUSES_IGNORE, mpipriv8_.statuses_ignore)

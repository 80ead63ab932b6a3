/* Fortran's integer, and its status, which has the layout of C's in every binding. */
typedef int MPI_Fint;
typedef MPI_Status MPI_F08_status;
typedef MPI_Status MPI_F08_Status;

/* The addresses that C code gets when Fortran passes MPI_STATUS_IGNORE or MPI_STATUSES_IGNORE. */
extern MPI_Fint *MPI_F_STATUS_IGNORE;
extern MPI_Fint *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE;
extern MPI_F08_status *MPI_F08_STATUSES_IGNORE;

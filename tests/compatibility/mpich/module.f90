! What MPICH's mpi_f08 has in its modules, and the names that it gives procedures.
program module
  use mpi_f08
  use pmpi_f08, only: PMPI_Allreduce, PMPI_Comm_size
  implicit none
  class(*), allocatable :: anything
  type(MPI_Status) :: status, copy
  integer :: as_array(MPI_STATUS_SIZE), bytes, ranks, ierror, sums(3)
  complex(8) :: numbers(2, 2)

  call MPI_Init()
  call PMPI_Comm_size(MPI_COMM_WORLD, ranks)
  sums = [1, 2, 3]
  call PMPI_Allreduce(MPI_IN_PLACE, sums(::2), 2_MPI_COUNT_KIND, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Sizeof(numbers, bytes)
  status%MPI_TAG = 7
  call MPI_Status_f082f(status, as_array)
  call MPI_Status_f2f08(as_array, copy)
  allocate (anything, source=MPI_COMM_SELF)
  ierror = -1
  call MPI_Pcontrol(1, ierror)
  print '(*(g0, :, 1x))', ranks, sums, bytes, copy%MPI_TAG, storage_size(anything), ierror, &
    MPI_SUM == MPI_SUM%MPI_VAL, MPI_MAX%MPI_VAL /= MPI_MAX, MPI_COMM_SELF /= MPI_COMM_WORLD
  call MPI_Finalize()
end program

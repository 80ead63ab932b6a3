! Fortran's buffers for --check, marked as those of tests/programs/misfit_buffers.c are.
#define USE_AS(buffer, count, type) call MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF, ierror)
module fields
  real(8) :: pressure(8)
end module

subroutine with_work_space(space)
  use mpi
  integer :: space(*), ierror
  USE_AS(space, 8, MPI_INTEGER)
  ! <past the end of work, which has 64>
  USE_AS(space, 17, MPI_INTEGER)
end subroutine

subroutine without_descriptors()
  use mpi
  use fields
  real(8) :: work(8), first, second
  integer :: ierror, step
  integer(8), allocatable :: ids(:)
  real :: reals(2)
  integer :: words(4)
  equivalence (reals, words)
  common /pair/ first, second
  allocate(ids(5))
  call with_work_space(work)
  USE_AS(first, 2, MPI_DOUBLE_PRECISION)
  USE_AS(reals, 4, MPI_INTEGER)
  USE_AS(ids(2), 4, MPI_INTEGER8)
  ! <past the end of pair_, which has 16>
  USE_AS(first, 3, MPI_DOUBLE_PRECISION)
  ! <taken for MPI_REAL, but work is real(kind=8)>
  USE_AS(work, 8, MPI_REAL)
  ! <taken for MPI_REAL, but pressure is real(kind=8)>
  USE_AS(pressure, 8, MPI_REAL)
  ! <taken for MPI_REAL, but step is integer(kind=4)>
  USE_AS(step, 1, MPI_REAL)
  ! <taken for MPI_INTEGER, but ids is integer(kind=8)>
  USE_AS(ids, 5, MPI_INTEGER)
  ! <past the end of ids, which has 40>
  USE_AS(ids, 6, MPI_INTEGER8)
end subroutine

subroutine with_temporaries(number)
  use mpi
  integer :: number, total, ierror
  real(8) :: later, mean
  call MPI_Allreduce(number + 1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, ierror) ! No mean.
  later = total
  call MPI_Allreduce(later, mean, 1, MPI_REAL8, MPI_SUM, MPI_COMM_SELF, ierror)
  call MPI_Bcast(MEAN, 1, &
  ! <taken for MPI_REAL, but mean is real(kind=8)>
                 MPI_REAL, 0, MPI_COMM_SELF, ierror)
end subroutine

subroutine with_descriptors(grid, old_style)
  use mpi_f08
  real(8) :: grid(4, 4), old_style(1)
  integer :: ierror
  USE_AS(grid(1, 2), 12, MPI_DOUBLE_PRECISION)
  USE_AS(old_style, 16, MPI_DOUBLE_PRECISION)
  USE_AS(grid(1, :), 4, MPI_DOUBLE_PRECISION)
  call MPI_Allreduce(MPI_IN_PLACE, grid, 16, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_SELF)
  ! <reach 8 bytes past the end of the array, which has 32>
  USE_AS(grid(:, 1), 5, MPI_DOUBLE_PRECISION)
  ! <taken for MPI_REAL, but the array is real(kind=8)>
  USE_AS(grid, 16, MPI_REAL)
  ! <taken for MPI_INTEGER8, but the argument is real(kind=8)>
  USE_AS(grid(1, 1), 1, MPI_INTEGER8)
end subroutine

program misfit_arrays
  use mpi_f08
  real(8) :: grid(4, 4) = 0, other(16) = 0
  call MPI_Init()
  call without_descriptors()
  call with_temporaries(command_argument_count())
  call with_descriptors(grid, other)
  call MPI_Finalize()
end program

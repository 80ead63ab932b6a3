! Computes pi as the area under 4 / (1 + x**2), with the module mpi_f08.
!
!   mpifort integrate.f90 -o integrate && mpirun -np 4 ./integrate
program integrate
  use mpi_f08
  implicit none
  integer, parameter :: strips = 1000000
  integer :: rank, ranks, strip
  double precision :: area, x

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  area = 0
  do strip = rank + 1, strips, ranks
    x = (strip - 0.5d0) / strips
    area = area + 4 / (1 + x**2) / strips
  end do
  call MPI_Allreduce(MPI_IN_PLACE, area, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)

  if (rank == 0) print '(a, f12.10, a, i0, a)', 'pi is ', area, ' on ', ranks, ' ranks'
  call MPI_Finalize()
end program

! A string that swings, over ranks and OpenMP threads. It writes its energy to the file "results".
program waves
    use mpi_f08
    implicit none
    integer, parameter :: cells = 40000, steps = 6000
    double precision :: height(0:cells + 1), speed(cells), energy
    integer :: rank, ranks, provided, left, right, step, i, unit

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
    height = [(sin(1d-3 * (rank * cells + i)) + 1d-2 * cos(7d-1 * i), i = 0, cells + 1)]
    speed = 0
    if (rank == 0) open (newunit=unit, file='results')
    do step = 1, steps
        call MPI_Sendrecv(height(1), 1, MPI_DOUBLE_PRECISION, left, 0, height(cells + 1), 1, &
                          MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        call MPI_Sendrecv(height(cells), 1, MPI_DOUBLE_PRECISION, right, 0, height(0), 1, &
                          MPI_DOUBLE_PRECISION, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        !$omp parallel
        !$omp do
        do i = 1, cells
            speed(i) = speed(i) + 0.2d0 * (height(i - 1) - 2 * height(i) + height(i + 1))
        end do
        !$omp do
        do i = 1, cells
            height(i) = height(i) + speed(i)
        end do
        !$omp end parallel
        if (modulo(step, 20) /= 0) cycle
        energy = sum(speed**2)
        call MPI_Allreduce(MPI_IN_PLACE, energy, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
        if (rank /= 0) cycle
        write (unit, '(i6, es26.17)') step, energy
        flush (unit)
    end do
    call MPI_Finalize()
end program

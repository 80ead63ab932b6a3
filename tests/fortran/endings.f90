! Ends badly, in the way that its argument names, after writing to a file.
program endings
  use mpi_f08
  implicit none
  character(20) :: ending, text
  integer :: rank, value, unit

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call get_command_argument(1, ending)
  if (rank == 0) then
    open (3, file='log.txt')
    write (3, '(a)') 'last words'
    open (newunit=unit, file='new.txt')
    write (text, '(a)') 'last words' ! This takes a negative unit too.
    write (unit, '(a)') trim(text)
  end if
  select case (ending)
  case ('abort')
    value = give_up()
  case ('abort_in_print')
    print *, give_up()
  case ('abort_in_write')
    write (3, *) give_up()
  case ('error')
    call MPI_Send(rank, -1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD)
  case ('deadlock')
    call MPI_Recv(value, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ! stuck
  end select
  call MPI_Finalize()

contains

  integer function give_up()
    call MPI_Abort(MPI_COMM_WORLD, 3)
    give_up = 0
  end function
end program

! A profiling layer replaces the standard's specific procedure.
subroutine MPI_Init_f08(ierror)
  use mpi_f08, only: PMPI_Init
  integer, optional, intent(out) :: ierror
  call PMPI_Init(ierror)
  print '(a)', 'MPI_Init was intercepted'
end subroutine

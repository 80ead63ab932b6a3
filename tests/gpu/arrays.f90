! Fortran arrays in device memory, whole and as sections, which the bindings must not read either.
program arrays
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none

  interface
    integer(c_int) function cuInit(flags) bind(c, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function cuRetain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function cuCtxSetCurrent(context) bind(c, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function cuMemAlloc(address, bytes) bind(c, name='cuMemAlloc_v2')
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cuMemcpy(to, from, bytes) bind(c, name='cuMemcpy')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cuStreamSynchronize(stream) bind(c, name='cuStreamSynchronize')
      import
      type(c_ptr), value :: stream
    end function
  end interface

  integer, parameter :: n = 12
  integer, target :: on_host(n, 4), seen(n, 4)
  integer, pointer :: on_device(:, :)
  type(c_ptr) :: context, address
  integer :: rank, step, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (cuInit(0) /= 0) error stop 'cuInit'
  if (cuRetain(context, 0) /= 0) error stop 'cuDevicePrimaryCtxRetain'
  if (cuCtxSetCurrent(context) /= 0) error stop 'cuCtxSetCurrent'
  if (cuMemAlloc(address, c_sizeof(on_host)) /= 0) error stop 'cuMemAlloc'
  call c_f_pointer(address, on_device, shape(on_host))

  do step = 1, 4
    on_host = reshape([(100 * rank + i, i = 1, 4 * n)], shape(on_host))
    if (cuMemcpy(address, c_loc(on_host), c_sizeof(on_host)) /= 0) error stop 'cuMemcpy'
    if (cuStreamSynchronize(c_null_ptr) /= 0) error stop 'cuStreamSynchronize'
    seen = on_host
    call communicate(step, on_host)
    if (all(seen == on_host)) error stop 'the step changes nothing'
    call communicate(step, on_device)
    if (cuMemcpy(c_loc(seen), address, c_sizeof(seen)) /= 0) error stop 'cuMemcpy'
    if (any(seen /= on_host)) error stop 'device memory differs from host memory'
  end do
  call MPI_Finalize()
  if (rank == 0) print '(a)', '4 cases passed'

contains

  subroutine communicate(step, a)
    integer, intent(in) :: step
    integer, asynchronous :: a(:, :)
    type(MPI_Request) :: requests(2)
    select case (step)
    case (1)
      call MPI_Allreduce(MPI_IN_PLACE, a, 4 * n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    case (2)
      call MPI_Irecv(a(1, :), 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
      call MPI_Isend(a(n, :), 4, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2))
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    case (3)
      call MPI_Allreduce(a(1, :), a(n, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    case (4)
      call MPI_Ialltoall(a(1, :), 2, MPI_INTEGER, a(n, :), 2, MPI_INTEGER, MPI_COMM_WORLD, &
                         requests(1))
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    end select
  end subroutine
end program

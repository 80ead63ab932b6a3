! Calls that keep a buffer never use a copy that the compiler made and has freed: they work, or they
! are refused. It runs on 2 ranks, with either module. mpif.h passes nothing by which to tell.
#include "checks.inc"

module wrappers
  use checks
  implicit none
  real(8), parameter :: NUMBERS(6) = [1, 2, 3, 4, 5, 6]
  HANDLE(MPI_Request) :: request, requests(2)

contains

  ! The message comes after the receive has returned.
  subroutine deliver(count)
    integer, intent(in) :: count
    call MPI_Send(NUMBERS, count, MPI_REAL8, 0, 0, MPI_COMM_SELF, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  end subroutine

  subroutine receive_any_rank(values)
    type(*), asynchronous :: values(..)
    call MPI_Irecv(values, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
  end subroutine

  subroutine receive_allocatable(values)
    real(8), allocatable, asynchronous :: values(..)
    call MPI_Irecv(values, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
  end subroutine

  subroutine receive_any_size(values)
    real(8), asynchronous :: values(0:1, 0:*)
    call MPI_Irecv(values, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
  end subroutine

  subroutine receive_any_type(values)
    class(*), asynchronous :: values(0:)
    call MPI_Irecv(values, size(values) / 2, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(size(values) / 2)
  end subroutine
end module

program kept
  use wrappers
  implicit none
  type point
    real(8) :: x, y
  end type
  type(point), allocatable, asynchronous, target :: points(:)
  integer :: peer

  call start()
  peer = 1 - rank
  allocate (points(6), source=point(0, 0))
  call sections()
  call arrays_from_0()
  call blocking_calls()
  call sends()
  call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN, ierror)
  call refused_with_requests()
  call refused_with_windows()
  call refused_with_files()
  deallocate (points)
  call finish()

contains

  subroutine sections()
    real(8), asynchronous :: grid(3, 4)
    real(8), allocatable, asynchronous :: gathered(:, :)
    grid = 0
    call MPI_Irecv(grid(2, :), 4, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(4)
    CHECK(all(grid(2, :) == NUMBERS(:4)) .and. sum(grid) == 10)
    call MPI_Iallreduce(MPI_IN_PLACE, grid(2, :), 4, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    CHECK(all(grid(2, :) == 2 * NUMBERS(:4)))
    if (rank == 0) allocate (gathered(4, 2))
    call MPI_Igather(grid(2, :), 4, MPI_REAL8, gathered, 4, MPI_REAL8, 0, MPI_COMM_WORLD, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    if (rank == 0) CHECK(all(gathered(:, 2) == grid(2, :)))
    call MPI_Irecv(grid(1, 3), 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
    CHECK(all(pack(grid(:, 3:), .true.) == NUMBERS))
  end subroutine

  subroutine received(values)
    real(8), intent(inout) :: values(:)
    CHECK(all(values == NUMBERS))
    values = 0
  end subroutine

  ! The bounds of a temporary start at 0 too.
  subroutine arrays_from_0()
    real(8), asynchronous :: fixed(0:5)
    real(8), allocatable, asynchronous, target :: allocated(:)
    real(8), pointer, asynchronous :: aimed(:)
    class(point), allocatable, asynchronous :: shapes(:)
    integer, asynchronous :: halves(12)
    allocate (allocated(0:5), shapes(0:2))
    aimed => allocated
    call MPI_Irecv(fixed, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
    call received(fixed)
    call MPI_Irecv(allocated, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
    call received(allocated)
    call MPI_Irecv(aimed, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
    call received(allocated)
    call receive_allocatable(allocated)
    call received(allocated)
    call receive_any_size(allocated)
    call received(allocated)
    call receive_any_rank(points%y)
    call received(points%y)
    call receive_any_type(halves)
    CHECK(all(transfer(halves, NUMBERS) == NUMBERS))
    call MPI_Irecv(shapes, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call deliver(6)
    CHECK(shapes(2)%y == 6)
  end subroutine

  subroutine blocking_calls()
    complex(8) :: z(6)
    z = 0
    points%x = NUMBERS
    call MPI_Sendrecv(points%x, 6, MPI_REAL8, 0, 0, points%y, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
    call MPI_Allreduce(points%y, z%re, 6, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, ierror)
    CHECK(all(z == 2 * NUMBERS))
  end subroutine

  ! These are so long that they are read only once the receive is posted.
  subroutine sends()
    integer, parameter :: MANY = 100000
    type(point), allocatable, asynchronous :: cloud(:)
    real(8), allocatable, asynchronous :: got(:)
    integer :: i
    allocate (cloud(MANY), got(MANY))
    cloud%y = [(i, i = 1, MANY)]
    call MPI_Isend(cloud%y, MANY, MPI_REAL8, peer, 0, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Isend(-cloud%y, MANY, MPI_REAL8, peer, 1, MPI_COMM_WORLD, requests(2), ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    do i = 0, 1
      call MPI_Recv(got, MANY, MPI_REAL8, peer, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
      CHECK(all(got == (-1)**i * cloud%y))
    end do
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
    call MPI_Iallreduce(cloud%y, got, MANY, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    CHECK(all(got == 2 * cloud%y))
    call MPI_Isend(cshift(got, 1), MANY, MPI_REAL8, peer, 2, MPI_COMM_WORLD, request, ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_Recv(got, MANY, MPI_REAL8, peer, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    CHECK(all(got == 2 * cshift(cloud%y, 1)))
  end subroutine

  subroutine refused()
    character(MPI_MAX_ERROR_STRING) :: message
    integer :: code, length
    code = ierror
    call MPI_Error_string(code, message, length, ierror)
    CHECK(code == MPI_ERR_BUFFER .and. index(message, 'a component or substring of an array') > 0)
  end subroutine

  subroutine refused_with_requests()
    complex(8), asynchronous :: z(3)
    character(5), asynchronous :: words(3)
    real(8), pointer, asynchronous :: heights(:)
    integer(AINT) :: address
    z = 0
    words = ''
    heights => points%y
    call MPI_Irecv(points%x, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call refused()
    CHECK(request == MPI_REQUEST_NULL)
    call MPI_Irecv(z%re, 3, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call refused()
    call MPI_Irecv(words(:)(2:3), 6, MPI_CHARACTER, 0, 0, MPI_COMM_SELF, request, ierror)
    call refused()
    call MPI_Irecv(heights, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call refused()
    call MPI_Ibcast(points%x, 6, MPI_REAL8, 0, MPI_COMM_SELF, request, ierror)
    call refused()
    call MPI_Send_init(points%x, 6, MPI_REAL8, 0, 0, MPI_COMM_SELF, request, ierror)
    call refused()
    call MPI_Allreduce_init(points%x, z, 6, MPI_REAL8, MPI_SUM, MPI_COMM_SELF, MPI_INFO_NULL, request, ierror)
    call refused()
    call MPI_Psend_init(points%x, 2, 3_MPI_COUNT_KIND, MPI_REAL8, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, request, ierror)
    call refused()
    call MPI_Get_address(points%y, address, ierror)
    call refused()
  end subroutine

  subroutine refused_with_windows()
    real(8), asynchronous :: exposed(6)
    HANDLE(MPI_Win) :: win
    call MPI_Win_create(points%x, 48_AINT, 8, MPI_INFO_NULL, MPI_COMM_SELF, win, ierror)
    call refused()
    call MPI_Win_create(exposed, 48_AINT, 8, MPI_INFO_NULL, MPI_COMM_SELF, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(points%x, 6, MPI_REAL8, 0, 0_AINT, 6, MPI_REAL8, win, ierror)
    call refused()
    call MPI_Get(points%y, 6, MPI_REAL8, 0, 0_AINT, 6, MPI_REAL8, win, ierror)
    call refused()
    call MPI_Put([7d0, 8d0], 2, MPI_REAL8, 0, 0_AINT, 2, MPI_REAL8, win, ierror) ! A constant lasts.
    call MPI_Win_fence(0, win, ierror)
    CHECK(all(exposed(:2) == [7, 8]))
    call MPI_Win_free(win, ierror)
  end subroutine

  subroutine refused_with_files()
    HANDLE(MPI_File) :: file
    call MPI_File_open(MPI_COMM_WORLD, 'kept.dat', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, ierror)
    call MPI_File_iread(file, points%x, 6, MPI_REAL8, request, ierror)
    call refused()
    call MPI_File_write_all_begin(file, points%x, 6, MPI_REAL8, ierror)
    call refused()
    call MPI_File_close(file, ierror)
  end subroutine
end program

! What only mpi_f08 has, on 2 ranks: array sections, large counts and an optional ierror.
#define BINDING_mpi_f08
#include "checks.inc"

program sections
  use checks
  implicit none
  integer, asynchronous :: cube(4, 5, 6), numbered(4, 5, 6), line(120)
  type(MPI_Request) :: request, requests(2)
  integer :: i

  call start()
  numbered = reshape([(i, i = 1, 120)], shape(numbered))
  CHECK(MPI_SUBARRAYS_SUPPORTED)
  call every_count()
  call other_elements()
  call vector_subscripts()
  call components()
  call derived_datatype()
  call collectives()
  call persistent_requests()
  call windows()
  call refusals()
  call assumed_size(numbered)
  call large_counts()
  call finish()

contains

  subroutine every_count()
    integer :: count, received, expected(18)
    type(MPI_Status) :: status
    do count = 0, 18
      expected = pack(numbered(4:1:-2, 1:5:2, 2:4), .true.)
      expected(count + 1:) = 0
      cube = 0
      call MPI_Irecv(cube(2:4, 2:5:3, ::2), count, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
      call MPI_Isend(numbered(4:1:-2, 1:5:2, 2:4), count, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2))
      call MPI_Wait(requests(1), status)
      call MPI_Wait(requests(2), MPI_STATUS_IGNORE)
      call MPI_Get_count(status, MPI_INTEGER, received)
      CHECK(all(pack(cube(2:4, 2:5:3, ::2), .true.) == expected))
      CHECK(sum(cube) == sum(expected) .and. received == count)
    end do
  end subroutine

  subroutine other_elements()
    complex, asynchronous :: numbers(5)
    character(3), asynchronous :: words(4)
    numbers = 0
    call MPI_Irecv(numbers(::2), 5, MPI_REAL, 0, 0, MPI_COMM_SELF, request)
    call MPI_Send([1., 2., 3., 4., 5.], 5, MPI_REAL, 0, 0, MPI_COMM_SELF)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    CHECK(all(nint(numbers%re) == [1, 0, 3, 0, 5]) .and. all(nint(aimag(numbers)) == [2, 0, 4, 0, 0]))
    words = '---'
    call MPI_Irecv(words(::3), 6, MPI_CHARACTER, 0, 0, MPI_COMM_SELF, request)
    call MPI_Send('onetwo', 6, MPI_CHARACTER, 0, 0, MPI_COMM_SELF)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    CHECK(all(words == ['one', '---', '---', 'two']))
  end subroutine

  subroutine vector_subscripts()
    integer :: chosen(2)
    chosen = [4, 2]
    call MPI_Allreduce(numbered(chosen, 1, 1), line, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call MPI_Sendrecv(numbered(1, chosen, 1), 2, MPI_INTEGER, 0, 0, line(3:), 2, MPI_INTEGER, 0, 0, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE)
    CHECK(all(line(:4) == [8, 4, 13, 5]))
  end subroutine

  ! gfortran passes a copy of points%y, but not of a pointer that another procedure aimed there.
  subroutine components()
    type point
      integer :: x, y
    end type
    type(point), target, asynchronous :: points(3)
    integer, pointer, asynchronous :: heights(:)
    points = point(7, 0)
    heights => points%y
    call receive_into(heights)
    CHECK(all(points%x == 7) .and. all(points%y == [1, 2, 3]))
    call MPI_Allreduce(MPI_IN_PLACE, points%y, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    CHECK(all(points%x == 7) .and. all(points%y == [2, 4, 6]))
  end subroutine

  subroutine receive_into(values)
    integer, pointer, asynchronous :: values(:)
    call MPI_Irecv(values, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
    call MPI_Send(numbered, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end subroutine

  ! The datatype applies to the section as if that had no gaps.
  subroutine derived_datatype()
    type(MPI_Datatype) :: alternate
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, alternate)
    call MPI_Type_commit(alternate)
    line = 0
    call MPI_Irecv(line(::10), 1, alternate, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
    line(11) = -1
    call MPI_Isend(numbered(1, :, 1), 1, alternate, 1 - rank, 0, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    CHECK(all(line(:41:10) == [1, -1, 9, 0, 17]) .and. sum(line) == 26)
    call MPI_Irecv(line(::10), 1, alternate, 0, 0, MPI_COMM_SELF, request)
    call MPI_Cancel(request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    CHECK(sum(line) == 26)
    call MPI_Type_free(alternate)
  end subroutine

  subroutine collectives()
    integer :: position
    line = 0
    call MPI_Iallreduce(numbered(1, :, 1), line(:10:2), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1))
    call MPI_Iallgatherv(numbered(rank + 1, :2, 1), 2, MPI_INTEGER, line(2:10:2), [2, 2], [3, 0], &
                         MPI_INTEGER, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    CHECK(all(line(:10) == [2, 2, 10, 6, 18, 0, 26, 1, 34, 5]))
    call MPI_Allreduce(MPI_IN_PLACE, line(:3:2), 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call MPI_Reduce_local(numbered(1, :2, 1), line(2:4:2), 2, MPI_INTEGER, MPI_SUM)
    CHECK(all(line(:4) == [4, 3, 20, 11]))
    position = 0
    call MPI_Pack(numbered(2, :2, 1), 2, MPI_INTEGER, line(:3:2), 8, position, MPI_COMM_SELF)
    CHECK(all(line(:3) == [2, 3, 6]))
  end subroutine

  subroutine persistent_requests()
    integer :: round
    line = 0
    call MPI_Bcast_init(line(::60), 2, MPI_INTEGER, 0, MPI_COMM_WORLD, MPI_INFO_NULL, request)
    do round = 1, 3
      line(::60) = merge([7, 7 * round], [-1, -1], rank == 0)
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      CHECK(all(line(::60) == [7, 7 * round]))
    end do
    line = 0
    call MPI_Request_free(request)
    CHECK(all(line == 0))
  end subroutine

  subroutine windows()
    type(MPI_Win) :: win
    line = 100
    cube = 0
    call MPI_Win_create(line, 480_AINT, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(numbered(1, :3, 1), 3, MPI_INTEGER, 1 - rank, 0_AINT, 3, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(cube(1, 1, :), 4, MPI_INTEGER, 1 - rank, 0_AINT, 4, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    CHECK(all(cube(1, 1, :) == [101, 105, 109, 100, 0, 0]))
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    call MPI_Get(cube(1, 1, :), 1, MPI_2INTEGER, 1 - rank, 0_AINT, 1, MPI_2INTEGER, win, ierror)
    call refused(MPI_ERR_BUFFER, 'its datatype must fit into one element')
    call MPI_Win_fence(0, win)
    call MPI_Win_free(win)
  end subroutine

  subroutine refused(class, words)
    integer, intent(in) :: class
    character(*), intent(in) :: words
    character(MPI_MAX_ERROR_STRING) :: message
    integer :: length
    call MPI_Error_string(ierror, message, length)
    CHECK(ierror == class .and. index(message, words) > 0)
  end subroutine

  subroutine refusals()
    call MPI_Buffer_attach(line(::2), 240, ierror)
    call refused(MPI_ERR_BUFFER, 'buffer is an array section with gaps')
    call MPI_Irecv(line(:5:2), 4, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, request, ierror)
    call refused(MPI_ERR_COUNT, '4 items of the datatype do not fit')
    CHECK(request == MPI_REQUEST_NULL)
  end subroutine

  subroutine assumed_size(values)
    integer, intent(in) :: values(2, *)
    call MPI_Sendrecv(values, 120, MPI_INTEGER, 0, 0, line, 120, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    CHECK(line(120) == 120)
  end subroutine

  subroutine large_counts()
    integer, parameter :: WIDE = MPI_COUNT_KIND
    type(MPI_Datatype) :: vast
    type(MPI_Op) :: op
    procedure(MPI_User_function_c) :: add_count
    integer(WIDE) :: bytes
    call MPI_Type_contiguous(2_WIDE**33, MPI_INTEGER, vast)
    call MPI_Type_size(vast, bytes)
    call MPI_Type_size(vast, i)
    CHECK(bytes == 2_WIDE**35 .and. i == MPI_UNDEFINED)
    call MPI_Type_free(vast)
    call MPI_Allgatherv([rank], 1_WIDE, MPI_INTEGER, line, [1_WIDE, 1_WIDE], [1_AINT, 0_AINT], &
                        MPI_INTEGER, MPI_COMM_WORLD)
    CHECK(all(line(:2) == [1, 0]))
#ifndef FOR_ANOTHER_MPI
    call MPI_Op_create_c(add_count, .true., op)
    call PMPI_Reduce_local(numbered, line, 3_WIDE, MPI_INTEGER, op)
    CHECK(line(1) == 4)
    call MPI_Op_free(op)
#endif
  end subroutine
end program

subroutine add_count(in, inout, count, datatype)
  use checks
  type(c_ptr), value :: in, inout
  integer(MPI_COUNT_KIND) :: count
  type(MPI_Datatype) :: datatype
  integer, pointer :: first
  call c_f_pointer(inout, first)
  if (datatype == MPI_INTEGER) first = first + int(count)
end subroutine

! Each sort of callback, and what passes between Fortran and C, on 2 ranks.
#include "checks.inc"

module procedures
  use checks
  implicit none
  integer(AINT), parameter :: LARGE = 2_AINT**40
  integer(AINT) :: deleted = 0
  integer :: failed_handle = 0, failed_code = 0

  ! See c_side.c.
  interface
    integer(c_int) function c_sees_ignored(status) bind(c)
      import
      type(*) :: status
    end function
    integer(c_intptr_t) function c_reads(comm, keyval, bytes) bind(c)
      import
      integer(c_int), value :: comm, keyval, bytes
    end function
    integer(c_intptr_t) function c_stores_pointer_to(comm, keyval, value) bind(c)
      import
      integer(c_int), value :: comm, keyval, value
    end function
  end interface

contains

  subroutine add_state(comm, keyval, state, in, out, flag, code)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, code
    integer(AINT) :: state, in, out
    logical :: flag
    out = in + state
    flag = comm == MPI_COMM_WORLD .and. keyval /= MPI_KEYVAL_INVALID
    code = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, keyval, value, state, code)
    HANDLE(MPI_Comm) :: comm
    integer :: keyval, code
    integer(AINT) :: value, state
    deleted = value - state
    code = MPI_SUCCESS
  end subroutine

  subroutine old_add_state(comm, keyval, state, in, out, flag, code)
    integer :: comm, keyval, state, in, out, code
    logical :: flag
    out = in + state
    flag = .true.
    code = MPI_SUCCESS
  end subroutine

#ifdef BINDING_mpi_f08
  subroutine append_digit(in_address, inout_address, count, datatype)
    type(c_ptr), value :: in_address, inout_address
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call c_f_pointer(in_address, in, [count])
    call c_f_pointer(inout_address, inout, [count])
#else
  subroutine append_digit(in, inout, count, datatype)
    integer :: count, datatype, in(count), inout(count)
#endif
    if (datatype == MPI_INTEGER) inout = 10 * in + inout
  end subroutine

  subroutine note_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code
    failed_handle = NUMBER(comm)
    failed_code = code
  end subroutine

  subroutine note_file_error(file, code)
    HANDLE(MPI_File) :: file
    integer :: code
    failed_handle = NUMBER(file)
    failed_code = code
  end subroutine

  subroutine query(state, status, code)
    integer(AINT) :: state
    STATUS(status)
    integer :: code
    FIELD(status, MPI_TAG) = int(state)
    code = MPI_SUCCESS
  end subroutine

  subroutine negate(state, code)
    integer(AINT) :: state
    integer :: code
    state = -state
    code = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, code)
    integer(AINT) :: state
    logical :: complete
    integer :: code
    state = state + merge(100, 10, complete)
    code = MPI_SUCCESS
  end subroutine

  subroutine write_with_state(memory, datatype, count, file_data, position, state, code)
#ifdef BINDING_mpi_f08
    type(c_ptr), value :: memory, file_data
#else
    integer, target :: memory, file_data
#endif
    HANDLE(MPI_Datatype) :: datatype
    integer :: count, code
    integer(MPI_OFFSET_KIND) :: position
    integer(AINT) :: state
    integer, pointer :: from, to
#ifdef BINDING_mpi_f08
    call c_f_pointer(memory, from)
    call c_f_pointer(file_data, to)
#else
    from => memory
    to => file_data
#endif
    to = from + int(state)
    code = merge(MPI_SUCCESS, MPI_ERR_ARG, datatype == MPI_INTEGER .and. count == 1 .and. position == 0)
  end subroutine

#ifdef BINDING_mpi_f08
  subroutine read_count(memory, datatype, count, file_data, position, state, code)
    type(c_ptr), value :: memory, file_data
    type(MPI_Datatype) :: datatype
    integer(MPI_COUNT_KIND) :: count
    integer(MPI_OFFSET_KIND) :: position
    integer(AINT) :: state
    integer :: code
    integer, pointer :: to
    call c_f_pointer(memory, to)
    to = merge(-1, 0, count == 1)
    code = MPI_SUCCESS
  end subroutine
#endif

  subroutine four_bytes(datatype, extent, state, code)
    HANDLE(MPI_Datatype) :: datatype
    integer(AINT) :: extent, state
    integer :: code
    extent = 4
    code = MPI_SUCCESS
  end subroutine
end module

program callbacks
  use procedures
  implicit none

  call start()
  call attributes()
  call predefined_attributes()
  call attributes_and_c()
  call operation()
  call error_handlers()
  call generalised_request()
  call data_representation()
  call finish()

contains

  subroutine attributes()
    HANDLE(MPI_Comm) :: copy
    HANDLE(MPI_Datatype) :: twin
    integer :: keyval, dropped
    integer(AINT) :: value
    logical :: flag
    call MPI_Comm_create_keyval(add_state, note_deletion, keyval, 5_AINT, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, dropped, 0_AINT, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, LARGE, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, dropped, 1_AINT, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Comm_get_attr(copy, keyval, value, flag, ierror)
    CHECK(flag .and. value == LARGE + 5)
    call MPI_Comm_get_attr(copy, dropped, value, flag, ierror)
    CHECK(.not. flag .and. value == LARGE + 5)
    call MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval, ierror)
    CHECK(deleted == LARGE - 5)
    call MPI_Comm_free_keyval(keyval, ierror)
    call MPI_Comm_free(copy, ierror)
    CHECK(deleted == LARGE .and. keyval == MPI_KEYVAL_INVALID)

    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, keyval, 0_AINT, ierror)
    call MPI_Type_set_attr(MPI_REAL, keyval, -LARGE, ierror)
    call MPI_Type_dup(MPI_REAL, twin, ierror)
    call MPI_Type_delete_attr(MPI_REAL, keyval, ierror)
    call MPI_Type_get_attr(twin, keyval, value, flag, ierror)
    CHECK(flag .and. value == -LARGE)
    call MPI_Type_free(twin, ierror)
#ifndef BINDING_mpi_f08
    call MPI_Keyval_create(old_add_state, MPI_NULL_DELETE_FN, keyval, -10, ierror)
    call MPI_Attr_put(MPI_COMM_WORLD, keyval, 3, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Attr_get(copy, keyval, dropped, flag, ierror)
    call MPI_Comm_get_attr(copy, keyval, value, flag, ierror)
    CHECK(dropped == -7 .and. value == -7 .and. c_reads(copy, keyval, 4) == -7)
    call MPI_Comm_free(copy, ierror)
    call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, dropped, flag, ierror)
    CHECK(flag .and. dropped == huge(0))
#endif
  end subroutine

  subroutine predefined_attributes()
    HANDLE(MPI_Win) :: win
    integer, target :: memory(3)
    integer(AINT) :: value
    logical :: flag
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_HOST, value, flag, ierror)
    CHECK(flag .and. value == MPI_PROC_NULL)
    call MPI_Win_create(memory, 12_AINT, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, ierror)
    CHECK(value == transfer(c_loc(memory), value))
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, ierror)
    CHECK(value == 12)
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, flag, ierror)
    CHECK(value == 4)
    call MPI_Win_free(win, ierror)
  end subroutine

  subroutine attributes_and_c()
    HANDLE(MPI_Comm) :: comm, copy
    integer :: keyval
    integer(AINT) :: value, address
    logical :: flag
    comm = MPI_COMM_SELF
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keyval, 0_AINT, ierror)
    call MPI_Comm_set_attr(comm, keyval, LARGE, ierror)
    CHECK(c_reads(NUMBER(comm), keyval, 8) == LARGE)
    address = c_stores_pointer_to(NUMBER(comm), keyval, 17)
    call MPI_Comm_dup(comm, copy, ierror)
    call MPI_Comm_get_attr(copy, keyval, value, flag, ierror)
    CHECK(value == address .and. c_reads(NUMBER(copy), keyval, 4) == 17)
    call MPI_Comm_free(copy, ierror)
#if defined BINDING_mpi_f08 && defined FOR_OPENMPI
    CHECK(c_sees_ignored(MPI_STATUS_IGNORE) == 77) ! Its bindings share their sentinels.
#elif defined BINDING_mpi_f08
    CHECK(c_sees_ignored(MPI_STATUS_IGNORE) == 8)
#else
    CHECK(c_sees_ignored(MPI_STATUS_IGNORE(1)) == 77)
#endif
  end subroutine

  subroutine operation()
    HANDLE(MPI_Op) :: op
    integer :: digits(2)
    logical :: commutes
    call MPI_Op_create(append_digit, .false., op, ierror)
    call MPI_Op_commutative(op, commutes, ierror)
    call MPI_Allreduce([1, 5] + rank, digits, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    CHECK(all(digits == [12, 56]) .and. .not. commutes)
    call MPI_Op_free(op, ierror)
  end subroutine

  subroutine error_handlers()
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_File) :: file
    call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(comm, handler, ierror)
    call MPI_Errhandler_free(handler, ierror)
    call MPI_Send(rank, 1, MPI_INTEGER, 0, -9, comm, ierror)
    CHECK(ierror == MPI_ERR_TAG .and. failed_code == ierror .and. failed_handle == NUMBER(comm))
    call MPI_Comm_free(comm, ierror)

    call MPI_File_create_errhandler(note_file_error, handler, ierror)
    call MPI_File_set_errhandler(MPI_FILE_NULL, handler, ierror)
    call MPI_Errhandler_free(handler, ierror)
    call MPI_File_open(MPI_COMM_SELF, 'no such file', MPI_MODE_RDONLY, MPI_INFO_NULL, file, ierror)
    CHECK(failed_code == MPI_ERR_NO_SUCH_FILE .and. file == MPI_FILE_NULL)
    CHECK(failed_handle == NUMBER(file))
  end subroutine

  subroutine generalised_request()
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer(AINT), volatile :: state
    state = 1
    call MPI_Grequest_start(query, negate, cancel, state, request, ierror)
    call MPI_Cancel(request, ierror)
    call MPI_Grequest_complete(request, ierror)
    call MPI_Wait(request, status, ierror)
    CHECK(FIELD(status, MPI_TAG) == 11 .and. state == -11)
  end subroutine

  subroutine data_representation()
    HANDLE(MPI_File) :: file
    integer(MPI_OFFSET_KIND), parameter :: ZERO = 0
    integer :: value
    call MPI_Register_datarep('shifted', MPI_CONVERSION_FN_NULL, write_with_state, four_bytes, &
                              1000_AINT, ierror)
    call MPI_File_open(MPI_COMM_WORLD, 'shifted', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, ierror)
    call MPI_File_set_view(file, ZERO, MPI_INTEGER, MPI_INTEGER, 'shifted', MPI_INFO_NULL, ierror)
    call MPI_File_write_at(file, ZERO + rank, rank, 1, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_read_at(file, ZERO + rank, value, 1, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    CHECK(value == 1000 + rank)
#if defined BINDING_mpi_f08 && !defined FOR_ANOTHER_MPI
    call MPI_Register_datarep_c('counted', read_count, MPI_CONVERSION_FN_NULL_C, four_bytes, 0_AINT)
    call MPI_File_set_view(file, ZERO, MPI_INTEGER, MPI_INTEGER, 'counted', MPI_INFO_NULL)
    call MPI_File_read_at(file, ZERO + rank, value, 1, MPI_INTEGER, MPI_STATUS_IGNORE)
    CHECK(value == -1)
#endif
    call MPI_File_close(file, ierror)
  end subroutine
end program

! Each form of argument that is no callback, on 2 ranks.
#include "checks.inc"

program arguments
  use checks
  implicit none
  HANDLE(MPI_Comm) :: parent

  call start()
  call MPI_Comm_get_parent(parent, ierror)
  if (parent /= MPI_COMM_NULL) then
    call answer_parent()
    stop
  end if
  call buffers()
  call requests_and_statuses()
  call many_requests()
  call strings()
  call logicals_and_weights()
  call arrays_of_datatypes()
  call pointers()
  call files()
  call spawning()
  call errors()
#ifndef FOR_ANOTHER_MPI
  call extensions()
#endif
  call finish()

contains

  subroutine buffers()
    integer, volatile :: sum, text_length
    character(5) :: text
    integer(AINT) :: address(1)
    HANDLE(MPI_Datatype) :: absolute
    sum = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    CHECK(sum == 3 .and. ierror == MPI_SUCCESS)
    text = merge('hello', '     ', rank == 0)
    call MPI_Bcast(text, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
    CHECK(text == 'hello')
    text_length = 5 * rank
    call MPI_Get_address(text_length, address(1), ierror)
    call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierror)
    call MPI_Type_free(absolute, ierror)
    CHECK(text_length == 5 .and. absolute == MPI_DATATYPE_NULL)
    CHECK(MPI_Wtick() > 0 .and. MPI_Wtime() >= 0)
    call MPI_Pcontrol(1)
#ifndef FOR_ANOTHER_MPI
    CHECK(MPI_Aint_diff(MPI_Aint_add(address(1), 24_AINT), address(1)) == 24)
    call MPI_F_sync_reg(sum)
#endif
#ifndef BINDING_mpifh
    call MPI_Sizeof(1d0, sum, ierror)
    CHECK(sum == 8)
    call MPI_Sizeof([1_2, 2_2], sum, ierror)
    CHECK(sum == 2)
    call MPI_Comm_size(size=sum, ierror=ierror, comm=MPI_COMM_SELF)
    CHECK(sum == 1)
#if defined BINDING_mpi_f08 || FOR_OPENMPI != 4
    CHECK(MPI_Comm(3) == MPI_Comm(3) .and. MPI_Win(3) /= MPI_Win(4))
#endif
#endif
  end subroutine

  subroutine requests_and_statuses()
    HANDLE(MPI_Request) :: requests(3)
    STATUS(status)
    STATUSES(statuses, 3)
    integer, volatile :: received(2)
    integer :: index, count, indices(3)
    logical :: flag
    requests = MPI_REQUEST_NULL
    call MPI_Irecv(received, 2, MPI_INTEGER, 1 - rank, MPI_ANY_TAG, MPI_COMM_WORLD, requests(3), ierror)
    call MPI_Send([7], 1, MPI_INTEGER, 1 - rank, 11, MPI_COMM_WORLD, ierror)
    call MPI_Waitany(3, requests, index, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    CHECK(index == 3 .and. requests(3) == MPI_REQUEST_NULL .and. count == 1 .and. received(1) == 7)
    CHECK(FIELD(status, MPI_SOURCE) == 1 - rank .and. FIELD(status, MPI_TAG) == 11)
    call MPI_Testany(3, requests, index, flag, MPI_STATUS_IGNORE, ierror)
    CHECK(index == MPI_UNDEFINED .and. flag)

    call MPI_Irecv(received, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, requests(1), ierror)
    call MPI_Irecv(received(2), 1, MPI_INTEGER, 0, 6, MPI_COMM_SELF, requests(3), ierror)
    call MPI_Testall(3, requests, flag, MPI_STATUSES_IGNORE, ierror)
    CHECK(.not. flag)
    call MPI_Ssend([1], 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, ierror)
    call MPI_Ssend([2], 1, MPI_INTEGER, 0, 6, MPI_COMM_SELF, ierror)
    call MPI_Waitsome(3, requests, count, indices, statuses, ierror)
    CHECK(count == 2 .and. all(indices(:2) == [1, 3]) .and. FIELD_AT(statuses, 2, MPI_TAG) == 6)
    call MPI_Waitsome(3, requests, count, indices, MPI_STATUSES_IGNORE, ierror)
    CHECK(count == MPI_UNDEFINED)

    call MPI_Irecv(received, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, requests(1), ierror)
    call MPI_Cancel(requests(1), ierror)
    call MPI_Wait(requests(1), status, ierror)
    call MPI_Test_cancelled(status, flag, ierror)
    CHECK(flag)
    CHECK(FIELD(MPI_STATUS_IGNORE, MPI_SOURCE) == 0 .and. FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0)
    CHECK(FIELD_AT(MPI_STATUSES_IGNORE, 1, MPI_TAG) == 0)
#if !defined BINDING_mpi_f08 && !defined FOR_OPENMPI
    call MPI_Wait(MPI_REQUEST_NULL, status, ierror)
#endif
#if !defined BINDING_mpifh && !defined FOR_ANOTHER_MPI
    block
      type(MPI_Status) :: as_type
      integer :: as_array(MPI_STATUS_SIZE), again(MPI_STATUS_SIZE)
      as_array = [(10 * index, index = 1, MPI_STATUS_SIZE)]
      call MPI_Status_f2f08(as_array, as_type, ierror)
      call MPI_Status_f082f(as_type, again, ierror)
      CHECK(as_type%MPI_TAG == as_array(MPI_TAG) .and. all(again == as_array))
    end block
#endif
  end subroutine

  subroutine many_requests()
    HANDLE(MPI_Request) :: requests(1000)
    integer, volatile :: received(1000)
    integer :: i
    do i = 1, 1000
      call MPI_Irecv(received(i), 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, requests(i), ierror)
      call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, ierror)
    end do
    call MPI_Waitall(1000, requests, MPI_STATUSES_IGNORE, ierror)
    CHECK(all(requests == MPI_REQUEST_NULL) .and. received(1000) == 1000)
  end subroutine

  subroutine strings()
    character(MPI_MAX_OBJECT_NAME) :: name
    character(MPI_MAX_INFO_VAL) :: longest
#ifdef FOR_ANOTHER_MPI
    ! The mpi_f08 of MPICH 4.0 has C's limit, which counts the terminator.
    integer, parameter :: LONGEST_KEY = min(MPI_MAX_INFO_KEY, 254)
#else
    integer, parameter :: LONGEST_KEY = MPI_MAX_INFO_KEY
#endif
    character(8) :: value
    HANDLE(MPI_Info) :: info
    integer :: length
    logical :: flag
    name = repeat('x', len(name))
    call MPI_Comm_set_name(MPI_COMM_SELF, ' two words   ', ierror)
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    CHECK(name == ' two words' .and. length == 10)

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  colour ', '  dark green ', ierror)
    call MPI_Info_get_nthkey(info, 0, value, ierror)
    CHECK(value == 'colour')
    call MPI_Info_get(info, 'size', 8, value, flag, ierror)
    CHECK(.not. flag .and. value == 'colour')
#if FOR_OPENMPI != 4
    length = 0
    call MPI_Info_get_string(info, 'colour', length, value, flag, ierror)
    CHECK(flag .and. length == 10 .and. value == 'colour')
    length = 6
    call MPI_Info_get_string(info, 'colour', length, value, flag, ierror)
    CHECK(length == 10 .and. value == 'dark g')
    call MPI_Info_get_string(info, 'size', length, value, flag, ierror)
    CHECK(.not. flag .and. length == 10)
    call MPI_Info_free(info, ierror)
    call MPI_Info_create_env(info, ierror)
    CHECK(info /= MPI_INFO_NULL)
#endif
    call MPI_Info_set(info, repeat('k', LONGEST_KEY), repeat('v', MPI_MAX_INFO_VAL), ierror)
    call MPI_Info_get(info, repeat('k', LONGEST_KEY), len(longest), longest, flag, ierror)
    CHECK(longest == repeat('v', MPI_MAX_INFO_VAL))
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine logicals_and_weights()
    HANDLE(MPI_Comm) :: comm, row
    HANDLE(MPI_Group) :: world, last
    integer :: dims(2), coords(2), ranges(3, 1), size, sources, destinations
    logical :: periods(2), weighted
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 1], [.false., .true.], .false., comm, ierror)
    call MPI_Cart_get(comm, 2, dims, periods, coords, ierror)
    CHECK(all(periods .eqv. [.false., .true.]) .and. all(coords == [rank, 0]))
    call MPI_Cart_sub(comm, [.false., .true.], row, ierror)
    call MPI_Comm_size(row, size, ierror)
    CHECK(size == 1)
    call MPI_Comm_free(row, ierror)
    call MPI_Comm_free(comm, ierror)

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [1 - rank], MPI_UNWEIGHTED, 1, &
                                        [1 - rank], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, sources, destinations, weighted, ierror)
    CHECK(.not. weighted)
    call MPI_Comm_free(comm, ierror)
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, dims, MPI_WEIGHTS_EMPTY, 0, dims, &
                                        MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, sources, destinations, weighted, ierror)
    CHECK(weighted)
    call MPI_Comm_free(comm, ierror)

    call MPI_Comm_group(MPI_COMM_WORLD, world, ierror)
    ranges(:, 1) = [1, 1, 1]
    call MPI_Group_range_incl(world, 1, ranges, last, ierror)
    call MPI_Group_rank(last, size, ierror)
    CHECK(size == merge(0, MPI_UNDEFINED, rank == 1))
    call MPI_Group_free(last, ierror)
    call MPI_Group_free(world, ierror)
  end subroutine

  subroutine arrays_of_datatypes()
    HANDLE(MPI_Datatype) :: pair, types(3), unused(1)
    HANDLE(MPI_Comm) :: one_way
    HANDLE(MPI_Request) :: request
    integer(AINT) :: places(2)
    integer, volatile :: values(2), received(2)
    integer :: integers(3), swapped(2)
    call MPI_Type_create_struct(2, [1, 1], [0_AINT, 4_AINT], [MPI_INTEGER, MPI_REAL], pair, ierror)
    types = MPI_BYTE
    call MPI_Type_get_contents(pair, 3, 2, 3, integers, places, types, ierror)
    CHECK(all(types == [MPI_INTEGER, MPI_REAL, MPI_BYTE]) .and. places(2) == 4)
    call MPI_Type_free(pair, ierror)

    values = [10, 20] + rank
    swapped = values
    types = MPI_INTEGER
    call MPI_Ialltoallw(values, [1, 1], [0, 4], types, received, [1, 1], [0, 4], types, &
                        MPI_COMM_WORLD, request, ierror)
    call MPI_Alltoallw(MPI_IN_PLACE, integers, integers, unused, swapped, [1, 1], [0, 4], types, &
                       MPI_COMM_WORLD, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    CHECK(all(swapped == 10 * (rank + 1) + [0, 1]) .and. all(received == swapped))

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank, [0], MPI_UNWEIGHTED, 1 - rank, [1], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., one_way, ierror)
    call MPI_Neighbor_alltoallw(swapped, [1], [4_AINT], types, received, [1], [0_AINT], types, &
                                one_way, ierror)
    CHECK(received(1) == merge(10, 11, rank == 0))
    call MPI_Comm_free(one_way, ierror)
  end subroutine

  subroutine pointers()
    type(c_ptr) :: base
    integer, pointer, volatile :: memory(:)
    integer, target :: pool(400)
    integer :: bytes
    HANDLE(MPI_Win) :: win
    call MPI_Win_allocate(8_AINT, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, ierror)
    call c_f_pointer(base, memory, [2])
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(ranks, 1, MPI_INTEGER, 1 - rank, 1_AINT, 1, MPI_INTEGER, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    CHECK(memory(2) == ranks)
    call MPI_Win_free(win, ierror)

    pool = 1
    call MPI_Buffer_attach(pool, 1600, ierror)
#ifdef BINDING_mpi_f08
    call MPI_Buffer_detach(base, bytes)
    ! With the interfaces of MPICH 4.0, gfortran -O2 takes c_associated to be false here.
    CHECK(transfer(base, 0_AINT) == transfer(c_loc(pool), 0_AINT))
#else
    call MPI_Buffer_detach(pool, bytes, ierror)
#endif
    CHECK(bytes == 1600 .and. pool(1) == 1)
#ifndef FOR_ANOTHER_MPI
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, ierror)
    call MPI_Bsend(pool, 400, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
    call MPI_Recv(pool, 400, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
    call MPI_Buffer_detach(base, bytes, ierror)
#ifdef BINDING_mpi_f08
    CHECK(c_associated(base, c_loc(MPI_BUFFER_AUTOMATIC)))
#endif
#endif
  end subroutine

  subroutine files()
    HANDLE(MPI_File) :: file
    integer(MPI_OFFSET_KIND) :: bytes
    logical :: exists
    call MPI_File_open(MPI_COMM_WORLD, '  a file ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, &
                       file, ierror)
    call MPI_File_write_at_all(file, 2_MPI_OFFSET_KIND**32, rank, 1, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
    call MPI_File_get_size(file, bytes, ierror)
    call MPI_File_close(file, ierror)
    inquire (file='a file', exist=exists)
    CHECK(exists .and. bytes == 2_8**32 + 4 .and. file == MPI_FILE_NULL)
  end subroutine

  subroutine answer_parent()
    character(20) :: words(3)
    integer :: i
    do i = 1, 3
      call get_command_argument(i, words(i))
    end do
    call MPI_Send(words, 60, MPI_CHARACTER, 0, 0, parent, ierror)
    call MPI_Comm_disconnect(parent, ierror)
    call MPI_Finalize(ierror)
  end subroutine

  ! Each column has the arguments that a child must have been given.
  subroutine hear_children(children, expected)
    HANDLE(MPI_Comm) :: children
    character(*), intent(in) :: expected(:, :)
    character(20) :: words(3)
    integer :: child
    do child = 1, merge(size(expected, 2), 0, rank == 0)
      call MPI_Recv(words, 60, MPI_CHARACTER, child - 1, 0, children, MPI_STATUS_IGNORE, ierror)
      CHECK(all(words == expected(:, child)))
    end do
    call MPI_Comm_disconnect(children, ierror)
  end subroutine

  subroutine spawning()
    HANDLE(MPI_Comm) :: children
    character(1000) :: commands(2)
    character(6) :: lists(2, 3)
    integer :: codes(2)
    call get_command_argument(0, commands(1))
    commands(2) = '  ' // commands(1)(:998)
    call MPI_Comm_spawn(commands(2), [' a b', 'c   ', '    '], 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &
                        children, MPI_ERRCODES_IGNORE, ierror)
    call hear_children(children, reshape(['a b', 'c  ', '   '], [3, 1]))
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
                        codes, ierror)
    call hear_children(children, reshape([' ', ' ', ' '], [3, 1]))
    lists(1, :) = ['one', '   ', '   ']
    lists(2, :) = ['two', 'six', '   ']
    ! Only the root's count means anything.
    call MPI_Comm_spawn_multiple(2 + 1000000 * rank, commands, lists, [1, 1], &
                                 [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, children, codes, ierror)
    CHECK(all(codes == MPI_SUCCESS))
    call hear_children(children, transpose(lists))
    call MPI_Comm_spawn_multiple(1, commands, MPI_ARGVS_NULL, [1], [MPI_INFO_NULL], 0, MPI_COMM_WORLD, &
                                 children, MPI_ERRCODES_IGNORE, ierror)
    call hear_children(children, reshape([' ', ' ', ' '], [3, 1]))
  end subroutine

  subroutine errors()
    character(MPI_MAX_ERROR_STRING) :: message
    HANDLE(MPI_Request) :: requests(1)
    integer :: code, length
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
    call MPI_Send(rank, 1, MPI_INTEGER, 5, 0, MPI_COMM_WORLD, code)
    call MPI_Error_string(code, message, length, ierror)
    CHECK(code == MPI_ERR_RANK .and. index(message, 'dest') > 0 .and. length == len_trim(message))
    call MPI_Waitall(-1, requests, MPI_STATUSES_IGNORE, code)
    CHECK(code /= MPI_SUCCESS)
#ifndef FOR_ANOTHER_MPI
    block
      logical :: true, false, is_set
      call MPI_Abi_get_fortran_booleans(storage_size(true) / 8, true, false, is_set, ierror)
      CHECK(is_set .and. transfer(true, 0) == transfer(.true., 0) .and. .not. false)
      call MPI_Abi_set_fortran_booleans(storage_size(true) / 8, .true., .false., code)
      CHECK(code == MPI_ERR_ABI)
    end block
#endif
  end subroutine

#ifndef FOR_ANOTHER_MPI
  subroutine extensions()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Request) :: request
    integer, volatile :: bits
    logical :: revoked, restored
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
    bits = 6 - 3 * rank
    call MPIX_Comm_iagree(comm, bits, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPIX_Comm_revoke(comm, ierror)
    call MPIX_Comm_is_revoked(comm, revoked, ierror)
    call MPI_Barrier(comm, ierror)
    CHECK(bits == 2 .and. revoked .and. ierror == MPIX_ERR_REVOKED)
    call MPI_Comm_free(comm, ierror)
    call MPIX_Checkpoint_protect('checks passed', passed, 4_AINT, ierror)
    CHECK(ierror == MPI_SUCCESS)
    call MPIX_Checkpoint_restore(restored, ierror)
    CHECK(ierror == MPI_SUCCESS .and. .not. restored)
  end subroutine
#endif
end program

! A library for tests/programs/plugins.c, on 2 ranks, that passes the sentinels.
#include "../checks.inc"

subroutine plugin() bind(c)
  use checks
  implicit none
  integer, volatile :: values(2)
  integer :: sources, destinations, bytes
  integer(AINT) :: address
  logical :: weighted
  type(c_ptr) :: detached
  HANDLE(MPI_Datatype) :: absolute
  HANDLE(MPI_Comm) :: graph
  HANDLE(MPI_Request) :: requests(1)

  passed = 0
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  values = 1
  call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
  CHECK(all(values == 2))

  call MPI_Get_address(values, address, ierror)
  call MPI_Type_create_hindexed(1, [2], [address], MPI_INTEGER, absolute, ierror)
  call MPI_Type_commit(absolute, ierror)
  values = rank
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierror)
  call MPI_Type_free(absolute, ierror)
  CHECK(all(values == 1))

  ! A buffer of no bytes would not hold the message, and a status that is taken for one gets the tag.
  call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, ierror)
  call MPI_Bsend(rank, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, ierror)
  call MPI_Recv(values, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
  call MPI_Buffer_detach(detached, bytes, ierror)
  CHECK(FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0)
  call MPI_Irecv(values, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, requests(1), ierror)
  call MPI_Send(rank, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, ierror)
  call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, ierror)
  CHECK(FIELD_AT(MPI_STATUSES_IGNORE, 1, MPI_TAG) == 0)

  call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, [0], MPI_UNWEIGHTED, 1, [0], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, ierror)
  call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
  call MPI_Comm_free(graph, ierror)
  CHECK(.not. weighted)
  if (rank == 0) print '(i0, a)', passed, ' checks passed'
end subroutine

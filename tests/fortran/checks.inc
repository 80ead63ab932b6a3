! A program NAME.F90 is built for each binding, with BINDING_mpifh, BINDING_mpi or BINDING_mpi_f08
! defined. This hides what differs between them, and gives the module `checks`. Another MPI's
! compiler gets FOR_ANOTHER_MPI, and Open MPI's also FOR_OPENMPI, which is its major version.
#ifdef BINDING_mpi_f08
#define HANDLE(Name) type(Name)
#define NUMBER(handle) handle%MPI_VAL
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(name, field) name%field
#define FIELD_AT(name, at, field) name(at)%field
#else
#define HANDLE(Name) integer
#define NUMBER(handle) handle
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(name, field) name(field)
#define FIELD_AT(name, at, field) name(field, at)
#endif
#define CHECK(condition) call check(condition, __LINE__)

module checks
  use, intrinsic :: iso_c_binding
#if defined BINDING_mpi_f08
  use mpi_f08
#elif defined BINDING_mpi
  use mpi
#endif
  implicit none
#ifdef BINDING_mpifh
  include 'mpif.h'
#endif
  integer, parameter :: AINT = MPI_ADDRESS_KIND
  integer :: rank, ranks, ierror, passed = 0

contains

  subroutine start()
    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  end subroutine

  subroutine check(holds, line)
    logical, intent(in) :: holds
    integer, intent(in) :: line
    if (.not. holds) then
      print '(a, i0, a, i0)', 'rank ', rank, ' failed the check on line ', line
      call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
    end if
    passed = passed + 1
  end subroutine

  subroutine finish()
    call MPI_Finalize(ierror)
    if (rank == 0) print '(i0, a)', passed, ' checks passed'
  end subroutine
end module

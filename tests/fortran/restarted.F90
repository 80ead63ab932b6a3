! Counts until it is killed. Restarted from a checkpoint, it checks what it has counted.
#include "checks.inc"

program restarted
  use checks
  implicit none
  integer, volatile :: step = 0
  integer(8), volatile :: sums(100) = 0
  logical :: restored
  integer :: i, notes

  call start()
  call MPIX_Checkpoint_protect('step   ', step, int(storage_size(step) / 8, AINT), ierror)
  call MPIX_Checkpoint_protect('sums', sums, int(8 * size(sums), AINT), ierror)
  call MPIX_Checkpoint_restore(restored, ierror)
  if (.not. restored) then
    open (newunit=notes, file='notes')
    write (notes, '(a)') 'begun'
  end if
  do while (.not. restored)
    step = step + 1
    sums = sums + [(i, i = 1, size(sums))]
    if (step == 1) print '(a)', 'counting'
    flush (6)
    call MPIX_Checkpoint(ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
  end do
  CHECK(step > 0)
  CHECK(all(sums == [(int(step, 8) * i, i = 1, size(sums))]))
  call finish()
end program

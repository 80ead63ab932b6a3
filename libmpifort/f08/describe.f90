! The standard's specific procedures of mpi_f08 are not BIND(C), so a buffer arrives as the
! compiler's own descriptor. This hands it on to C as one of ISO_Fortran_binding.h.
SUBROUTINE lam_fortran_describe(buffer, section)
  IMPLICIT NONE
  TYPE(*), DIMENSION(..), TARGET :: buffer
  TYPE(*) :: section

  INTERFACE
    SUBROUTINE lam_fortran_read_descriptor(buffer, section) BIND(C)
      TYPE(*), DIMENSION(..), TARGET, INTENT(IN) :: buffer
      TYPE(*) :: section
    END SUBROUTINE
  END INTERFACE

  CALL lam_fortran_read_descriptor(buffer, section)
END SUBROUTINE

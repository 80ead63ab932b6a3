! The unit that is connected to a file, or -1. Only Fortran can ask that.
INTEGER FUNCTION lam_fortran_unit_of(path) RESULT(unit)
  IMPLICIT NONE
  CHARACTER(LEN=*), INTENT(IN) :: path
  INTEGER :: status

  INQUIRE (FILE=path, NUMBER=unit, IOSTAT=status)
  IF (status /= 0) unit = -1
END FUNCTION

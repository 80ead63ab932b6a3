/* Writes out what gfortran's units hold. Both do nothing in a process with no libgfortran. */
#pragma once

/* It waits for each unit on which a READ or WRITE statement is under way. */
void lam_fortran_flush_units(void);

/* It waits for no statement, and no unit can be used afterwards. */
void lam_fortran_close_units(void);

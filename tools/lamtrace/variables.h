/* Finding a program's variables, for --check. liblam/protocol/variables.h has the form of the
 * output. Addresses are the file's own. */
#pragma once

#include <elfutils/libdwfl.h>

/* Prints the variables of the function with the call that returns to this address. */
void lam_variables_print_frame(Dwfl_Module *module, Dwarf_Addr return_address);

/* Prints the static variable that holds this address, or else the gap between two. */
void lam_variables_print_static(Dwfl_Module *module, Dwarf_Addr address);

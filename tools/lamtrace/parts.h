/* Describing a DWARF type as the parts of liblam/protocol/variables.h. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* Gives the type of a variable, a member or an array, without typedefs and qualifiers. */
bool lam_dwarf_type_of(Dwarf_Die *die, Dwarf_Die *type);

/* An attribute that is a constant, or -1. */
int64_t lam_dwarf_number_of(Dwarf_Die *die, unsigned name);

/* The size of a type, or -1 if that is not a constant. */
int64_t lam_dwarf_bytes_of(Dwarf_Die *type);

/* Prints a variable's parts. A NULL type makes it raw. */
void lam_parts_print(const char *name, Dwarf_Die *type, int64_t bytes);

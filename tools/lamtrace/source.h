/* What a file's symbols and debugging information say of an address. */
#pragma once

#include <elfutils/libdwfl.h>
#include <stdbool.h>

enum { LAM_MOST_INLINED = 32 };

extern const Dwfl_Callbacks lam_source_callbacks;

struct lam_source_line {
    const char *function; /* As the file has it. It may be NULL. */
    const char *path;
    int number;
};

/* The compilation unit with the code at an address, or NULL. `bias` is what the module adds to the
 * unit's addresses. */
Dwarf_Die *lam_source_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias);

/* The line of an address and then, if its function was inlined, the lines that call it. Returns
 * their count, which is 0 if the file was compiled without -g. */
int lam_source_lines(Dwfl_Module *module, Dwarf_Addr address,
                     struct lam_source_line lines[LAM_MOST_INLINED]);

/* Whether a source file is the header of a library, and so not the user's own. */
bool lam_source_is_foreign(const char *path);

/* The symbol that holds an address, or NULL. `module` may be NULL. */
const char *lam_source_symbol(Dwfl_Module *module, Dwarf_Addr address, GElf_Off *offset);

/* A symbol of C++ or Fortran as it was written, without parameters and templates' arguments. The
 * caller frees it. */
char *lam_source_readable(const char *symbol);

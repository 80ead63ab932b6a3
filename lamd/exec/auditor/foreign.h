/* Recognises another MPI's code in a file that the loader has mapped. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

/* A quick test, by the library's name and its table of symbols. */
bool lam_foreign_may_be_mpi(const struct link_map *library);

/* Searches the file's constants for the marks of marks.h. */
bool lam_foreign_has_mark(const struct link_map *object, const ElfW(Phdr) * segments, size_t count);

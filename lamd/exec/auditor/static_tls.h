/* Without an auditor, glibc sizes the static thread-local storage for the libraries that a program
 * starts with. With one, it does so before it has seen them, and they get only a small reserve. A
 * program with jemalloc or ThreadSanitizer then fails to start. */
#pragma once

#include <stddef.h>

/* Keeps the process's own arrays, which the kernel made. */
void lam_static_tls_prepare(char **arguments, char **environment);

/* Counts the storage of a library that the program starts with. If the reserve is then too small,
 * this executes the program anew with a larger one. None of its code has run so far. */
void lam_static_tls_add(size_t bytes);

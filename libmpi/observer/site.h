/* Call sites: which MPI function the program called, and from where in its own code. That is a
 * frame of C, C++ or Fortran, or a line of Python.
 *
 * A rank keeps a site as a small number. To tell another process of it, the rank makes a struct
 * lam_site, which lam_symbolizer_locate() turns into a text such as "solver.c:88" or "app.py:12".
 * Several sites can have one text, as the copies of an unrolled loop do, so a report merges by
 * text.
 *
 * Nothing here needs the engine's lock, gives it up, or runs any of the program's code. */
#pragma once

#include "liblam/protocol/site.h"

/* Sites are numbered from 1 as they are first seen, so a number can index an array. It means
 * nothing in another process, and stays valid for good. 0 stands for no site. */
typedef uint32_t lam_site_id;

/* The site of the MPI function `call`, which this thread is in and which returns to `caller`, if
 * that is known. The name must last for good. `anchor` is a variable in that function's frame. It
 * is cheap enough for every call. lam_call_site() is the usual way. */
lam_site_id lam_site_capture(const char *call, const void *caller, const void *anchor);

/* The MPI function of a site, or "" for 0. */
const char *lam_site_call(lam_site_id id);

/* Fills in all of `site`. For 0 its call is empty and its place is unknown. */
void lam_site_describe(struct lam_site *site, lam_site_id id);

/* A hash of this thread's call stack, outside Lamina and the C library. It is the same in any run
 * of the same build of the program. It takes microseconds, and needs the engine's lock. */
uint64_t lam_site_fingerprint(void);

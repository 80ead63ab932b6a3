/* The program's standard output. It is line-buffered from the moment that the library is loaded, so
 * that a rank which crashes or is killed has held no line back. */
#pragma once

/* Flushes std::cout and std::clog if the program has given them buffers of their own, with
 * sync_with_stdio(false). This takes no lock, so the handler of a crash may call it. */
void lam_streams_flush_cxx(void);

/* Writes out what the program's streams hold, in C and in Fortran. */
void lam_flush_streams(void);

/* The same before an abort. It saves a unit that is in use too, but may leave none open. */
void lam_save_streams(void);

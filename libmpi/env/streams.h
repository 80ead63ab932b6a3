/* The program's standard output. It is line-buffered from the moment that the library is loaded, so
 * that a rank which crashes or is killed has held no line back. */
#pragma once

/* Flushes std::cout and std::clog if the program has given them buffers of their own, with
 * sync_with_stdio(false). This takes no lock, so the handler of a crash may call it. */
void lam_streams_flush_cxx(void);

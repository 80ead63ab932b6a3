/* Where the ranks' output goes: mpirun's own streams, and files. There may be more files than a
 * process can have open, so they are opened as they are needed. */
#pragma once

#include "liblam/util/error.h"
#include "tools/mpirun/pattern.h"

#include <stdbool.h>

struct lam_sink {
    char *path;               /* NULL for one of mpirun's streams. */
    int descriptor;           /* -1 while a file is closed. */
    bool abandoned;           /* We wait for its reader no more. */
    bool in_line;             /* The last line is unfinished, */
    struct lam_origin writer; /* and comes from here. The host is not kept. */
};

/* The open sink of this file. The first call makes it, with its directories, and empties it unless
 * it is to be kept. It stays open until the next call. Returns NULL, with errno set, on failure. */
struct lam_sink *lam_sinks_open(const char *path, bool keep, struct lam_error *error);

int lam_sinks_close_all(struct lam_error *error);

/* `interrupted` is as for lam_output_write(). Fails with errno set. */
int lam_sink_write(struct lam_sink *sink, const char *bytes, size_t length,
                   bool (*interrupted)(void));

/* The restorer's steps. Only those that rewind files change anything outside the process. */
#pragma once

#include "liblam/image/description.h"

#include <fcntl.h>
#include <stdbool.h>

/* One of the image's files, as it is here. */
struct lam_found_file {
    int descriptor;      /* Or -1. A pipe's is the end to write to. */
    int reading_end;     /* Of a pipe, or -1. */
    bool needs_its_copy; /* An output that has changed in place. */
};

struct lam_restore {
    const char *path;
    bool allows_any_clock;
    struct lam_error error;
    int error_descriptor; /* Standard error, wherever that has moved. */

    struct lam_description image;
    struct lam_found_file *files;
    struct lam_placed_chunk {
        uint64_t address, bytes, offset; /* The offset is in the image. */
    } * chunks;
    size_t chunk_count;
    struct lam_image_descriptor *inherited;
    size_t inherited_count;
    int streams[3];
};

/* Each of these fails through restore->error. They stand in their order. */
int lam_reopen_make_room(struct lam_restore *restore);
int lam_host_check(struct lam_restore *restore);
int lam_rewind_local_files(struct lam_restore *restore);
int lam_found_open(struct lam_restore *restore);
int lam_chunks_read(struct lam_restore *restore);
int lam_host_keep_clock(struct lam_restore *restore);
int lam_reopen_descriptors(struct lam_restore *restore);
int lam_rewind_outputs(struct lam_restore *restore);

/* Returns only on failure. */
int lam_become_image(struct lam_restore *restore);

/* Whether the file starts with the bytes that it had. */
bool lam_found_is_intact(const struct lam_restore *restore, int descriptor,
                         const struct lam_image_file *file);

/* A descriptor of the file's copy, which has been checked; or -1. */
int lam_found_open_copy(struct lam_restore *restore, const struct lam_image_file *file);

struct flock lam_reopen_lock_of(const struct lam_image_detail *detail);

/* Reads the description of an image. */
#pragma once

#include "liblam/image/format.h"

struct lam_description {
    const char *path;
    int descriptor;
    char *copies;   /* The directory. */
    uint64_t bytes; /* Of the description, with its checksum. They start at `header`. */
    struct lam_image_header *header;
    const struct lam_image_process *process;
    const struct lam_image_region *regions;
    const struct lam_image_file *files;
    const struct lam_image_open *descriptors;
    const struct lam_image_detail *details;
    const char *texts;
};

/* After this, each offset and index of the description is safe to follow. The image must be closed
 * even if this fails. */
int lam_description_open(struct lam_description *image, const char *path, struct lam_error *error);
void lam_description_close(struct lam_description *image);

/* Where the file's copy is, if there is one. The caller frees it. */
char *lam_description_copy(const struct lam_description *image, const struct lam_image_file *file);

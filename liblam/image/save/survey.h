/* Finds out what the process consists of, which becomes the description of its image. */
#pragma once

#include "liblam/image/format.h"

#include <stdbool.h>
#include <sys/stat.h>

enum {
    LAM_MOST_REGIONS = 1 << 17,
    LAM_MOST_FILES = 1 << 14,
    LAM_MOST_DESCRIPTORS = 1 << 14,
    LAM_MOST_TEXT_BYTES = 4 << 20,
};

/* Which of a region's pages the image must hold. */
enum lam_pages {
    LAM_PAGES_NONE,
    LAM_PAGES_OWN,      /* Those that it has written. */
    LAM_PAGES_RESIDENT, /* Of shared memory, when none is swapped out. */
    LAM_PAGES_ALL,
};

struct lam_file_source {
    dev_t device;
    ino_t inode;
    int descriptor; /* One of the program's, from which the bytes can be had; or -1. */
    bool is_read, is_written;
};

/* It lies in a mapping of its own, of which only the used pages cost memory. */
struct lam_survey {
    const struct lam_image_request *request;
    struct lam_error *error;
    bool is_only_check; /* Threads may be running, and nothing is to be touched. */
    uint64_t expected_bytes;

    struct lam_image_header header;
    struct lam_image_process process;
    struct lam_image_region regions[LAM_MOST_REGIONS];
    struct lam_image_file files[LAM_MOST_FILES];
    struct lam_image_open descriptors[LAM_MOST_DESCRIPTORS];
    struct lam_image_detail details[LAM_MOST_DESCRIPTORS];
    char texts[LAM_MOST_TEXT_BYTES];

    unsigned char pages[LAM_MOST_REGIONS]; /* Each region's enum lam_pages. */
    struct lam_file_source sources[LAM_MOST_FILES];
    _Alignas(LAM_IMAGE_PAGE) char buffer[LAM_IMAGE_CHUNK_BYTES];
    char stack[1 << 20];
};

/* Calls `work` with an empty survey, as lam_plain_run_apart() does. */
int lam_survey_run(int (*work)(struct lam_survey *survey), const struct lam_image_request *request,
                   struct lam_error *error);

/* These fail through the survey's error. Each needs those before it. */
int lam_survey_children(struct lam_survey *survey);
int lam_survey_descriptors(struct lam_survey *survey);
int lam_survey_memory(struct lam_survey *survey);
int lam_survey_process(struct lam_survey *survey);

/* Adds a text, or any bytes, and a NUL. */
int lam_survey_text(struct lam_survey *survey, const void *text, size_t bytes, uint64_t *offset);

/* The index of a file, or none. */
uint64_t lam_survey_find_file(const struct lam_survey *survey, const struct stat *status);

/* Gives the index of a file, which is added if it is new. */
int lam_survey_file(struct lam_survey *survey, enum lam_image_file_kind kind, const char *path,
                    const struct stat *status, uint64_t *index);

/* Fails with "it has more than `most` `things`" if `count` has reached that. */
int lam_survey_has_room(struct lam_survey *survey, uint64_t count, int most, const char *things);

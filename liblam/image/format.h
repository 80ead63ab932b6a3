/* The format of an image, which is a promise to users: see docs/images.md.
 *
 *     | header | process | regions | files | descriptors | details | texts | checksum |
 *     | chunk, its bytes | chunk, its bytes | ... | an empty chunk | checksum |
 *
 * The first line is the description. Each checksum is the XXH64 of all that is before it. A text
 * is given by its offset among the texts, and a file by its index. */
#pragma once

#include "liblam/image/image.h"

#include <stdint.h>

#define LAM_IMAGE_MAGIC "LAMINAIM"
#define LAM_IMAGE_NONE UINT64_MAX
/* A copy is named by its checksum and its size. */
#define LAM_IMAGE_COPY_NAME "%016jx-%ju"

enum {
    LAM_IMAGE_VERSION = 1,
    LAM_IMAGE_PAGE = 4096,
    LAM_IMAGE_CHUNK_BYTES = 256 << 10, /* At most. It stays in the cache while it is checksummed. */
    LAM_IMAGE_PROCESSOR_WORDS = 8,
};

struct lam_image_header {
    char magic[8];
    uint64_t version;
    uint64_t region_count, file_count, descriptor_count, detail_count;
    uint64_t text_bytes; /* A multiple of 8. */
};

struct lam_image_process {
    /* The restorer ends by calling entry(const struct lam_image_arrival *) with all signals blocked
     * and this thread pointer. The image's own code does the rest. */
    uint64_t entry, thread_pointer;
    uint64_t processor[LAM_IMAGE_PROCESSOR_WORDS]; /* See processor.h. */
    uint64_t monotonic_ns, boottime_ns;
    uint64_t stack_limit, descriptor_limit;
    uint64_t directory, copies; /* Texts. */
    uint64_t program;           /* A file, or none. */
    uint64_t vdso;              /* Where its bytes are among the texts. */
    uint64_t layout[11];        /* The addresses with which struct prctl_mm_map starts. */
    uint64_t auxv_bytes, auxv[64];
};

enum lam_image_region_kind {
    LAM_REGION_MEMORY, /* Its file's bytes, or zeros, under any chunks. */
    LAM_REGION_LEFT,   /* To the caller. */
    LAM_REGION_VDSO,
    LAM_REGION_VVAR, /* The vdso's data. */
};

enum lam_image_region_flag {
    LAM_REGION_SHARED = 1 << 0,
    LAM_REGION_MAY_WRITE = 1 << 1,
    LAM_REGION_GROWS_DOWN = 1 << 2,
    LAM_REGION_NO_RESERVE = 1 << 3,
    LAM_REGION_HUGE_PAGES = 1 << 4,
    LAM_REGION_NO_HUGE_PAGES = 1 << 5,
    LAM_REGION_DONT_FORK = 1 << 6,
    LAM_REGION_WIPE_ON_FORK = 1 << 7,
    LAM_REGION_DONT_DUMP = 1 << 8,
    LAM_REGION_LOCKED = 1 << 9,
};

/* They stand in rising order. */
struct lam_image_region {
    uint64_t start, end;
    uint64_t kind, protection, flags;
    uint64_t file, offset;
};

enum lam_image_file_kind {
    LAM_FILE_INPUT,   /* A regular file that the process only reads or runs. */
    LAM_FILE_OUTPUT,  /* One that it may write. */
    LAM_FILE_UNNAMED, /* One that has been deleted, or shared memory. Chunks hold its bytes. */
    LAM_FILE_PIPE,    /* Its size is its capacity. Chunks hold what was in it. */
    LAM_FILE_OTHER,   /* Only its path matters: a directory, /dev/null, a file of /proc. */
};

enum lam_image_file_flag {
    LAM_FILE_HAS_CHECKSUM = 1 << 0,
    LAM_FILE_HAS_COPY = 1 << 1,
    LAM_FILE_CHANGES_UNSEEN = 1 << 2, /* Through a mapping, so its times say nothing. */
};

struct lam_image_file {
    uint64_t kind, flags, path;
    uint64_t mode, bytes, modified_ns, checksum;
};

enum lam_image_descriptor_kind {
    LAM_DESCRIPTOR_LEFT,      /* To the caller. */
    LAM_DESCRIPTOR_STREAM,    /* `source` is 0, 1 or 2: that descriptor of the restorer. */
    LAM_DESCRIPTOR_DUPLICATE, /* `source` is an earlier descriptor's number. */
    LAM_DESCRIPTOR_FILE,      /* `source` is a file, and values[0] the offset. */
    LAM_DESCRIPTOR_EVENTFD,   /* The values are its count, and 1 for a semaphore. */
    LAM_DESCRIPTOR_TIMERFD,   /* Its clock, the ns left, those of its interval, its ticks. */
    LAM_DESCRIPTOR_SIGNALFD,  /* Its mask. */
    LAM_DESCRIPTOR_EPOLL,
};

/* They stand in rising order. `flags` are those of open(). */
struct lam_image_open {
    uint64_t number, kind, flags, source;
    uint64_t values[4];
};

enum lam_image_detail_kind {
    LAM_DETAIL_WATCH,      /* Of an epoll. The values are a descriptor, its events and its data. */
    LAM_DETAIL_FLOCK,      /* 1 if it is exclusive. */
    LAM_DETAIL_POSIX_LOCK, /* The same, its start and its length. */
    LAM_DETAIL_OFD_LOCK,
};

/* Something of which a descriptor can have any number. */
struct lam_image_detail {
    uint64_t descriptor, kind;
    uint64_t values[3];
};

struct lam_image_chunk {
    uint64_t file; /* None for memory. */
    uint64_t at;   /* An address, or an offset in the file. */
    uint64_t bytes;
};

/* Fields are only ever added, as in the handover. */
struct lam_image_arrival {
    const struct lam_image_handover *handover;
    /* All that is left of the restorer: this, the handover and the stack. The image unmaps it. */
    struct lam_image_range remains;
    /* The restorer's standard error, for a refusal. The image closes it. */
    int64_t error_descriptor;
};

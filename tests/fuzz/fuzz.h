/* What libFuzzer calls, how a target reports a broken promise, and what targets share. */
#pragma once

#include "liblam/util/checksum.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#undef NDEBUG
#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file in memory that now holds these bytes. Each call replaces the last one's. */
static inline const char *file_holding(const void *data, size_t size)
{
    static int descriptor;
    static char path[32];
    if (!descriptor)
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor = memfd_create("input", 0));
    assert(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size);
    return path;
}

/* The same, after making the last bytes the checksum of the others, as in a checkpoint's files. */
static inline const char *file_sealing(char *bytes, size_t length)
{
    uint64_t checksum = XXH64(bytes, length - sizeof checksum, 0);
    memcpy(bytes + length - sizeof checksum, &checksum, sizeof checksum);
    return file_holding(bytes, length);
}

/* Random bytes seldom get far into a binary format, so they also serve as changes to a sound
 * sample: two bytes of position, then a byte to put there. */
static inline void damage(char *sample, size_t length, const uint8_t *data, size_t size)
{
    for (; size >= 3; data += 3, size -= 3)
        sample[(data[0] << 8 | data[1]) % length] = (char)data[2];
}

/* Reads the start of a sample, and returns its length. */
static inline size_t read_sample(const char *path, char *sample, size_t room)
{
    FILE *file = fopen(path, "r");
    assert(file);
    size_t length = fread(sample, 1, room, file);
    fclose(file);
    return length;
}

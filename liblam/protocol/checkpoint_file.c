/* Writes and reads the files of a checkpoint. */
#include "liblam/protocol/checkpoint_file.h"

#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 256 << 10, /* Stays in the cache between the checksum and the system call. */
    BATCH_BYTES = 8 << 20,   /* The disk starts on so much while the next is being written. */
    QUICK_BYTES = 16 << 20,  /* So much is read, or allocated, in no time to speak of. */
};

struct lam_stored {
    char *path;
    FILE *stream;
    bool writing, failed;
    bool broken; /* Its checksum cannot be checked. */
    bool proved; /* It has been checked in advance. */
    int version;
    uint64_t at;
    uint64_t end;     /* Of the fields that there are to read. */
    uint64_t started; /* How much the disk has been told to write. */
    XXH64_state_t sum;
    struct lam_error failure;
};

void lam_stored_fail(struct lam_stored *file, const char *format, ...)
{
    if (file->failed)
        return;
    file->failed = true;
    va_list values;
    va_start(values, format);
    lam_error_vset(&file->failure, format, values);
    va_end(values);
}

const char *lam_stored_failure(const struct lam_stored *file)
{
    return file->failed ? file->failure.text : NULL;
}

static void fail_system(struct lam_stored *file)
{
    lam_stored_fail(file, "cannot %s %s: %s", file->writing ? "write" : "read", file->path,
                    strerror(errno));
    file->broken = true;
}

void lam_stored_fail_malformed(struct lam_stored *file)
{
    lam_stored_fail(file, "%s is damaged at byte %ju", file->path, (uintmax_t)file->at);
}

static struct lam_stored *begin(const char *path, bool writing)
{
    struct lam_stored *file = lam_allocate(1, sizeof *file);
    file->path = lam_text_copy(path);
    file->writing = writing;
    XXH64_reset(&file->sum, 0);
    /* A job never writes into another's file, and never waits at a named pipe. */
    int flags = writing ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY | O_NONBLOCK;
    int descriptor = open(path, flags | O_CLOEXEC, 0666);
    if (descriptor < 0 || !(file->stream = fdopen(descriptor, writing ? "w" : "r")))
        fail_system(file);
    if (descriptor >= 0 && !file->stream)
        close(descriptor);
    return file;
}

struct lam_stored *lam_stored_create(const char *path)
{
    struct lam_stored *file = begin(path, true);
    lam_stored_put_bytes(file, LAM_STORED_MAGIC, LAM_STORED_MAGIC_BYTES);
    lam_stored_put_number(file, LAM_STORED_VERSION);
    return file;
}

void lam_stored_put_bytes(struct lam_stored *file, const void *bytes, uint64_t length)
{
    for (uint64_t done = 0, count; done < length && !file->failed; done += count) {
        count = LAM_MIN(length - done, CHUNK_BYTES - file->at % CHUNK_BYTES);
        XXH64_update(&file->sum, (const char *)bytes + done, count);
        if (fwrite((const char *)bytes + done, 1, count, file->stream) != count)
            fail_system(file);
        file->at += count;
        if (file->at - file->started < BATCH_BYTES)
            continue;
        sync_file_range(fileno(file->stream), (off_t)file->started, BATCH_BYTES,
                        SYNC_FILE_RANGE_WRITE);
        file->started += BATCH_BYTES;
    }
}

void lam_stored_put_number(struct lam_stored *file, uint64_t number)
{
    number = htole64(number);
    lam_stored_put_bytes(file, &number, sizeof number);
}

void lam_stored_put_length(struct lam_stored *file, uint64_t length)
{
    lam_stored_put_number(file, length);
    lam_stored_put_number(file, XXH64_digest(&file->sum));
}

void lam_stored_put_text(struct lam_stored *file, const char *text)
{
    lam_stored_put_number(file, strlen(text));
    lam_stored_put_bytes(file, text, strlen(text));
}

struct lam_stored *lam_stored_open(const char *path)
{
    struct lam_stored *file = begin(path, false);
    struct stat status;
    if (file->failed || fstat(fileno(file->stream), &status) < 0) {
        fail_system(file);
        return file;
    }
    char start[LAM_STORED_MAGIC_BYTES] = "";
    if (status.st_size < (off_t)(LAM_STORED_MAGIC_BYTES + 2 * sizeof(uint64_t)))
        lam_stored_fail(file, "%s is truncated: it has %jd bytes", path, (intmax_t)status.st_size);
    file->end = (uint64_t)status.st_size - sizeof(uint64_t);
    lam_stored_get_bytes(file, start, sizeof start);
    if (memcmp(start, LAM_STORED_MAGIC, LAM_STORED_MAGIC_BYTES) != 0)
        lam_stored_fail(file, "%s is damaged: it does not start as a checkpoint's files do", path);
    uint64_t version = lam_stored_get_number(file, UINT64_MAX);
    if (version < 1 || version > LAM_STORED_VERSION)
        lam_stored_fail(file, "%s has format version %ju, but this release reads versions 1 to %d",
                        path, (uintmax_t)version, LAM_STORED_VERSION);
    file->version = (int)version;
    file->broken = file->failed;
    return file;
}

int lam_stored_version(const struct lam_stored *file)
{
    return file->version;
}

static void read_raw(struct lam_stored *file, void *bytes, size_t count)
{
    errno = ENODATA;
    if (!file->broken && fread(bytes, 1, count, file->stream) != count)
        fail_system(file);
}

static void read_on(struct lam_stored *file, char *bytes, uint64_t length)
{
    char *scratch = bytes ? NULL : lam_reallocate(NULL, 1, CHUNK_BYTES);
    for (uint64_t done = 0, count; done < length && !file->broken; done += count) {
        count = LAM_MIN(length - done, CHUNK_BYTES);
        char *chunk = bytes ? bytes + done : scratch;
        read_raw(file, chunk, count);
        XXH64_update(&file->sum, chunk, count);
        file->at += count;
    }
    free(scratch);
}

void lam_stored_get_bytes(struct lam_stored *file, void *bytes, uint64_t length)
{
    if (length > file->end - file->at)
        lam_stored_fail_malformed(file);
    if (!file->failed)
        read_on(file, bytes, length);
}

uint64_t lam_stored_get_number(struct lam_stored *file, uint64_t max)
{
    uint64_t number = 0;
    lam_stored_get_bytes(file, &number, sizeof number);
    if (le64toh(number) > max)
        lam_stored_fail_malformed(file);
    return file->failed ? 0 : le64toh(number);
}

uint64_t lam_stored_get_length(struct lam_stored *file)
{
    uint64_t length = lam_stored_get_number(file, file->end - file->at);
    uint64_t checksum = XXH64_digest(&file->sum);
    if (file->version >= 2 && lam_stored_get_number(file, UINT64_MAX) != checksum)
        lam_stored_fail_malformed(file);
    return file->failed ? 0 : length;
}

char *lam_stored_get_text(struct lam_stored *file)
{
    uint64_t length = lam_stored_get_number(file, LAM_MIN(file->end - file->at, QUICK_BYTES));
    char *text = lam_allocate(length + 1, 1);
    lam_stored_get_bytes(file, text, length);
    return text;
}

/* Reads to the end. A wrong checksum replaces any other failure. */
static void check_rest(struct lam_stored *file)
{
    read_on(file, NULL, file->end - file->at);
    uint64_t checksum = 0;
    read_raw(file, &checksum, sizeof checksum);
    if (file->broken || le64toh(checksum) == XXH64_digest(&file->sum))
        return;
    file->failed = false;
    lam_stored_fail(file, "%s is damaged or truncated: its checksum is wrong", file->path);
    file->broken = true;
}

static void prove(struct lam_stored *file)
{
    if (file->failed || file->proved)
        return;
    uint64_t at = file->at;
    XXH64_state_t sum = file->sum;
    check_rest(file);
    file->at = at;
    file->sum = sum;
    file->proved = true;
    if (fseeko(file->stream, (off_t)at, SEEK_SET) < 0)
        fail_system(file);
}

void lam_stored_check_small(struct lam_stored *file, uint64_t most_bytes)
{
    if (!file->failed && file->end > most_bytes) {
        lam_stored_fail(file, "%s is damaged: it has %ju bytes, which is far too many", file->path,
                        (uintmax_t)(file->end + sizeof(uint64_t)));
        file->broken = true;
    }
    prove(file);
}

void lam_stored_vouch_for(struct lam_stored *file, uint64_t length)
{
    if (file->version < 2 && length > QUICK_BYTES)
        prove(file);
}

static void end_writing(struct lam_stored *file, uint64_t checksum)
{
    lam_stored_put_number(file, checksum);
    if (!file->failed && (fflush(file->stream) != 0 || fsync(fileno(file->stream)) < 0))
        fail_system(file);
}

static void end_reading(struct lam_stored *file)
{
    if (file->at != file->end)
        lam_stored_fail_malformed(file);
    if (file->end - file->at <= QUICK_BYTES)
        check_rest(file);
}

int lam_stored_close(struct lam_stored *file, struct lam_stored_seal *seal, struct lam_error *error)
{
    uint64_t checksum = XXH64_digest(&file->sum);
    if (file->writing)
        end_writing(file, checksum);
    else
        end_reading(file);
    if (file->stream && fclose(file->stream) != 0)
        fail_system(file);
    if (seal)
        *seal = (struct lam_stored_seal){file->at, checksum};
    int rc = file->failed ? lam_error_set(error, "%s", file->failure.text) : 0;
    free(file->path);
    free(file);
    return rc;
}

bool lam_stored_recognize(const char *path, const char *expected)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    char start[LAM_STORED_MAGIC_BYTES + 1];
    long length = lam_file_read(path, start, sizeof start);
    return length >= 0 && memcmp(start, expected, (size_t)length) == 0;
}

int lam_stored_check_seal(const char *path, struct lam_stored_seal seal, struct lam_error *error)
{
    int rc = 0, descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    uint64_t checksum;
    if (descriptor < 0 || fstat(descriptor, &status) < 0)
        rc = lam_error_errno(error, "cannot read %s", path);
    else if ((uint64_t)status.st_size != seal.bytes)
        rc = lam_error_set(error, "%s is %s: it has %jd bytes, and should have %ju", path,
                           (uint64_t)status.st_size < seal.bytes ? "truncated" : "too long",
                           (intmax_t)status.st_size, (uintmax_t)seal.bytes);
    else if (pread(descriptor, &checksum, sizeof checksum,
                   status.st_size - (off_t)sizeof checksum) != sizeof checksum ||
             le64toh(checksum) != seal.checksum)
        rc = lam_error_set(error, "%s is damaged, or belongs to another checkpoint", path);
    if (descriptor >= 0)
        close(descriptor);
    return rc;
}

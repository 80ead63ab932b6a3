/* Writes an image. Everything passes through a buffer, because some of the memory changes while it
 * is saved, such as the state of this file, and the checksum must be of what is written. */
#include "liblam/image/save/output.h"

#include "liblam/image/plain.h"
#include "liblam/image/save/pages.h"
#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCH_BYTES = 8 << 20 }; /* The disk starts on so much while the next is being written. */

static struct {
    int image, memory;
    XXH64_state_t sum;
    uint64_t written_bytes, started_bytes;
    size_t buffered_bytes;
    /* The last chunk in the buffer, which can still grow; or one of no bytes. */
    struct lam_image_chunk chunk;
    size_t chunk_offset;
} output;

static void report(const struct lam_survey *survey, uint64_t total_bytes)
{
    const struct lam_image_request *request = survey->request;
    if (request->progress)
        request->progress(output.written_bytes, LAM_MAX(total_bytes, output.written_bytes),
                          request->context);
}

static int flush(struct lam_survey *survey)
{
    XXH64_update(&output.sum, survey->buffer, output.buffered_bytes);
    if (lam_write_all(output.image, survey->buffer, output.buffered_bytes) < 0)
        return lam_plain_errno(survey->error, "cannot write %s", survey->request->path);
    output.written_bytes += output.buffered_bytes;
    output.buffered_bytes = output.chunk.bytes = 0;
    if (output.written_bytes - output.started_bytes >= BATCH_BYTES) {
        sync_file_range(output.image, (off_t)output.started_bytes, BATCH_BYTES,
                        SYNC_FILE_RANGE_WRITE);
        output.started_bytes += BATCH_BYTES;
        report(survey, survey->expected_bytes);
    }
    return 0;
}

static int put(struct lam_survey *survey, const void *bytes, size_t length)
{
    for (size_t done = 0, count; done < length; done += count) {
        if (output.buffered_bytes == sizeof survey->buffer && flush(survey) < 0)
            return -1;
        count = LAM_MIN(length - done, sizeof survey->buffer - output.buffered_bytes);
        memcpy(survey->buffer + output.buffered_bytes, (const char *)bytes + done, count);
        output.buffered_bytes += count;
    }
    return 0;
}

static int put_checksum(struct lam_survey *survey, uint64_t *checksum)
{
    if (flush(survey) < 0)
        return -1;
    *checksum = XXH64_digest(&output.sum);
    return put(survey, checksum, sizeof *checksum);
}

/* Puts at most a page, which extends the last chunk if it follows on from that. */
static int put_piece(struct lam_survey *survey, struct lam_image_chunk piece, const void *bytes)
{
    struct lam_image_chunk *chunk = &output.chunk;
    if (output.buffered_bytes + sizeof piece + piece.bytes > sizeof survey->buffer &&
        flush(survey) < 0)
        return -1;
    if (!chunk->bytes || chunk->file != piece.file || chunk->at + chunk->bytes != piece.at) {
        *chunk = (struct lam_image_chunk){piece.file, piece.at, 0};
        output.chunk_offset = output.buffered_bytes;
        output.buffered_bytes += sizeof piece;
    }
    chunk->bytes += piece.bytes;
    memcpy(survey->buffer + output.chunk_offset, chunk, sizeof *chunk);
    return put(survey, bytes, piece.bytes);
}

static bool is_zero(const char *bytes, size_t length)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0;
}

static int put_page(struct lam_survey *survey, const struct lam_image_region *region,
                    uint64_t address)
{
    char copy[LAM_IMAGE_PAGE];
    const char *bytes = (const char *)address;
    /* The kernel reads what we may not, and fails where we would crash: past the end of a file. */
    if (!(region->protection & PROT_READ) ||
        survey->pages[region - survey->regions] == LAM_PAGES_ALL) {
        bytes = copy;
        if (pread(output.memory, copy, sizeof copy, (off_t)address) != sizeof copy)
            return survey->pages[region - survey->regions] == LAM_PAGES_ALL && errno == EIO
                       ? 0
                       : lam_plain_errno(survey->error, "cannot read the memory at %#jx",
                                         (uintmax_t)address);
    }
    struct lam_image_chunk piece = {LAM_IMAGE_NONE, address, LAM_IMAGE_PAGE};
    bool is_shared = region->flags & LAM_REGION_SHARED;
    if (is_shared) {
        piece.file = region->file;
        piece.at = region->offset + address - region->start;
    }
    bool has_zeros_under = is_shared || region->file == LAM_IMAGE_NONE;
    return has_zeros_under && is_zero(bytes, piece.bytes) ? 0 : put_piece(survey, piece, bytes);
}

/* Puts what can be read from a descriptor. A file may be sparse, so its zeros are left out. */
static int put_contents(struct lam_survey *survey, uint64_t index, int descriptor)
{
    bool is_file = survey->files[index].kind == LAM_FILE_UNNAMED;
    char bytes[LAM_IMAGE_PAGE];
    for (off_t at = 0;;) {
        if (is_file && at % LAM_IMAGE_CHUNK_BYTES == 0 &&
            (at = lseek(descriptor, at, SEEK_DATA)) < 0)
            return errno == ENXIO ? 0
                                  : lam_plain_errno(survey->error, "cannot seek in a deleted file");
        ssize_t count = read(descriptor, bytes, sizeof bytes);
        if (count == 0)
            return 0;
        if (count < 0)
            return lam_plain_errno(survey->error, "cannot read %s",
                                   survey->texts + survey->files[index].path);
        struct lam_image_chunk piece = {index, (uint64_t)at, (uint64_t)count};
        if (!(is_file && is_zero(bytes, piece.bytes)) && put_piece(survey, piece, bytes) < 0)
            return -1;
        at += count;
    }
}

/* A new pipe with what this one holds, which stays in it. */
static int copy_pipe(int original, int capacity)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    bool is_copied =
        fcntl(ends[1], F_SETPIPE_SZ, capacity) >= 0 &&
        (tee(original, ends[1], (size_t)capacity, SPLICE_F_NONBLOCK) >= 0 || errno == EAGAIN);
    close(ends[1]);
    return is_copied ? ends[0] : -1;
}

/* What a failure leaves open is closed when the survey's thread ends. */
static int put_file(struct lam_survey *survey, uint64_t index)
{
    const struct lam_image_file *file = &survey->files[index];
    const struct lam_file_source *source = &survey->sources[index];
    bool is_pipe = file->kind == LAM_FILE_PIPE;
    if (is_pipe ? !source->is_read : file->kind != LAM_FILE_UNNAMED || source->descriptor < 0)
        return 0;
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", source->descriptor);
    int opened = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int descriptor = is_pipe && opened >= 0 ? copy_pipe(opened, (int)file->bytes) : opened;
    if (descriptor < 0)
        return lam_plain_errno(survey->error, "cannot read descriptor %d", source->descriptor);
    int rc = put_contents(survey, index, descriptor);
    if (is_pipe)
        close(descriptor);
    close(opened);
    return rc;
}

static int put_description(struct lam_survey *survey)
{
    struct lam_image_header *header = &survey->header;
    memcpy(header->magic, LAM_IMAGE_MAGIC, sizeof header->magic);
    header->version = LAM_IMAGE_VERSION;
    uint64_t checksum;
    if (put(survey, header, sizeof *header) ||
        put(survey, &survey->process, sizeof survey->process) ||
        put(survey, survey->regions, header->region_count * sizeof *survey->regions) ||
        put(survey, survey->files, header->file_count * sizeof *survey->files) ||
        put(survey, survey->descriptors, header->descriptor_count * sizeof *survey->descriptors) ||
        put(survey, survey->details, header->detail_count * sizeof *survey->details) ||
        put(survey, survey->texts, header->text_bytes))
        return -1;
    return put_checksum(survey, &checksum);
}

static int put_all(struct lam_survey *survey, struct lam_stored_seal *seal)
{
    if (put_description(survey) < 0)
        return -1;
    report(survey, survey->expected_bytes);
    for (uint64_t i = 0; i < survey->header.file_count; i++)
        if (put_file(survey, i) < 0)
            return -1;
    for (uint64_t i = 0; i < survey->header.region_count; i++)
        if (lam_pages_visit(survey, i, put_page) < 0)
            return -1;
    struct lam_image_chunk end = {0};
    if (put(survey, &end, sizeof end) < 0 || put_checksum(survey, &seal->checksum) < 0 ||
        flush(survey) < 0)
        return -1;
    seal->bytes = output.written_bytes;
    if (fsync(output.image) < 0)
        return lam_plain_errno(survey->error, "cannot write %s", survey->request->path);
    report(survey, 0);
    return 0;
}

int lam_image_write(struct lam_survey *survey, struct lam_stored_seal *seal)
{
    const char *path = survey->request->path;
    memset(&output, 0, sizeof output);
    XXH64_reset(&output.sum, 0);
    if ((output.memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) < 0)
        return lam_plain_errno(survey->error, "cannot read /proc/self/mem");
    if ((output.image = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0)
        return lam_plain_errno(survey->error, "cannot write %s", path);
    int rc = put_all(survey, seal);
    if (close(output.image) < 0 && rc == 0)
        rc = lam_plain_errno(survey->error, "cannot write %s", path);
    if (rc < 0)
        unlink(path);
    return rc;
}

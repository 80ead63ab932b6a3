/* Checks the whole image, refills its pipes and unnamed files, and notes where its memory is. */
#include "liblam/image/restore/restore.h"
#include "liblam/util/array.h"
#include "liblam/util/checksum.h"

#include <unistd.h>

struct reader {
    struct lam_restore *restore;
    uint64_t offset;
    XXH64_state_t sum;
};

static int get(struct reader *reader, void *bytes, size_t length)
{
    struct lam_restore *restore = reader->restore;
    ssize_t count = pread(restore->image.descriptor, bytes, length, (off_t)reader->offset);
    if (count < 0)
        return lam_error_errno(&restore->error, "cannot read %s", restore->path);
    if ((size_t)count < length)
        return lam_error_set(&restore->error, "%s is truncated or damaged: it ends at byte %ju",
                             restore->path, (uintmax_t)(reader->offset + (uint64_t)count));
    XXH64_update(&reader->sum, bytes, length);
    reader->offset += length;
    return 0;
}

/* The checksum comes last, so until then a chunk may say anything. */
static bool is_plausible(const struct lam_description *image, const struct lam_image_chunk *chunk)
{
    if (chunk->bytes > LAM_IMAGE_CHUNK_BYTES)
        return false;
    if (chunk->file == LAM_IMAGE_NONE)
        return true;
    if (chunk->file >= image->header->file_count)
        return false;
    const struct lam_image_file *file = &image->files[chunk->file];
    return (file->kind == LAM_FILE_UNNAMED || file->kind == LAM_FILE_PIPE) &&
           chunk->at <= file->bytes && chunk->bytes <= file->bytes - chunk->at;
}

static int refill(struct lam_restore *restore, const struct lam_image_chunk *chunk,
                  const char *bytes)
{
    const struct lam_image_file *file = &restore->image.files[chunk->file];
    int descriptor = restore->files[chunk->file].descriptor;
    if ((file->kind != LAM_FILE_PIPE && lseek(descriptor, (off_t)chunk->at, SEEK_SET) < 0) ||
        write(descriptor, bytes, chunk->bytes) != (ssize_t)chunk->bytes)
        return lam_error_errno(&restore->error, "cannot refill %s",
                               restore->image.texts + file->path);
    return 0;
}

int lam_chunks_read(struct lam_restore *restore)
{
    static char bytes[LAM_IMAGE_CHUNK_BYTES];
    struct reader reader = {.restore = restore, .offset = restore->image.bytes};
    XXH64_reset(&reader.sum, 0);
    XXH64_update(&reader.sum, restore->image.header, restore->image.bytes);
    for (;;) {
        struct lam_image_chunk chunk;
        if (get(&reader, &chunk, sizeof chunk) < 0)
            return -1;
        if (!chunk.bytes)
            break;
        if (!is_plausible(&restore->image, &chunk))
            return lam_error_set(&restore->error, "%s is damaged at byte %ju", restore->path,
                                 (uintmax_t)(reader.offset - sizeof chunk));
        if (chunk.file == LAM_IMAGE_NONE)
            *LAM_ARRAY_APPEND(restore->chunks, restore->chunk_count) =
                (struct lam_placed_chunk){chunk.at, chunk.bytes, reader.offset};
        if (get(&reader, bytes, chunk.bytes) < 0 ||
            (chunk.file != LAM_IMAGE_NONE && refill(restore, &chunk, bytes) < 0))
            return -1;
    }
    uint64_t computed = XXH64_digest(&reader.sum), stored;
    if (get(&reader, &stored, sizeof stored) < 0)
        return -1;
    if (stored != computed)
        return lam_error_set(&restore->error, "%s is damaged: its checksum is wrong",
                             restore->path);
    return 0;
}

/* Follows a datatype's tree down to its elements, and a variable's parts down to its scalars. */
#include "libmpi/check/misfit.h"

#include <stdio.h>

/* Arrays repeat themselves, so their first items tell nearly all. */
enum { MOST_ITEMS = 8, MOST_STEPS = 512 };

struct misfit_search {
    const struct lam_storage *storage;
    struct lam_misfit *misfit;
    int budget;
};

static void prepend_to_path(struct lam_misfit *misfit, const char *name)
{
    char rest[sizeof misfit->path];
    memcpy(rest, misfit->path, sizeof rest);
    if (*name)
        snprintf(misfit->path, sizeof rest, "%.40s%s%.80s", name, *rest ? "." : "", rest);
}

static bool misfits_scalar(const struct lam_variable_part *scalar, int64_t offset,
                           const struct lam_type *element, struct lam_misfit *misfit)
{
    int64_t bytes = scalar->sort == LAM_PART_COMPLEX ? scalar->bytes / 2 : scalar->bytes;
    bool is_complex = element->class == LAM_CLASS_COMPLEX;
    bool is_real = is_complex || element->class == LAM_CLASS_REAL;
    /* C has no datatype for __int128, so programs send its halves. */
    if (scalar->sort == LAM_PART_INTEGER && bytes > (int64_t)sizeof(int64_t))
        bytes = LAM_MIN(bytes, element->size);
    bool fits = is_real == (scalar->sort != LAM_PART_INTEGER) &&
                bytes == (is_complex ? element->size / 2 : element->size);
    if (fits && offset % bytes == 0)
        return false;
    *misfit = (struct lam_misfit){element, "", scalar->type_name, fits};
    return true;
}

/* `offset` counts from the start of the part. The parts end before `end`. */
static bool misfits_part(const struct lam_variable_part *part, const struct lam_variable_part *end,
                         int64_t offset, const struct lam_type *element, struct lam_misfit *misfit)
{
    bool found = false;
    if (part->sort == LAM_PART_ARRAY || part->sort == LAM_PART_STRUCT) {
        for (const struct lam_variable_part *inner = part + 1;
             !found && inner < end && inner->depth > part->depth; inner++) {
            int64_t at =
                part->sort == LAM_PART_ARRAY ? offset % inner->bytes : offset - inner->offset;
            found = inner->depth == part->depth + 1 && at >= 0 && at < inner->bytes &&
                    misfits_part(inner, end, at, element, misfit);
        }
    } else if (part->sort != LAM_PART_RAW) {
        found = misfits_scalar(part, offset, element, misfit);
    }
    if (found)
        prepend_to_path(misfit, part->name);
    return found;
}

static bool misfits_items(struct misfit_search *search, int64_t offset, int64_t count,
                          const struct lam_type *type);

static bool misfits_item(struct misfit_search *search, int64_t offset, const struct lam_type *type)
{
    const struct lam_storage *storage = search->storage;
    const struct lam_shape *shape = &type->shape;
    if (!shape->blocks)
        return offset >= 0 && offset < storage->bytes &&
               misfits_part(storage->parts, storage->parts + storage->part_count, offset, type,
                            search->misfit);
    for (int64_t round = 0; round < LAM_MIN(shape->repeats, MOST_ITEMS); round++) {
        for (int64_t i = 0; i < shape->block_count && search->budget > 0; i++) {
            const struct lam_block *block = &shape->blocks[i];
            if (misfits_items(search, offset + round * shape->stride + block->displacement,
                              block->length, block->type))
                return true;
        }
    }
    return false;
}

static bool misfits_items(struct misfit_search *search, int64_t offset, int64_t count,
                          const struct lam_type *type)
{
    if (--search->budget < 0 || type->size == 0 || (type->uniform && type->uniform->size == 1))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (i == MOST_ITEMS)
            i = count - 1;
        if (misfits_item(search, offset + i * type->extent, type))
            return true;
    }
    return false;
}

/* A count such as sizeof x / sizeof(int) sends the whole of x as words, whatever it holds. */
static bool is_sent_as_words(struct lam_buffer buffer, const struct lam_storage *storage)
{
    const struct lam_variable_part *part = storage->parts;
    while (part->sort == LAM_PART_ARRAY && part + 1 < storage->parts + storage->part_count)
        part++;
    return buffer.type->permanent && !buffer.type->shape.blocks &&
           (uintptr_t)buffer.base == storage->start && lam_buffer_bytes(buffer) == storage->bytes &&
           part->bytes != buffer.type->size;
}

bool lam_misfit_find(struct lam_buffer buffer, const struct lam_storage *storage,
                     struct lam_misfit *misfit)
{
    misfit->element = NULL;
    struct misfit_search search = {storage, misfit, MOST_STEPS};
    return storage->parts && !is_sent_as_words(buffer, storage) &&
           misfits_items(&search, (int64_t)((uintptr_t)buffer.base - storage->start), buffer.count,
                         buffer.type);
}

/* Compares buffers with their storage.
 *
 * A datatype with displacements in bytes may gather separate variables, so each of its blocks is
 * compared with its own storage, unless a whole item lies in one. An indexed or a resized one may
 * do so too, and passes if all its bytes lie in some storage. Any other lies in one storage. */
#include "libmpi/check/fit.h"

#include "liblam/util/thread_data.h"
#include "libmpi/check/finding.h"
#include "libmpi/check/misfit.h"
#include "libmpi/core/call.h"
#include "libmpi/datatype/contents.h"
#include "libmpi/datatype/cursor.h"
#include "libmpi/observer/arrays.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_BLOCKS = 32, MOST_SPANS = 1024, MOST_ARRAYS = 4 };

/* What Fortran's descriptors have told of the buffers of this thread's next or current call. */
struct described_arrays {
    int count;
    struct lam_fortran_array each[MOST_ARRAYS];
};

static struct described_arrays *own_arrays(void)
{
    static struct lam_thread_data data;
    return lam_thread_data(&data, sizeof(struct described_arrays));
}

static const struct {
    enum lam_part_sort sort;
    const char *name;
} fortran_types[] = {
    [LAM_FORTRAN_OTHER] = {LAM_PART_RAW, ""},
    [LAM_FORTRAN_INTEGER] = {LAM_PART_INTEGER, "integer"},
    [LAM_FORTRAN_LOGICAL] = {LAM_PART_INTEGER, "logical"},
    [LAM_FORTRAN_REAL] = {LAM_PART_REAL, "real"},
    [LAM_FORTRAN_COMPLEX] = {LAM_PART_COMPLEX, "complex"},
};

static bool is_part_of_array(const struct lam_type *type)
{
    int made_by = lam_contents_combiner(type->contents);
    return made_by == MPI_COMBINER_SUBARRAY || made_by == MPI_COMBINER_DARRAY;
}

static bool may_be_scattered(const struct lam_type *type)
{
    if (type->permanent || (type->uniform && is_part_of_array(type)))
        return false;
    int combiner = type->shape.combiner;
    return combiner == MPI_COMBINER_STRUCT || combiner == MPI_COMBINER_HVECTOR ||
           combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK ||
           (type->shape.block_count > 0 && may_be_scattered(type->shape.blocks->type));
}

/* Whether an index, an extent or a stride may be the distance from this storage to another. */
static bool may_leap(const struct lam_type *type, const struct lam_storage *storage)
{
    if (type->permanent || is_part_of_array(type))
        return false;
    const struct lam_shape *shape = &type->shape;
    return shape->combiner == MPI_COMBINER_INDEXED ||
           shape->combiner == MPI_COMBINER_INDEXED_BLOCK || type->ub_markers.exists ||
           (shape->repeats > 1 && imaxabs(shape->stride) >= storage->bytes) ||
           (shape->block_count > 0 && may_leap(shape->blocks->type, storage));
}

static bool span_is_stored(const void *base, struct lam_span span)
{
    uintptr_t at = (uintptr_t)lam_address_plus(base, span.offset);
    while (span.bytes > 0) {
        int64_t bytes = lam_storage_bytes_from(at);
        if (bytes == 0)
            return false;
        at += (uintptr_t)bytes;
        span.bytes -= bytes;
    }
    return true;
}

/* Whether each byte lies in some storage, to judge by the outermost two and the first spans. */
static bool is_stored(struct lam_buffer buffer)
{
    struct lam_range reach = lam_type_reach(buffer.type, buffer.count);
    if (!span_is_stored(buffer.base, (struct lam_span){reach.low, 1}) ||
        !span_is_stored(buffer.base, (struct lam_span){reach.high - 1, 1}))
        return false;
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, lam_type_program(buffer.type), 0);
    int64_t left = lam_buffer_bytes(buffer);
    for (int i = 0; i < MOST_SPANS && left > 0; i++) {
        struct lam_span span = lam_cursor_next(&cursor, left);
        if (!span_is_stored(buffer.base, span))
            return false;
        left -= span.bytes;
    }
    return true;
}

/* How far the data goes past the storage's end or, as a negative number, before its start. */
static int64_t excess(struct lam_buffer buffer, const struct lam_storage *storage)
{
    struct lam_range reach = lam_type_reach(buffer.type, buffer.count);
    int64_t offset = (int64_t)((uintptr_t)buffer.base - storage->start);
    return offset + reach.low < 0 ? offset + reach.low
                                  : LAM_MAX(offset + reach.high - storage->bytes, 0);
}

static void report_size(const char *argument, struct lam_buffer buffer,
                        const struct lam_storage *storage)
{
    struct lam_site site;
    lam_site_describe(&site, lam_call_site(lam_call));
    int64_t bytes = excess(buffer, storage);
    lam_finding_report(
        &site, NULL,
        "a buffer is too small: on rank %d, %jd %s in %s reach %jd byte%s %s of %s, "
        "which has %jd",
        site.rank, (intmax_t)buffer.count,
        buffer.type->name[0] ? buffer.type->name : "of a derived type", argument, imaxabs(bytes),
        imaxabs(bytes) == 1 ? "" : "s", bytes < 0 ? "before the start" : "past the end",
        storage->name ? storage->name : "a block of the heap", (intmax_t)storage->bytes);
}

static void report_type(const char *argument, const struct lam_misfit *misfit)
{
    struct lam_site site;
    lam_site_describe(&site, lam_call_site(lam_call));
    lam_finding_report(&site, NULL,
                       "a buffer does not fit its datatype: on rank %d, %s is taken for %s, but %s "
                       "is %s%s",
                       site.rank, argument, lam_type_label(misfit->element), misfit->path,
                       misfit->type_name, misfit->is_shifted ? " that starts elsewhere" : "");
}

/* Returns whether it has reported a mistake, which it does only if no storage will do. */
static bool compare(const char *argument, struct lam_buffer buffer, const struct lam_storage *items,
                    int count)
{
    struct lam_misfit misfit;
    for (int i = count - 1; i >= 0; i--)
        if (!lam_misfit_find(buffer, &items[i], &misfit) && excess(buffer, &items[i]) == 0)
            return false;
    if (count == 0 || (!misfit.element && may_leap(buffer.type, items) && is_stored(buffer)))
        return false;
    if (misfit.element)
        report_type(argument, &misfit);
    else
        report_size(argument, buffer, items);
    return true;
}

static void check_buffer(const char *argument, struct lam_buffer buffer, int *budget)
{
    const struct lam_type *type = buffer.type;
    if (lam_buffer_bytes(buffer) == 0 || --*budget < 0)
        return;
    struct lam_storages found;
    lam_storage_find((uintptr_t)lam_address_plus(buffer.base, type->true_lb), &found);
    struct lam_buffer item = {buffer.base, 1, buffer.type};
    if (!may_be_scattered(type) || (found.count > 0 && excess(item, found.items) == 0)) {
        compare(argument, buffer, found.items, found.count);
        return;
    }
    for (int64_t i = 0; i<type->shape.block_count && * budget> 0; i++) {
        const struct lam_block *block = &type->shape.blocks[i];
        void *base = lam_address_plus(buffer.base, block->displacement);
        check_buffer(argument, (struct lam_buffer){base, block->length, block->type}, budget);
    }
}

/* An array's bounds count only for a predefined datatype. With a derived one, programs pass the
 * first element, row or component of what they mean. */
static bool check_array(const struct lam_shown_buffer *shown, const struct lam_fortran_array *array)
{
    struct lam_variable_part parts[] = {
        {LAM_PART_ARRAY, 0, 0, array->bytes, "the array", ""},
        {fortran_types[array->type].sort, 1, 0, array->element_bytes, "", NULL},
    };
    char type_name[32];
    snprintf(type_name, sizeof type_name, "%s(kind=%jd)", fortran_types[array->type].name,
             (intmax_t)array->element_bytes / (array->type == LAM_FORTRAN_COMPLEX ? 2 : 1));
    parts[1].type_name = type_name;
    struct lam_storage storage = {parts->name, (uintptr_t)array->base, array->bytes, parts, 2};
    if (array->bytes > 0 && shown->buffer.type->permanent)
        return compare(shown->name, shown->buffer, &storage, 1);
    parts[1].name = "the argument";
    storage = (struct lam_storage){parts[1].name, storage.start, parts[1].bytes, &parts[1], 1};
    struct lam_misfit misfit;
    if (lam_misfit_find(shown->buffer, &storage, &misfit))
        report_type(shown->name, &misfit);
    return misfit.element;
}

/* A block of a collective may start just where the buffer has ended. */
static bool starts_at_end(const struct lam_shown_buffer *shown)
{
    if ((uintptr_t)shown->buffer.base <= (uintptr_t)shown->given || !shown->buffer.type->permanent)
        return false;
    struct lam_storages found;
    lam_storage_find((uintptr_t)shown->given, &found);
    return found.count == 1 &&
           found.items->start + (uintptr_t)found.items->bytes == (uintptr_t)shown->buffer.base &&
           compare(shown->name, shown->buffer, found.items, 1);
}

void lam_check_fit(const struct lam_shown_buffer *shown)
{
    /* If two arguments start at one address, it is not known which of them this is. */
    const struct lam_fortran_array *array = NULL;
    int matches = 0;
    const struct described_arrays *arrays = own_arrays();
    for (int i = 0; i < arrays->count; i++) {
        if (arrays->each[i].base == shown->buffer.base && shown->given == shown->buffer.base) {
            array = &arrays->each[i];
            matches++;
        }
    }
    if (!(matches == 1 && check_array(shown, array)) && !starts_at_end(shown))
        check_buffer(shown->name, shown->buffer, &(int){MOST_BLOCKS});
}

static void note_array(const struct lam_fortran_array *array)
{
    struct described_arrays *arrays = own_arrays();
    if (arrays->count < MOST_ARRAYS)
        arrays->each[arrays->count++] = *array;
}

static void forget_arrays(const struct lam_call *call)
{
    (void)call;
    own_arrays()->count = 0;
}

struct lam_observer lam_fit_checker = {
    .buffer = lam_check_fit, .fortran_array = note_array, .call_leaving = forget_arrays};

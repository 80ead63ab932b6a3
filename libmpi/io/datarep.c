/* The predefined data representations, and those that the program registers. */
#include "libmpi/io/datarep.h"

#include "api/io.h"
#include "libmpi/core/callback.h"
#include "libmpi/datatype/contents.h"
#include "libmpi/datatype/external.h"

#include <stdio.h>
#include <stdlib.h>

/* The program's function for one direction. At most one of the two is set. */
struct converter {
    MPI_Datarep_conversion_function *plain;
    MPI_Datarep_conversion_function_c *large;
};

struct lam_datarep {
    char name[MPI_MAX_DATAREP_STRING];
    struct converter read, write;
    MPI_Datarep_extent_function *extent; /* NULL in the predefined ones. */
    void *state;
    const struct lam_datarep *next;
};

static const struct lam_datarep external32 = {.name = "external32"};
static const struct lam_datarep internal = {.name = "internal", .next = &external32};
static const struct lam_datarep native = {.name = "native", .next = &internal};
static const struct lam_datarep *datareps = &native;

/* Fortran programs write "NATIVE", which other MPIs take. */
static bool is_named(const struct lam_datarep *datarep, const char *name)
{
    return (datarep->extent ? strcmp : strcasecmp)(datarep->name, name) == 0;
}

const struct lam_datarep *lam_datarep_find(const char *name)
{
    const struct lam_datarep *datarep = datareps;
    while (datarep && !is_named(datarep, name))
        datarep = datarep->next;
    return datarep;
}

const char *lam_datarep_name(const struct lam_datarep *datarep)
{
    return datarep->name;
}

bool lam_datarep_is_native(const struct lam_datarep *datarep)
{
    return datarep == &native || datarep == &internal;
}

static int add(const char *name, struct lam_datarep model)
{
    if (!*name || strlen(name) >= sizeof model.name)
        return lam_fail(MPI_ERR_ARG, "datarep has %zu characters, but must have from 1 to %zu",
                        strlen(name), sizeof model.name - 1);
    if (lam_datarep_find(name))
        return lam_fail(MPI_ERR_DUP_DATAREP, "datarep is \"%s\", which exists already", name);
    snprintf(model.name, sizeof model.name, "%s", name);
    model.next = datareps;
    datareps = lam_duplicate(&model, 1, sizeof model);
    return MPI_SUCCESS;
}

int lam_register_datarep(const char *name, MPI_Datarep_conversion_function *read,
                         MPI_Datarep_conversion_function *write,
                         MPI_Datarep_extent_function *extent, void *state)
{
    return add(name,
               (struct lam_datarep){
                   .read.plain = read, .write.plain = write, .extent = extent, .state = state});
}

int lam_register_datarep_c(const char *name, MPI_Datarep_conversion_function_c *read,
                           MPI_Datarep_conversion_function_c *write,
                           MPI_Datarep_extent_function *extent, void *state)
{
    return add(name,
               (struct lam_datarep){
                   .read.large = read, .write.large = write, .extent = extent, .state = state});
}

static int lay_out_predefined(const struct lam_datarep *datarep, struct lam_type *type,
                              struct lam_type **in_file)
{
    MPI_Aint bytes = type->external_size;
    if (datarep->extent && type->size > 0) {
        struct lam_callback callback;
        lam_callback_begin(&callback);
        int rc = datarep->extent(LAM_HANDLE(MPI_Datatype, type), &bytes, datarep->state);
        lam_callback_end(&callback);
        if (rc != MPI_SUCCESS || bytes <= 0)
            return lam_fail(MPI_ERR_CONVERSION, "the representation \"%s\" gives no extent for %s",
                            datarep->name, lam_type_label(type));
    }
    return lam_type_create_regular(1, 0, (struct lam_block){0, bytes, lam_type_of(LAM_ID_BYTE)},
                                   MPI_COMBINER_CONTIGUOUS, in_file);
}

/* Whether the type's displacements count items of its old type, and so grow and shrink with that.
 * The inner parts of a subarray have no constructor of their own, and follow the outer one. */
static bool is_portable(const struct lam_type *type, bool outer)
{
    if (!type->contents)
        return outer;
    int combiner = lam_contents_combiner(type->contents);
    return combiner != MPI_COMBINER_HVECTOR && combiner != MPI_COMBINER_HINDEXED &&
           combiner != MPI_COMBINER_HINDEXED_BLOCK && combiner != MPI_COMBINER_STRUCT &&
           combiner != MPI_COMBINER_RESIZED;
}

struct ratio {
    int64_t in_file, in_memory;
};

static int64_t scale(int64_t bytes, struct ratio ratio)
{
    return ratio.in_memory ? (int64_t)((__int128)bytes * ratio.in_file / ratio.in_memory) : bytes;
}

static int lay_out(const struct lam_datarep *datarep, struct lam_type *type, bool outer_is_portable,
                   struct lam_type **in_file)
{
    if (type->size == 0) {
        *in_file = lam_type_hold(type);
        return MPI_SUCCESS;
    }
    if (type->permanent)
        return lay_out_predefined(datarep, type, in_file);

    bool portable = is_portable(type, outer_is_portable);
    struct lam_shape shape = type->shape;
    shape.blocks = lam_duplicate(shape.blocks, (size_t)shape.block_count, sizeof *shape.blocks);
    struct lam_type **made = lam_allocate((size_t)shape.block_count, sizeof(struct lam_type *));
    struct ratio ratio = {0};
    int rc = MPI_SUCCESS;
    for (int64_t i = 0; i < shape.block_count && rc == MPI_SUCCESS; i++) {
        struct lam_type *old = type->shape.blocks[i].type;
        if (i > 0 && old == type->shape.blocks[i - 1].type)
            made[i] = lam_type_hold(made[i - 1]);
        else if ((rc = lay_out(datarep, old, portable, &made[i])) != MPI_SUCCESS)
            made[i] = NULL;
        if (made[i] && portable)
            ratio = (struct ratio){made[i]->extent, old->extent};
        shape.blocks[i].type = made[i];
        shape.blocks[i].displacement = scale(shape.blocks[i].displacement, ratio);
    }
    shape.stride = scale(shape.stride, ratio);
    if (rc == MPI_SUCCESS)
        rc = lam_type_create(shape, in_file);
    else
        free(shape.blocks);
    if (rc == MPI_SUCCESS && (type->lb_markers.exists || type->ub_markers.exists))
        rc = lam_type_resize(*in_file, scale(type->lb, ratio), scale(type->extent, ratio));
    for (int64_t i = 0; i < shape.block_count && made[i]; i++)
        lam_type_release(made[i]);
    free(made);
    return rc;
}

int lam_datarep_layout(const struct lam_datarep *datarep, struct lam_type *type,
                       struct lam_type **in_file)
{
    if (!lam_datarep_is_native(datarep))
        return lay_out(datarep, type, true, in_file);
    *in_file = lam_type_hold(type);
    return MPI_SUCCESS;
}

static int call(const struct lam_datarep *datarep, struct converter converter,
                struct lam_buffer buffer, void *packed)
{
    MPI_Datatype type = LAM_HANDLE(MPI_Datatype, buffer.type);
    int64_t elements = buffer.count * buffer.type->elements;
    if (converter.plain && elements > INT_MAX)
        return lam_fail(MPI_ERR_VALUE_TOO_LARGE, "%lld elements need MPI_Register_datarep_c",
                        (long long)elements);
    struct lam_callback callback;
    lam_callback_begin(&callback);
    int rc = converter.plain
                 ? converter.plain(buffer.base, type, (int)elements, packed, 0, datarep->state)
                 : converter.large(buffer.base, type, elements, packed, 0, datarep->state);
    lam_callback_end(&callback);
    if (rc == MPI_SUCCESS)
        return rc;
    return lam_fail(MPI_ERR_CONVERSION, "a conversion function of \"%s\" returned %d",
                    datarep->name, rc);
}

/* A direction with no function keeps the bytes of memory, which must then have the file's sizes. */
static int copy_as_is(const struct lam_datarep *datarep, struct lam_buffer buffer, void *packed,
                      bool encoding)
{
    struct lam_type *in_file;
    int rc = lam_datarep_layout(datarep, buffer.type, &in_file);
    if (rc != MPI_SUCCESS)
        return rc;
    bool fits = in_file->size == buffer.type->size;
    lam_type_release(in_file);
    if (!fits)
        return lam_fail(MPI_ERR_CONVERSION,
                        "\"%s\" changes the size of %s, but has no function to "
                        "convert it",
                        datarep->name, lam_type_label(buffer.type));
    struct lam_data data = lam_buffer_data(buffer);
    if (encoding)
        lam_data_read(&data, 0, packed, data.bytes);
    else
        lam_data_write(&data, 0, packed, data.bytes);
    return MPI_SUCCESS;
}

int lam_datarep_encode(const struct lam_datarep *datarep, struct lam_buffer data, void *packed)
{
    if (datarep == &external32)
        return lam_external_encode(data, packed);
    if (datarep->write.plain || datarep->write.large)
        return call(datarep, datarep->write, data, packed);
    return copy_as_is(datarep, data, packed, true);
}

int lam_datarep_decode(const struct lam_datarep *datarep, void *packed, struct lam_buffer room)
{
    if (datarep == &external32) {
        lam_external_decode(packed, room);
        return MPI_SUCCESS;
    }
    if (datarep->read.plain || datarep->read.large)
        return call(datarep, datarep->read, room, packed);
    return copy_as_is(datarep, room, packed, false);
}

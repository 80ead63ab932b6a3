/* Setting a file's view, and the inquiries about it. */
#include "api/io.h"
#include "libmpi/io/pointer.h"

#include <stdio.h>

/* Whether `count` items, `stride` apart, each of which reaches over `reach`, follow each other. */
static bool follow(int64_t count, int64_t stride, int64_t reach)
{
    return count <= 1 || stride >= reach;
}

static bool ascends(const struct lam_type *type)
{
    const struct lam_shape *shape = &type->shape;
    if (type->one_span || type->size == 0)
        return true;
    struct lam_range so_far = {0};
    const struct lam_type *checked = NULL;
    for (int64_t i = 0; i < shape->block_count; i++) {
        const struct lam_block *block = &shape->blocks[i];
        struct lam_range reach = lam_type_reach(block->type, block->length);
        if (!reach.exists)
            continue;
        if ((so_far.exists && block->displacement + reach.low < so_far.high) ||
            !follow(block->length, block->type->extent, block->type->true_extent) ||
            (block->type != checked && !ascends(block->type)))
            return false;
        checked = block->type;
        so_far = (struct lam_range){so_far.exists ? so_far.low : block->displacement + reach.low,
                                    block->displacement + reach.high, true};
    }
    return follow(shape->repeats, shape->stride, so_far.high - so_far.low);
}

static void assemble(struct lam_file_view *view, struct lam_type *etype, struct lam_type *filetype)
{
    view->etype = lam_type_hold(etype);
    view->filetype = lam_type_hold(filetype);
    view->program = lam_type_program(view->tile);
    view->ascending = ascends(view->tile) && view->tile->extent >= view->tile->true_extent;
}

void lam_file_view_create_default(struct lam_file_view *view)
{
    struct lam_type *byte = lam_type_of(LAM_ID_BYTE);
    *view = (struct lam_file_view){
        .datarep = lam_datarep_find("native"), .tile = lam_type_hold(byte), .etype_bytes = 1};
    assemble(view, byte, byte);
}

void lam_file_view_destroy(struct lam_file_view *view)
{
    lam_type_release(view->etype);
    lam_type_release(view->filetype);
    lam_type_release(view->tile);
}

static int check_types(int64_t displacement, const struct lam_type *etype,
                       const struct lam_type *filetype)
{
    if (!etype->committed || !filetype->committed)
        return lam_fail(MPI_ERR_TYPE, "%s has not been committed",
                        etype->committed ? "filetype" : "etype");
    if (etype->size == 0 ? filetype->size != 0 : filetype->size % etype->size != 0)
        return lam_fail(MPI_ERR_TYPE,
                        "filetype has %lld bytes, which is no whole number of etypes "
                        "of %lld",
                        (long long)filetype->size, (long long)etype->size);
    if (filetype->size > 0 && (filetype->true_lb < -displacement || filetype->extent < 0))
        return lam_fail(MPI_ERR_TYPE, "filetype reaches before the start of the file");
    return MPI_SUCCESS;
}

static int create(struct lam_file_view *view, int64_t displacement, struct lam_type *etype,
                  struct lam_type *filetype, const char *datarep)
{
    *view =
        (struct lam_file_view){.displacement = displacement, .datarep = lam_datarep_find(datarep)};
    if (!view->datarep)
        return lam_fail(
            MPI_ERR_UNSUPPORTED_DATAREP,
            "datarep is \"%s\", which is not native, internal, external32 or registered", datarep);
    struct lam_type *etype_in_file;
    int rc = lam_arg_natural(displacement, MPI_ERR_ARG, "disp");
    if (rc == MPI_SUCCESS)
        rc = check_types(displacement, etype, filetype);
    if (rc == MPI_SUCCESS)
        rc = lam_datarep_layout(view->datarep, etype, &etype_in_file);
    if (rc != MPI_SUCCESS)
        return rc;
    view->etype_bytes = LAM_MAX(etype_in_file->size, 1);
    lam_type_release(etype_in_file);
    rc = lam_datarep_layout(view->datarep, filetype, &view->tile);
    if (rc == MPI_SUCCESS)
        assemble(view, etype, filetype);
    return rc;
}

int lam_file_set_view(struct lam_file *file, MPI_Offset displacement, struct lam_type *etype,
                      struct lam_type *filetype, const char *datarep, struct lam_info *info)
{
    bool sequential = file->amode & MPI_MODE_SEQUENTIAL;
    if (sequential != (displacement == MPI_DISPLACEMENT_CURRENT))
        return lam_fail(MPI_ERR_ARG,
                        "disp is %lld, but must be MPI_DISPLACEMENT_CURRENT just if the "
                        "file was opened with MPI_MODE_SEQUENTIAL",
                        (long long)displacement);
    lam_file_wait_for_accesses(file);
    int64_t reached;
    int rc = lam_file_set_info(file, info);
    if (rc == MPI_SUCCESS)
        rc = lam_shared_pointer_read_together(file, &reached);
    if (rc != MPI_SUCCESS)
        return rc;
    if (sequential)
        displacement = lam_file_view_locate(&file->view, reached * file->view.etype_bytes);
    struct lam_file_view view;
    rc = create(&view, displacement, etype, filetype, datarep);
    /* A rank whose view is refused still takes part, so that the others do not wait for it. */
    int64_t change = rc == MPI_SUCCESS ? -reached : 0;
    int reset = lam_shared_pointer_advance_together(file, change, &reached);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_file_view_destroy(&file->view);
    file->view = view;
    file->pointer = 0;
    return reset;
}

int lam_file_get_view(struct lam_file *file, int64_t *displacement, struct lam_type **etype,
                      struct lam_type **filetype, char *datarep)
{
    *displacement = file->view.displacement;
    *etype = lam_type_hand_out(file->view.etype);
    *filetype = lam_type_hand_out(file->view.filetype);
    snprintf(datarep, MPI_MAX_DATAREP_STRING, "%s", lam_datarep_name(file->view.datarep));
    return MPI_SUCCESS;
}

int lam_file_get_type_extent(struct lam_file *file, struct lam_type *type, int64_t *extent)
{
    struct lam_type *in_file;
    int rc = lam_datarep_layout(file->view.datarep, type, &in_file);
    if (rc != MPI_SUCCESS)
        return rc;
    *extent = in_file->extent;
    lam_type_release(in_file);
    return MPI_SUCCESS;
}

int lam_file_get_byte_offset(struct lam_file *file, int64_t offset, int64_t *displacement)
{
    int64_t position;
    int rc = lam_file_find_position(file, offset, 0, &position);
    if (rc == MPI_SUCCESS)
        *displacement = lam_file_view_locate(&file->view, position);
    return rc;
}

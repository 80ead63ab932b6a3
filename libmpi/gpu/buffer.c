/* Keeps track of a buffer's arguments. */
#include "libmpi/gpu/buffer.h"

#include "libmpi/error/errhandler.h"
#include "libmpi/gpu/sharing.h"
#include "libmpi/gpu/staging.h"

static bool ends_job(struct lam_object *owner)
{
    if (!owner || !owner->ops->errhandler)
        owner = lam_errhandler_stand_in();
    const struct lam_errhandler *handler =
        owner ? *owner->ops->errhandler(owner) : lam_errhandler_initial();
    return !handler->function && handler->object.index != LAM_ID_ERRORS_RETURN;
}

void lam_gpu_buffer_init(struct lam_gpu_buffer *buffer, const struct lam_type_program *program,
                         struct lam_object *owner, struct lam_layout *layout)
{
    static const struct lam_device_ops ops = {lam_gpu_share, lam_gpu_fetch, lam_gpu_copy};
    static uint64_t made;
    *buffer = (struct lam_gpu_buffer){
        .memory.ops = &ops,
        .program = program,
        .serial = ++made,
        .recipient = {.owner = owner ? owner->index : 0, .is_fatal = ends_job(owner)}};
    *layout = (struct lam_layout){lam_gpu_pack, lam_gpu_unpack, &buffer->memory};
}

void lam_gpu_buffer_add(struct lam_gpu_buffer *buffer, const char *name,
                        const struct lam_gpu_survey *survey)
{
    assert(survey->on_gpu && buffer->argument_count < LAM_GPU_ARGUMENTS);
    buffer->arguments[buffer->argument_count++] = (struct lam_gpu_argument){name, survey->bounds};
    buffer->overruns |= survey->overruns;
    buffer->is_mixed |= survey->on_host;
    buffer->allocation = survey->allocation;
}

const struct lam_gpu_argument *lam_gpu_argument_at(const struct lam_gpu_buffer *buffer,
                                                   uintptr_t address)
{
    for (int i = 0; i < buffer->argument_count; i++) {
        const struct lam_gpu_argument *argument = &buffer->arguments[i];
        if (address >= argument->bounds.low && address < argument->bounds.high)
            return argument;
    }
    return NULL;
}

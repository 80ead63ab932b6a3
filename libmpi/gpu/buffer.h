/* The GPU memory that one operation uses, behind a layout (rpi/transport/data.h). Whatever moves
 * data through lam_data_read() and lam_data_write() thus serves a GPU, and does not know it.
 *
 * The layout goes by the address that it is given. It serves the host's memory as well, such as the
 * scratch that a collective has laid out like the program's buffer. */
#pragma once

#include "libmpi/gpu/survey.h"

/* A call has at most four buffers of one datatype, with a window's memory. */
enum { LAM_GPU_ARGUMENTS = 4 };

/* One of the call's arguments. */
struct lam_gpu_argument {
    const char *name;
    struct lam_gpu_bounds bounds;
};

/* Who is to hear of a copy that fails. See failure.h. */
struct lam_gpu_recipient {
    const struct lam_call *call; /* The one that began the operation, until it returns. */
    uint32_t request;            /* The index of the operation's, or 0. */
    uint32_t owner;              /* The index of the object whose error handler applies. */
    bool is_fatal;               /* That handler ends the job. */
};

/* It owns nothing, but lam_gpu_settle() must come between the last write and its end. */
struct lam_gpu_buffer {
    struct lam_device_memory memory;
    const struct lam_type_program *program;
    uint64_t serial;
    struct lam_gpu_recipient recipient;
    struct lam_gpu_argument arguments[LAM_GPU_ARGUMENTS];
    int argument_count;
    bool overruns;
    bool is_mixed; /* Some of an argument's data is in the host's memory. */

    /* The allocation that it has used last, and the device of that, or NULL before a copy. */
    struct lam_gpu_allocation allocation;
    struct lam_gpu_device *device;
};

/* Makes `layout` that of a buffer with no arguments yet. `owner` may be NULL. */
void lam_gpu_buffer_init(struct lam_gpu_buffer *buffer, const struct lam_type_program *program,
                         struct lam_object *owner, struct lam_layout *layout);

/* Adds an argument that is not all on the host. If it overruns, no copy will be tried. */
void lam_gpu_buffer_add(struct lam_gpu_buffer *buffer, const char *name,
                        const struct lam_gpu_survey *survey);

/* The argument that holds this address, or NULL. */
const struct lam_gpu_argument *lam_gpu_argument_at(const struct lam_gpu_buffer *buffer,
                                                   uintptr_t address);

/* The object of any kind that has this index, or NULL. */
static inline struct lam_object *lam_gpu_owner(uintptr_t index)
{
    struct lam_object *object = lam_object_at(index);
    return index && object && object->index == index ? object : NULL;
}

static inline struct lam_gpu_buffer *lam_gpu_buffer_of(const struct lam_layout *layout)
{
    return LAM_CONTAINER(layout->device, struct lam_gpu_buffer, memory);
}

/* Lets a binding copy array sections that are in GPU memory. */
#include "libmpi/binding/binding.h"
#include "libmpi/gpu/calls/loader.h"
#include "libmpi/gpu/staging.h"

struct lam_binding_gpu {
    struct lam_gpu_buffer buffer;
    struct lam_layout layout;
};

struct lam_binding_gpu *lam_binding_find_gpu(const void *low, size_t bytes)
{
    if (!lam_call)
        lam_engine_reenter(&lam_engine);
    if (!lam_call && !lam_libraries_are_known())
        lam_libraries_review();
    struct lam_gpu_survey survey = {0};
    if (lam_gpu)
        lam_gpu_survey_buffer(&survey, lam_buffer_of_bytes((void *)low, (int64_t)bytes));
    struct lam_binding_gpu *gpu = survey.on_gpu ? lam_allocate(1, sizeof *gpu) : NULL;
    if (gpu) {
        lam_gpu_buffer_init(&gpu->buffer, lam_type_program(lam_type_of(LAM_ID_BYTE)), NULL,
                            &gpu->layout);
        lam_gpu_buffer_add(&gpu->buffer, "an array section", &survey);
    }
    if (!lam_call)
        lam_engine_leave(&lam_engine);
    return gpu;
}

void lam_binding_read_gpu(struct lam_binding_gpu *gpu, void *to, const void *from, size_t bytes)
{
    lam_gpu_pack(&gpu->layout, from, 0, to, bytes);
}

void lam_binding_write_gpu(struct lam_binding_gpu *gpu, void *to, const void *from, size_t bytes)
{
    lam_gpu_unpack(&gpu->layout, to, 0, from, bytes);
}

void lam_binding_finish_gpu(struct lam_binding_gpu *gpu)
{
    lam_gpu_settle(&gpu->buffer);
    lam_gpu_forget_reads();
}

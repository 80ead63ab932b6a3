/* Makes the views of a call, and finishes their copies as it returns. */
#include "libmpi/gpu/calls/views.h"

#include "libmpi/datatype/shown.h"
#include "libmpi/gpu/calls/collectives.h"
#include "libmpi/gpu/failure.h"
#include "libmpi/gpu/sharing.h"
#include "libmpi/gpu/staging.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/request.h"
#include "libmpi/rma/window.h"

#include <stdlib.h>

struct view {
    struct lam_gpu_buffer buffer;
    struct lam_type *type;
    struct lam_list link; /* While its call lasts. */
};

static struct lam_list views_of_calls = {&views_of_calls, &views_of_calls};

/* Where the thread's call stores the request that it makes. */
static LAM_THREAD_LOCAL struct {
    const struct lam_call *call;
    const MPI_Request *handle;
} making;

static struct view *view_of(const struct lam_type *type)
{
    return LAM_CONTAINER(lam_gpu_buffer_of(&type->layout), struct view, buffer);
}

static void destroy(struct lam_object *object)
{
    struct view *view = view_of((struct lam_type *)object);
    lam_gpu_settle(&view->buffer);
    if (view->type->view_of_bytes)
        lam_type_release(view->type->view_of_bytes);
    lam_type_object_ops.destroy(object);
    free(view->buffer.memory.refusal);
    free(view);
}

static struct view *create(struct lam_type *original, struct lam_object *owner)
{
    static const struct lam_object_ops ops = {.kind = LAM_KIND_TYPE, .destroy = destroy};
    struct view *view = lam_allocate(1, sizeof *view);
    /* A duplicate is no larger than its original, so this cannot fail. */
    lam_type_create_regular(1, 0, (struct lam_block){0, 1, original}, MPI_COMBINER_DUP,
                            &view->type);
    struct lam_type *type = view->type;
    type->object.ops = &ops;
    type->committed = true;
    type->dense = type->one_span = false;
    memcpy(type->name, original->name, sizeof type->name);
    lam_gpu_buffer_init(&view->buffer, lam_type_program(original), owner, &type->layout);
    view->buffer.recipient.call = lam_call;
    lam_list_append(&views_of_calls, &view->link);
    return view;
}

/* Whether the datatype has displacements in bytes, which may lead from one array to another. */
static bool may_leave_array(const struct lam_type *type)
{
    const struct lam_shape *shape = &type->shape;
    if (type->permanent || shape->block_count == 0)
        return false;
    return shape->combiner == MPI_COMBINER_STRUCT || shape->combiner == MPI_COMBINER_HVECTOR ||
           shape->combiner == MPI_COMBINER_HINDEXED ||
           shape->combiner == MPI_COMBINER_HINDEXED_BLOCK || may_leave_array(shape->blocks->type);
}

/* Whether the data has left its array by mistake. Only a datatype whose first item is in several
 * arrays can mean that. */
static bool strays(const struct lam_type *type, const struct lam_gpu_survey *survey)
{
    uintptr_t low = survey->bounds.base + (uintptr_t)type->true_lb;
    bool starts_in_one = lam_gpu_allocation_has(&survey->allocation, low) &&
                         low + (uintptr_t)type->true_extent <= survey->allocation.end;
    return (survey->is_spread || survey->on_host) && (starts_in_one || !may_leave_array(type));
}

static char *refusal_of(const char *name, const struct lam_gpu_survey *survey)
{
    uintmax_t low = survey->bounds.low, high = survey->bounds.high;
    uintmax_t start = survey->allocation.start, end = survey->allocation.end;
    bool is_inside = low >= start && high <= end;
    return lam_format("%s is in GPU memory, and reaches from %#jx to %#jx, but its allocation from "
                      "%#jx to %#jx%s",
                      name, low, high, start, end, is_inside ? " is only partly mapped" : "");
}

struct lam_type *lam_gpu_view_add(struct lam_type *type, struct lam_object *owner, const char *name,
                                  const struct lam_gpu_survey *survey)
{
    struct view *view = lam_type_is_view(type) ? view_of(type) : create(type, owner);
    lam_gpu_buffer_add(&view->buffer, name, survey);
    if ((survey->overruns || strays(type, survey)) && view->type->committed) {
        view->type->committed = false;
        view->buffer.memory.refusal = refusal_of(name, survey);
    }
    return view->type;
}

static struct lam_type *view_if_on_gpu(uintptr_t owner, const char *name, struct lam_buffer buffer)
{
    struct lam_gpu_survey survey = {0};
    lam_gpu_survey_buffer(&survey, buffer);
    if (!survey.on_gpu)
        return buffer.type;
    return lam_gpu_view_add(buffer.type, lam_gpu_owner(owner), name, &survey);
}

MPI_Datatype lam_gpu_view(uintptr_t owner, const char *name, const void *base, int64_t count,
                          MPI_Datatype handle)
{
    struct lam_type *type = lam_gpu_is_observing() ? lam_usable_type(count, handle) : NULL;
    if (!type || base == MPI_IN_PLACE)
        return handle;
    return LAM_HANDLE(MPI_Datatype,
                      view_if_on_gpu(owner, name, (struct lam_buffer){(void *)base, count, type}));
}

struct lam_type *lam_gpu_view_packed(uintptr_t owner, const char *name, const void *base,
                                     int64_t bytes)
{
    if (!lam_gpu_is_observing() || bytes <= 0)
        return NULL;
    struct lam_type *type = view_if_on_gpu(owner, name, lam_buffer_of_bytes((void *)base, bytes));
    return lam_type_is_view(type) ? type : NULL;
}

MPI_Datatype lam_gpu_view_target(MPI_Win window, int rank, int64_t displacement, int64_t count,
                                 MPI_Datatype handle)
{
    const struct lam_win *win = lam_object_find(LAM_INDEX(window), LAM_KIND_WIN);
    int64_t offset;
    if (!win || !win->has_gpu_memory || rank != win->self->rank ||
        __builtin_mul_overflow(displacement, win->self->unit, &offset))
        return handle;
    MPI_Datatype viewed = lam_gpu_view(win->object.index, "the window's memory",
                                       lam_address_plus(win->base, offset), count, handle);
    /* The window's own check of the range has the better error. */
    if (viewed != handle)
        ((struct lam_type *)lam_object_at(LAM_INDEX(viewed)))->committed = true;
    return viewed;
}

/* Observing calls */

static void see_requests(const struct lam_shown_requests *shown)
{
    if (shown->use == LAM_REQUESTS_MADE) {
        making.call = lam_call;
        making.handle = shown->handles;
        return;
    }
    for (int i = 0; shown->use == LAM_REQUESTS_USED && i < shown->count; i++) {
        const struct lam_request *request =
            lam_object_find(LAM_INDEX(shown->handles[i]), LAM_KIND_REQUEST);
        if (request && !request->active) {
            lam_gpu_forget_reads(); /* This may be MPI_Start, with new data in the buffer. */
            return;
        }
    }
}

static void see_partition(const struct lam_request *request, int partition)
{
    (void)request, (void)partition;
    lam_gpu_forget_reads();
}

static bool is_over(uint32_t index)
{
    const struct lam_request *request = lam_object_find(index, LAM_KIND_REQUEST);
    return !request || !request->active;
}

static void release_views(const struct lam_call *call, uint32_t request)
{
    LAM_LIST_EACH(view, &views_of_calls, struct view, link) {
        if (view->buffer.recipient.call != call)
            continue;
        lam_gpu_buffer_pass_on(&view->buffer, request);
        lam_list_remove(&view->link);
        lam_type_release(view->type);
    }
    if (making.call == call)
        making.call = NULL;
}

static void see_success(const struct lam_call *call, int *rc)
{
    lam_gpu_settle(NULL);
    uint32_t request = making.call == call ? (uint32_t)LAM_INDEX(*making.handle) : 0;
    if (request)
        lam_gpu_failures_pass_on(call, request);
    *rc = lam_gpu_failure_take(call, is_over);
    release_views(call, request);
}

/* This has work to do only after a call that has failed. */
static void see_leaving(const struct lam_call *call)
{
    lam_gpu_settle(NULL);
    release_views(call, 0);
    lam_gpu_failures_pass_on(call, 0);
}

static struct lam_observer observer = {.requests = see_requests,
                                       .partition_ready = see_partition,
                                       .collective_given = lam_gpu_view_collective,
                                       .call_succeeding = see_success,
                                       .call_leaving = see_leaving};

void lam_gpu_begin_observing(void)
{
    lam_observer_subscribe(&observer, true);
}

bool lam_gpu_is_observing(void)
{
    return observer.subscribed;
}

void lam_gpu_close(void)
{
    if (lam_gpu)
        lam_gpu_unmap_all();
}

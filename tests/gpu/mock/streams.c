/* Streams and events. A copy is performed as late as can be: when somebody waits for it, or when
 * several queries have found it at the head of its stream. */
#include "tests/gpu/mock/driver.h"

#include <string.h>

enum { QUERIES_PER_COPY = 3 };

/* Streams and events are never freed, so that a stale handle is recognised. */
struct CUstream_st {
    CUcontext context; /* NULL once it is destroyed. */
    bool non_blocking;
    struct copy *first, *last;
    CUstream next;
};

struct CUevent_st {
    CUcontext context; /* NULL once it is destroyed. */
    CUstream stream;   /* NULL until it is recorded. */
    unsigned long long number;
    CUevent next;
};

static CUstream streams;
static CUevent events;

static CUstream create_stream(bool non_blocking)
{
    CUstream stream = malloc(sizeof *stream);
    *stream = (struct CUstream_st){current_context(), non_blocking, .next = streams};
    return streams = stream;
}

CUresult stream_resolve(CUstream *stream)
{
    CUcontext context = current_context();
    if (!*stream && !context->default_stream)
        context->default_stream = create_stream(false);
    *stream = *stream ? *stream : context->default_stream;
    return (*stream)->context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

void stream_append(CUstream stream, struct copy copy)
{
    struct copy *kept = malloc(sizeof *kept);
    *kept = copy;
    kept->number = new_id();
    *(stream->first ? &stream->last->next : &stream->first) = kept;
    stream->last = kept;
    cuda_mock.pending_copies++;
}

static void perform_first(CUstream stream)
{
    struct copy *copy = stream->first;
    stream->first = copy->next;
    if ((copy->to.region && region_is_orphan(copy->to.region)) ||
        (copy->from.region && region_is_orphan(copy->from.region)))
        misuse("a copy goes through an IPC mapping of memory that its owner has freed");
    cuda_mock.broken |= copy->breaks;
    for (size_t row = 0; row < copy->height && !cuda_mock.broken; row++)
        memcpy(copy->to.data + row * copy->to.pitch, copy->from.data + row * copy->from.pitch,
               copy->width);
    free(copy->snapshot);
    free(copy);
    cuda_mock.pending_copies--;
}

/* A context's default stream and its blocking streams wait for each other. */
static bool waits_for(CUstream stream, CUstream other)
{
    if (stream == other)
        return true;
    CUstream by_default = other->context->default_stream;
    return stream->context == other->context && !stream->non_blocking && !other->non_blocking &&
           (stream == by_default || other == by_default);
}

/* The stream whose first copy is the next to delay the point `number` of `stream`, if any is. */
static CUstream next_to_run(CUstream stream, unsigned long long number)
{
    CUstream earliest = NULL;
    for (CUstream each = streams; each; each = each->next)
        if (each->first && each->first->number < number && waits_for(stream, each)) {
            earliest = each;
            number = each->first->number;
        }
    CUstream before = earliest && earliest != stream ? next_to_run(earliest, number) : NULL;
    return before ? before : earliest;
}

static CUresult wait_until(CUstream stream, unsigned long long number)
{
    for (CUstream next; (next = next_to_run(stream, number));)
        perform_first(next);
    for (CUstream each = streams; each && cuda_mock.broken; each = each->next)
        while (each->first)
            perform_first(each); /* This only drops it. */
    return cuda_mock.broken ? CUDA_ERROR_ECC_UNCORRECTABLE : CUDA_SUCCESS;
}

static CUresult query(CUstream stream, unsigned long long number)
{
    CUstream next = next_to_run(stream, number);
    if (!next || cuda_mock.broken)
        return wait_until(stream, number);
    if (++next->first->queries == QUERIES_PER_COPY)
        perform_first(next);
    return cuda_mock.broken ? wait_until(stream, number) : CUDA_ERROR_NOT_READY;
}

void stream_finish(CUstream stream)
{
    wait_until(stream, new_id());
}

bool streams_use(const struct region *region)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        for (const struct copy *copy = stream->first; copy; copy = copy->next)
            if (copy->to.region == region || copy->from.region == region)
                return true;
    return false;
}

static void destroy_stream(CUstream stream)
{
    stream_finish(stream);
    cuda_mock.streams -= stream != stream->context->default_stream;
    stream->context = NULL;
}

static void destroy_event(CUevent event)
{
    event->context = NULL;
    cuda_mock.events--;
}

void streams_destroy_of(CUcontext context)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            destroy_stream(stream);
    for (CUevent event = events; event; event = event->next)
        if (event->context == context)
            destroy_event(event);
    context->default_stream = NULL;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE);
    *stream = create_stream(flags);
    cuda_mock.streams++;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(stream && stream->context, CUDA_ERROR_INVALID_HANDLE);
    destroy_stream(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    CUresult result = stream_resolve(&stream);
    return result ? result : query(stream, new_id());
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(!capture_forbids_waiting(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUresult result = stream_resolve(&stream);
    return result ? result : wait_until(stream, new_id());
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(flags < 8, CUDA_ERROR_INVALID_VALUE);
    *event = malloc(sizeof **event);
    **event = (struct CUevent_st){current_context(), .next = events};
    events = *event;
    cuda_mock.events++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(event && event->context, CUDA_ERROR_INVALID_HANDLE);
    destroy_event(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(stream_resolve(&stream) == CUDA_SUCCESS && event && event->context == stream->context,
            CUDA_ERROR_INVALID_HANDLE);
    event->stream = stream;
    event->number = new_id();
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    ENTER(NEEDS_INIT);
    REQUIRE(event && event->context, CUDA_ERROR_INVALID_HANDLE);
    return event->stream ? query(event->stream, event->number) : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(event && event->context, CUDA_ERROR_INVALID_HANDLE);
    return event->stream ? wait_until(event->stream, event->number) : CUDA_SUCCESS;
}

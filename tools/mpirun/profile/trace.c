/* Writes a rank as a process, a call as a slice and a message as a flow. The events are written one
 * by one, since a document of all of them would take many times the memory of the timeline. */
#include "tools/mpirun/profile/trace.h"

#include "liblam/util/memory.h"

#include <jansson.h>
#include <stdlib.h>

static double in_us(int64_t time_ns)
{
    return (double)time_ns / 1000;
}

/* Writes an event after the one before, and releases it. */
static void put(FILE *file, json_t *event)
{
    fputs(",\n", file);
    json_dumpf(event, file, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

/* Processes count from 1, since Perfetto takes 0 for the kernel's. */
static int process_of(int rank)
{
    return rank + 1;
}

static void put_names(FILE *file, const struct lam_job_profile *profile)
{
    for (int rank = 0; rank < profile->size; rank++) {
        put(file, json_pack("{ss ss si s{so}}", "ph", "M", "name", "process_name", "pid",
                            process_of(rank), "args", "name",
                            json_sprintf("rank %d (n%d)", rank, profile->job->nodes[rank])));
        put(file, json_pack("{ss ss si s{si}}", "ph", "M", "name", "process_sort_index", "pid",
                            process_of(rank), "args", "sort_index", rank));
    }
}

/* A thread's id must differ from those of other processes, and the first is its process's. */
static json_int_t thread_of(const struct lam_job_profile *profile, int rank, int track)
{
    return process_of(rank) + (json_int_t)track * profile->size;
}

static void put_slice(FILE *file, const struct lam_job_profile *profile,
                      const struct lam_timeline_call *call, const char *name, int64_t length_ns,
                      json_t *arguments)
{
    put(file, json_pack("{ss ss ss si sI sf sf so}", "ph", "X", "cat", "mpi", "name", name, "pid",
                        process_of(call->rank), "tid", thread_of(profile, call->rank, call->track),
                        "ts", in_us(call->start_ns), "dur", in_us(length_ns), "args", arguments));
}

static void put_call(FILE *file, const struct lam_job_profile *profile,
                     const struct lam_timeline_call *call)
{
    const struct lam_job_site *site = &profile->sites[call->site];
    put_slice(file, profile, call, site->call, call->end_ns - call->start_ns,
              json_pack("{ss}", "place", site->place));
    if (call->waited_ns > 0)
        put_slice(file, profile, call, "waiting", call->waited_ns,
                  call->awaited == LAM_NO_PEER ? json_object()
                                               : json_pack("{si}", "for_rank", call->awaited));
}

static void put_flow_end(FILE *file, const struct lam_job_profile *profile,
                         const struct lam_timeline_message *message, size_t id, bool is_start)
{
    const struct lam_timeline_end *end = is_start ? &message->from : &message->to;
    put(file, json_pack("{ss ss ss ss sI si sI sf s{sI si}}", "ph", is_start ? "s" : "f", "bp", "e",
                        "cat", "mpi", "name", "message", "id", (json_int_t)id, "pid",
                        process_of(end->rank), "tid", thread_of(profile, end->rank, end->track),
                        "ts", in_us(end->time_ns), "args", "bytes", (json_int_t)message->bytes,
                        "tag", message->tag));
}

/* The windows get a process of their own, so that a gap between them is not taken for computing. */
static void put_windows(FILE *file, const struct lam_job_profile *profile,
                        const struct lam_timeline *timeline)
{
    json_int_t process = thread_of(profile, 0, UINT16_MAX + 1) % INT32_MAX;
    put(file, json_pack("{ss ss sI s{ss}}", "ph", "M", "name", "process_name", "pid", process,
                        "args", "name", "recorded windows"));
    for (size_t i = 0; i < timeline->window_count; i++) {
        const struct lam_timeline_window *window = &timeline->windows[i];
        put(file, json_pack("{ss ss sI sI sf sf}", "ph", "X", "name", "every call is recorded",
                            "pid", process, "tid", process, "ts", in_us(window->start_ns), "dur",
                            in_us(window->end_ns - window->start_ns)));
    }
}

void lam_trace_write(FILE *file, const struct lam_job_profile *profile,
                     const struct lam_timeline *timeline)
{
    char *command = lam_job_profile_command(profile);
    json_t *first = json_pack("{ss ss si s{ss}}", "ph", "M", "name", "process_labels", "pid",
                              process_of(0), "args", "labels", command);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", file);
    json_dumpf(first, file, JSON_COMPACT);
    json_decref(first);
    free(command);

    put_names(file, profile);
    if (!timeline->is_whole)
        put_windows(file, profile, timeline);
    for (size_t i = 0; i < timeline->call_count; i++)
        put_call(file, profile, &timeline->calls[i]);
    for (size_t i = 0; i < timeline->message_count; i++) {
        put_flow_end(file, profile, &timeline->messages[i], i + 1, true);
        put_flow_end(file, profile, &timeline->messages[i], i + 1, false);
    }
    fputs("\n]}\n", file);
}

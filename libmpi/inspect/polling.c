/* Tells a loop that only polls from one that also computes, by the CPU time between its calls. */
#include "libmpi/inspect/polling.h"

#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "libmpi/core/call.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/request.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* What a loop may spend between two polls, and on each sleep, if it is in Python too. */
enum { POLL_US = 5, SLEEP_US = 300 };

/* A sample ends when it has so many polls and is so old. Any is out of date after a while. */
enum { ENOUGH_POLLS = 1000, ENOUGH_MS = 100, CURRENT_MS = 2500 };

static struct polling_sample {
    int64_t began_ms, latest_ms;
    int polls;
    bool works; /* A call has moved data, or found a message. */
    int count;
    struct sampled_thread {
        struct lam_poller poller;
        int64_t gaps, sleeps, cpu_ns; /* Between its polls. */
        int64_t sleeps_at_return, cpu_ns_at_return;
    } threads[LAM_MOST_POLLERS];
} sample;

static struct lam_observer sampler;

static bool is_probe(const struct lam_call *call)
{
    return lam_text_is_one_of(call->name, "MPI_Iprobe MPI_Improbe");
}

static bool is_poll(const struct lam_call *call)
{
    static const char *const tests[] = {"MPI_Test", "MPI_Request_get_status", "MPI_Parrived",
                                        "MPI_Win_test", NULL};
    return is_probe(call) || lam_text_starts_any(call->name, tests);
}

/* These calls can move data with no message that would end the quiet. */
static bool is_silent_work(const struct lam_call *call)
{
    static const char *const starts[] = {
        "MPI_Put",        "MPI_Rput",        "MPI_Rget",           "MPI_Get_c",
        "MPI_Accumulate", "MPI_Raccumulate", "MPI_Get_accumulate", "MPI_Fetch_",
        "MPI_Compare_",   "MPI_Win_",        "MPI_File_",          NULL};
    return strcmp(call->name, "MPI_Get") == 0 || (lam_text_starts_any(call->name, starts) &&
                                                  !lam_text_after(call->name, "MPI_Get_count"));
}

/* NULL if this thread has not been seen to poll. */
static struct sampled_thread *this_thread(void)
{
    pid_t id = gettid();
    for (int i = 0; i < sample.count; i++)
        if (sample.threads[i].poller.thread == id)
            return &sample.threads[i];
    return NULL;
}

/* The times of getrusage() would not do, since they move only with the scheduler's ticks. */
static int64_t cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

static int64_t sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void note_entry(const struct lam_call *call)
{
    if (!is_poll(call)) {
        sample.works = is_silent_work(call);
        if (sample.works)
            lam_observer_subscribe(&sampler, false);
        return;
    }
    int64_t now_ns = cpu_ns();
    struct sampled_thread *thread = this_thread();
    if (thread) {
        thread->gaps++;
        thread->sleeps += sleeps() - thread->sleeps_at_return;
        thread->cpu_ns += now_ns - thread->cpu_ns_at_return;
    } else if (sample.count < LAM_MOST_POLLERS) {
        thread = &sample.threads[sample.count++];
        thread->poller.thread = gettid();
        lam_record_set_name(thread->poller.about.call, call->name);
        thread->poller.about.site = lam_call_site(call);
    }
    if (thread)
        thread->poller.tests |= !is_probe(call);
}

static void note_probe(struct lam_envelope *wanted, const struct lam_comm *comm)
{
    struct sampled_thread *thread = this_thread();
    if (!thread)
        return;
    struct lam_route route = {wanted->rank == LAM_ANY ? MPI_ANY_SOURCE : wanted->rank,
                              wanted->tag == LAM_ANY ? MPI_ANY_TAG : wanted->tag};
    lam_about_describe(&(struct lam_about){.comm = comm, .route = route}, &thread->poller.about);
    thread->poller.probes = true;
    thread->poller.wanted = *wanted;
    thread->poller.source = lam_p2p_source(wanted, comm);
}

/* A loop that finds a message and leaves it there is not waiting for one. */
static void note_found(const struct lam_envelope *wanted, const struct lam_envelope *found,
                       struct lam_route from, const struct lam_comm *comm, bool matching)
{
    (void)wanted, (void)found, (void)from, (void)comm, (void)matching;
    sample.works = true;
}

static void note_return(const struct lam_call *call)
{
    struct sampled_thread *thread = is_poll(call) ? this_thread() : NULL;
    sample.latest_ms = lam_clock_ms();
    if (sample.works ||
        (++sample.polls >= ENOUGH_POLLS && sample.latest_ms - sample.began_ms >= ENOUGH_MS))
        lam_observer_subscribe(&sampler, false);
    if (thread) {
        thread->sleeps_at_return = sleeps();
        thread->cpu_ns_at_return = cpu_ns();
    }
}

static struct lam_observer sampler = {.call_entered = note_entry,
                                      .probing = note_probe,
                                      .probed = note_found,
                                      .call_leaving = note_return};

static bool is_pending(const struct lam_request *request)
{
    return request->active && !lam_transfer_done(&request->transfer);
}

/* Which of the pending requests a loop tests is not known, so any of them may end it. */
static void describe_first_request(struct lam_record_wait *about)
{
    lam_about_describe(&LAM_ABOUT_NOTHING, about);
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST) {
        if (is_pending(request)) {
            lam_about_describe(&request->about, about);
            return;
        }
    }
}

void lam_polling_explain(void *subject, struct lam_needs *needs)
{
    const struct lam_poller *poller = subject;
    struct lam_need message = lam_need_of_message(&poller->wanted);
    if (poller->probes)
        lam_needs_add(needs, &message, poller->source);
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST)
        if (poller->tests && is_pending(request))
            lam_needs_add_request(needs, request);
    if (needs->count == 0)
        lam_needs_add(needs, &(struct lam_need){.kind = LAM_NEED_PARTS}, LAM_ANY);
}

static bool is_current(void)
{
    return lam_clock_ms() - LAM_MAX(sample.began_ms, sample.latest_ms) < CURRENT_MS;
}

int lam_polling_list(struct lam_poller pollers[LAM_MOST_POLLERS])
{
    int count = 0;
    for (int i = 0; i < sample.count && !sample.works && is_current(); i++) {
        const struct sampled_thread *thread = &sample.threads[i];
        if (thread->gaps == 0 ||
            thread->cpu_ns / 1000 > thread->gaps * POLL_US + thread->sleeps * SLEEP_US)
            continue;
        pollers[count] = thread->poller;
        if (!thread->poller.probes)
            describe_first_request(&pollers[count].about);
        count++;
    }
    return count;
}

void lam_polling_sample(void)
{
    if (sampler.subscribed && is_current())
        return;
    sample = (struct polling_sample){.began_ms = lam_clock_ms()};
    lam_observer_subscribe(&sampler, true);
}

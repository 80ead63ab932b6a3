/* Checks that calls keep to the level of thread support that the program asked for. With several
 * sessions, each call has the highest level of any. At every level, a communicator serves one
 * blocking collective at a time. */
#include "libmpi/env/threads.h"
#include "liblam/util/array.h"
#include "liblam/util/text.h"
#include "libmpi/check/check.h"
#include "libmpi/check/checks.h"
#include "libmpi/check/finding.h"
#include "libmpi/coll/meeting.h"
#include "libmpi/core/call.h"

static int level = MPI_THREAD_SINGLE;
static LAM_THREAD_LOCAL bool is_main_thread; /* It has initialized MPI, or a session. */

/* A call that has not ended. */
struct stay {
    const struct lam_call *call;
    const bool *thread; /* That thread's `is_main_thread`. */
    lam_site_id site;
    uint64_t context; /* Of its meeting. */
};

static struct stay inside; /* Under MPI_THREAD_SERIALIZED. A callback's calls do not count. */
static struct stay *meetings;
static size_t meeting_count;

void lam_check_allow_threads(int thread_level)
{
    level = LAM_MAX(level, thread_level);
    is_main_thread = true;
}

bool lam_check_allows_overlapping_calls(void)
{
    return level == MPI_THREAD_MULTIPLE;
}

/* The standard lets any thread make these calls at any time. */
static bool is_always_allowed(const struct lam_call *call)
{
    static const char *const starts[] = {"MPI_Info_",
                                         "MPI_Error_",
                                         "MPI_Add_error_",
                                         "MPI_Remove_error_",
                                         "MPI_Init",
                                         "MPI_Session_init",
                                         "MPI_Session_call",
                                         "MPI_Session_create",
                                         "MPI_Errhandler_free",
                                         "MPI_Abi_",
                                         "MPI_T_",
                                         NULL};
    return lam_text_starts_any(call->name, starts);
}

static void report_other_thread(const struct lam_call *call)
{
    struct lam_site site;
    lam_site_describe(&site, lam_call_site(call));
    if (level < MPI_THREAD_SERIALIZED)
        lam_finding_report(&site, NULL,
                           "rank %d calls %s from a thread that did not initialize MPI, but its "
                           "thread level is %s",
                           site.rank, site.call, lam_thread_level_name(level));
    else
        lam_finding_report(&site, NULL,
                           "rank %d calls %s from a thread that did not initialize MPI", site.rank,
                           site.call);
}

static void report_overlap(const struct lam_call *call)
{
    struct lam_site first, second;
    lam_site_describe(&first, inside.site);
    lam_site_describe(&second, lam_call_site(call));
    lam_finding_report(&first, &second,
                       "two threads of rank %d are in %s and %s at once, but its thread level is "
                       "MPI_THREAD_SERIALIZED",
                       first.rank, first.call, second.call);
}

static void enter(const struct lam_call *call)
{
    bool needs_main_thread =
        level < MPI_THREAD_SERIALIZED || strcmp(call->name, "MPI_Finalize") == 0;
    if (!is_main_thread && needs_main_thread && !is_always_allowed(call))
        report_other_thread(call);
    if (level != MPI_THREAD_SERIALIZED || is_always_allowed(call))
        return;
    if (!inside.call)
        inside = (struct stay){call, &is_main_thread, .site = lam_call_site(call)};
    else if (inside.thread != &is_main_thread)
        report_overlap(call);
}

/* A rank that is alone in a communicator has no order to keep. */
static void meet(const struct lam_meeting *meeting, bool *synchronous)
{
    (void)synchronous;
    if (level != MPI_THREAD_MULTIPLE || !meeting->blocking || lam_comm_is_alone(meeting->comm))
        return;
    struct stay ours = {lam_call, &is_main_thread, lam_call_site(lam_call), meeting->comm->context};
    for (size_t i = 0; i < meeting_count; i++) {
        if (meetings[i].context != ours.context || meetings[i].thread == ours.thread)
            continue;
        struct lam_site first, second;
        lam_site_describe(&first, meetings[i].site);
        lam_site_describe(&second, ours.site);
        lam_finding_report(&first, &second, "two threads of rank %d are in %s and %s on %s at once",
                           first.rank, first.call, second.call, lam_comm_label(meeting->comm));
    }
    *LAM_ARRAY_APPEND(meetings, meeting_count) = ours;
}

static void leave(const struct lam_call *call)
{
    if (inside.call == call)
        inside.call = NULL;
    for (size_t i = meeting_count; i-- > 0;)
        if (meetings[i].call == call)
            meetings[i] = meetings[--meeting_count];
}

struct lam_observer lam_thread_checker = {
    .call_entered = enter, .call_leaving = leave, .meeting = meet};

/* The thread that looks for deadlocks, and that lists the ranks for debuggers. It ends with the
 * process. */
#include "tools/mpirun/deadlock_monitor.h"

#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "liblam/util/thread.h"
#include "tools/common/command/command.h"
#include "tools/common/deadlock/detector.h"
#include "tools/mpirun/mpir.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { INTERVAL_MS = 1000, LEAST_WAIT_MS = 500, HELD_INTERVAL_MS = 50 };

/* Enough to see a loop that sleeps for a second between its polls. */
enum { STANDSTILL_LOOKS = 5 };

struct monitored_job {
    struct lam_detector detector;
    char *session; /* A restart may bring a new universe. */
    bool spawned;
    int size;            /* Unless it was spawned. */
    bool held;           /* For a debugger. */
    int standstill_s;    /* How long it must be quiet before that is looked into. 0 is never. */
    double next_looks_s; /* Likewise, within the present quiet. */
    int looks;
    struct monitored_job *next;
};

static struct monitored_job *_Atomic jobs; /* Only the main thread adds to it, at the front. */
static int64_t due_ms;            /* 0 before the first job, and -1 once the time has come. */
static int reports[2] = {-1, -1}; /* A pipe that carries reports. */

void lam_deadlock_monitor_add(const char *session, uint64_t job, const struct lam_job *description,
                              bool search, int standstill_s)
{
    struct monitored_job *entry = lam_allocate(1, sizeof *entry);
    entry->detector =
        (struct lam_detector){.job = job, .least_ms = LEAST_WAIT_MS, .ended = !search};
    if (description)
        entry->detector.nodes = lam_nodes_create(description->nodes, description->size);
    entry->session = lam_text_copy(session);
    entry->spawned = !description;
    entry->size = description ? description->size : 0;
    entry->held = description && description->held;
    entry->next_looks_s = entry->standstill_s = standstill_s;
    entry->next = jobs;
    jobs = entry;
    if (due_ms == 0)
        due_ms = lam_clock_ms() + (entry->held ? 0 : INTERVAL_MS);
}

/* Once the job has been quiet for long enough, takes a series of looks at it, one at each call. If
 * those find it computing, the next series waits until the quiet has lasted half as long again.
 * After a report, the job must be quiet four times as long for another. */
static char *find_standstill(struct monitored_job *entry, struct lam_channel *channel)
{
    struct lam_detector *detector = &entry->detector;
    if (detector->quiet_s == 0)
        entry->next_looks_s = entry->standstill_s;
    bool is_due = entry->standstill_s > 0 && !detector->reported && detector->quiet_s > 0 &&
                  detector->quiet_s >= entry->next_looks_s;
    char *found = is_due ? lam_detector_look_for_standstill(detector, channel) : NULL;
    if (is_due && !found && ++entry->looks < STANDSTILL_LOOKS)
        return NULL;
    if (is_due)
        entry->next_looks_s = found ? INFINITY : 1.5 * detector->quiet_s;
    if (found)
        entry->standstill_s = 4 * (int)LAM_MIN(detector->quiet_s, INT_MAX / 4);
    entry->looks = 0;
    lam_task_list_destroy(&detector->last_look);
    return found;
}

static void check(struct monitored_job *entry)
{
    /* If the daemon is gone, the job's own connection is about to say so. */
    struct lam_error ignored;
    struct lam_channel channel;
    if (lam_channel_open(&channel, entry->session, &ignored) < 0)
        return;
    char *found = lam_detector_check(&entry->detector, &channel);
    bool proved = found != NULL;
    if (!proved)
        found = find_standstill(entry, &channel);
    lam_channel_close(&channel);
    if (!found)
        return;
    struct lam_hang_report report = {lam_format("%s%s: %s", proved ? "deadlock" : "standstill",
                                                entry->spawned ? " in a spawned job" : "", found),
                                     proved};
    free(found);
    lam_write_all(reports[1], &report, sizeof report);
}

static void release(struct monitored_job *entry)
{
    struct lam_error ignored;
    struct lam_channel channel;
    entry->held = false;
    if (lam_channel_open(&channel, entry->session, &ignored) < 0)
        return;
    lam_channel_ask_node(&channel, LAM_ALL_NODES, LAM_SERVICE_SIGNAL,
                         LAM_WIRE(LAM_NUMBER(entry->detector.job), LAM_NUMBER(SIGCONT)), &ignored);
    lam_channel_close(&channel);
}

/* Debuggers see the latest job that was not spawned. Returns whether that is still held. */
static bool serve_debuggers(void)
{
    struct monitored_job *entry = jobs;
    while (entry && entry->spawned)
        entry = entry->next;
    if (entry &&
        lam_mpir_update(entry->session, entry->detector.job, entry->size, entry->detector.nodes) &&
        entry->held)
        release(entry);
    return entry && entry->held;
}

static void *run(void *unused)
{
    for (;;) {
        bool held = serve_debuggers();
        for (struct monitored_job *entry = jobs; entry && !held; entry = entry->next)
            if (!entry->detector.ended)
                check(entry);
        poll(NULL, 0, held ? HELD_INTERVAL_MS : INTERVAL_MS);
    }
    return unused;
}

static int start(struct lam_error *error)
{
    lam_limits_make_room(LAM_LENGTH(reports));
    if (pipe2(reports, O_CLOEXEC) < 0)
        return lam_error_errno(error, "cannot make a pipe");
    pthread_t thread;
    if (lam_thread_create(&thread, run, NULL) < 0)
        return lam_thread_explain(error, "a thread");
    return pthread_detach(thread);
}

int lam_deadlock_monitor_start_if_due(void)
{
    if (due_ms <= 0)
        return -1;
    int64_t left_ms = due_ms - lam_clock_ms();
    if (left_ms > 0)
        return (int)left_ms;
    due_ms = -1;
    struct lam_error error;
    if (start(&error) < 0)
        lam_command_say("deadlocks will go unnoticed: %s", error.text);
    return -1;
}

int lam_deadlock_monitor_descriptor(void)
{
    return reports[0];
}

struct lam_hang_report lam_deadlock_monitor_take_report(void)
{
    struct lam_hang_report report;
    return read(reports[0], &report, sizeof report) == sizeof report ? report
                                                                     : (struct lam_hang_report){0};
}

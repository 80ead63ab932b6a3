/* Sees a profile through, from before the job's start to its files. */
#include "tools/mpirun/profile/profile.h"

#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/output_file.h"
#include "tools/common/inspect/task_list.h"
#include "tools/mpirun/profile/page.h"
#include "tools/mpirun/profile/text.h"
#include "tools/mpirun/profile/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* These keep a page at about 10 MB, up to 2,000 ranks. */
enum { JOB_EVENTS = 1 << 19, LEAST_EVENTS = 256, MOST_EVENTS = 1 << 17 };

static struct {
    const struct lam_profile_options *options; /* NULL while no job is profiled. */
    struct lam_job *job;
    const char *session;
    struct lam_job_profile profile;
    int written_count; /* Of profiles, over all rounds and restarts. */
    bool write_failed;
    bool ended_early;
} profiler;

/* It opens no file that exists, which would end the input of a named pipe's reader. It leaves no
 * new one behind. */
static int check_writable(const char *path, struct lam_error *error)
{
    if (!path)
        return 0;
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) {
        unlink(path);
        return close(file);
    }
    /* A symbolic link may lead to no file yet. */
    if (errno != EEXIST || (access(path, W_OK) < 0 && errno != ENOENT))
        return lam_error_errno(error, "cannot write %s", path);
    return lam_path_is_directory(path)
               ? lam_error_set(error, "cannot write %s: Is a directory", path)
               : 0;
}

static int check_options(const struct lam_profile_options *options, const struct lam_job *job,
                         struct lam_error *error)
{
    if (job->detached && (options->page_path || options->trace_path))
        return lam_error_set(error, "--report and --trace need mpirun to stay, so leave out -nw");
    if (options->page_path && options->trace_path &&
        strcmp(options->page_path, options->trace_path) == 0)
        return lam_error_set(error, "--report and --trace both name %s", options->page_path);
    if (check_writable(options->page_path, error) < 0)
        return -1;
    return check_writable(options->trace_path, error);
}

int lam_profile_begin(const struct lam_profile_options *options, struct lam_job *job,
                      const char *session, struct lam_error *error)
{
    if (check_options(options, job, error) < 0)
        return -1;
    job->profiled =
        (options->prints || options->page_path || options->trace_path) && !job->detached;
    if (!job->profiled)
        return 0;
    if (options->page_path || options->trace_path)
        job->timeline_events =
            options->timeline_events
                ? options->timeline_events
                : LAM_MAX(LAM_MIN(JOB_EVENTS / job->size, MOST_EVENTS), LEAST_EVENTS);
    struct lam_job_profile profile = {.job = job, .size = job->size};
    struct lam_channel channel;
    if (lam_channel_open(&channel, session, error) < 0)
        return -1;
    int rc = lam_job_clocks_start(&profile.clocks, job, &channel, error);
    lam_channel_close(&channel);
    if (rc < 0) {
        free(profile.clocks.nodes);
        return -1;
    }
    profile.ranks = lam_allocate((size_t)job->size, sizeof *profile.ranks);
    profiler.options = options;
    profiler.job = job;
    profiler.session = session;
    profiler.profile = profile;
    return 0;
}

void lam_profile_take(struct lam_wire *note)
{
    if (profiler.options && !profiler.ended_early)
        lam_job_profile_take(&profiler.profile, note);
}

void lam_profile_gather_early(uint64_t job)
{
    /* The job's own connection is where the profiles arrive. Ranks that are gone send none. */
    struct lam_error ignored;
    struct lam_channel channel;
    if (!profiler.options || !job || lam_channel_open(&channel, profiler.session, &ignored) < 0)
        return;
    struct lam_nodes nodes = lam_nodes_create(profiler.job->nodes, (size_t)profiler.job->size);
    struct lam_task_list tasks = {0};
    lam_task_list_gather(&tasks, &channel, nodes,
                         &(struct lam_query){.job = job, .parts = LAM_QUERY_PROFILE}, &ignored);
    lam_task_list_destroy(&tasks);
    free(nodes.ids);
    lam_channel_close(&channel);
}

/* A later program or restart of the job must not replace the file of the first: "a.html" is
 * followed by "a.2.html". A stream or a device takes one after the other. The caller frees the
 * path. */
static char *numbered(const char *path)
{
    struct stat status;
    if (profiler.written_count == 0 || lam_output_file_own_stream(path) >= 0 ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return lam_text_copy(path);
    const char *ending = strrchr(basename(path), '.');
    if (!ending)
        ending = path + strlen(path);
    return lam_format("%.*s.%d%s", (int)(ending - path), path, profiler.written_count + 1, ending);
}

/* Writes the page or, with no causes, the trace. */
static void write_file(const char *given_path, const struct lam_causes *causes,
                       const struct lam_timeline *timeline)
{
    char *path = numbered(given_path);
    FILE *file = lam_output_file_create(path);
    if (file && causes)
        lam_page_write(file, &profiler.profile, causes, timeline);
    else if (file)
        lam_trace_write(file, &profiler.profile, timeline);
    bool written = file && !ferror(file);
    if (file && fclose(file) != 0)
        written = false;
    if (!written)
        lam_command_say("cannot write %s: %s", path, strerror(errno));
    else if (causes || timeline->is_whole)
        lam_command_say("the %s is in %s", causes ? "report" : "trace", path);
    else
        lam_command_say("the trace is in %s. It has %zu of the %ju calls, in %zu window%s of time. "
                        "--timeline-events keeps more",
                        path, timeline->call_count, (uintmax_t)profiler.profile.calls,
                        timeline->window_count, lam_plural(timeline->window_count));
    profiler.write_failed |= !written;
    free(path);
}

static void write_files(const struct lam_causes *causes)
{
    struct lam_timeline timeline = lam_timeline_create(&profiler.profile);
    if (profiler.options->page_path)
        write_file(profiler.options->page_path, causes, &timeline);
    if (profiler.options->trace_path)
        write_file(profiler.options->trace_path, NULL, &timeline);
    profiler.written_count++;
    lam_timeline_destroy(&timeline);
}

void lam_profile_end_round(void)
{
    if (!profiler.options || profiler.ended_early)
        return;
    struct lam_job_profile *profile = &profiler.profile;
    /* With no connection, places stay offsets. */
    struct lam_error ignored;
    struct lam_channel channel = {.socket = -1};
    lam_channel_open(&channel, profiler.session, &ignored);
    lam_job_clocks_read_again(&profile->clocks, &channel);
    lam_job_profile_settle(profile, &channel);
    lam_channel_close(&channel);

    if (profile->present_count == 0) {
        lam_command_say("there is no profile, since no rank finalized MPI");
    } else {
        struct lam_causes causes = lam_causes_find(profile);
        lam_profile_print(profile, &causes, profiler.options->prints);
        if (profiler.job->timeline_events)
            write_files(&causes);
        lam_causes_destroy(&causes);
    }
    lam_job_profile_clear(profile);
}

void lam_profile_end_early(void)
{
    if (!profiler.options)
        return;
    for (int rank = 0; rank < profiler.profile.size; rank++)
        if (!profiler.profile.ranks[rank].is_present)
            return;
    lam_profile_end_round();
    profiler.ended_early = true;
}

bool lam_profile_end(void)
{
    if (!profiler.options)
        return true;
    lam_profile_end_round();
    free(profiler.profile.ranks);
    free(profiler.profile.clocks.nodes);
    free(profiler.job->origins_ns);
    profiler.job->origins_ns = NULL;
    profiler.job->origin_count = 0;
    profiler.options = NULL;
    return !profiler.write_failed;
}

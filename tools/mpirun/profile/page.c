/* Puts the page together from the files of page/, and from the profile as JSON. page/data.js says
 * how that is laid out. The scripts make all that shows, so nothing of the program's is ever HTML.
 */
#include "tools/mpirun/profile/page.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Makes a file's contents a text of that name. make/commands.mk has the dependencies. */
#define EMBED(name, path)                                                             \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" \
            ".incbin \"tools/mpirun/profile/page/" path "\"\n.byte 0\n.popsection");  \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(lam_page_html, "page.html");
EMBED(lam_page_style, "page.css");
EMBED(lam_page_data_script, "data.js");
EMBED(lam_page_widgets_script, "widgets.js");
EMBED(lam_page_drawing_script, "drawing.js");
EMBED(lam_page_timeline_script, "timeline.js");
EMBED(lam_page_traffic_script, "traffic.js");
EMBED(lam_page_main_script, "page.js");

enum { MOST_TRAFFIC_ROWS = 128, MOST_PAGE_SAMPLES = 1 << 19 };

static void append_numbers(json_t *list, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
}

#define APPEND(list, ...) \
    append_numbers(list, (int64_t[]){__VA_ARGS__}, LAM_LENGTH(((int64_t[]){__VA_ARGS__})))

static json_t *list_of_amounts(const uint64_t *amounts, size_t count)
{
    json_t *list = json_array();
    append_numbers(list, (const int64_t *)amounts, count);
    return list;
}

static json_t *describe_causes(const struct lam_job_profile *profile,
                               const struct lam_causes *causes)
{
    json_t *list = json_array();
    for (size_t i = 0; i < causes->count; i++) {
        const struct lam_cause *cause = &causes->items[i];
        json_array_append_new(list, json_pack("{ss sI sI si}", "text", cause->text, "waiting",
                                              (json_int_t)cause->waiting_ns, "exampleTime",
                                              (json_int_t)(cause->example_ns - profile->start_ns),
                                              "exampleRank", cause->example_rank));
    }
    return list;
}

static json_t *describe_sites(const struct lam_job_profile *profile)
{
    json_t *list = json_array();
    for (size_t i = 0; i < profile->site_count; i++) {
        const struct lam_job_site *site = &profile->sites[i];
        const struct lam_site_figures *figures = &site->figures;
        json_array_append_new(
            list,
            json_pack("{ss ss sI sI sI sI si sI sI sI sI so}", "call", site->call, "place",
                      site->place, "calls", (json_int_t)figures->calls, "time",
                      (json_int_t)figures->time_ns, "waiting", (json_int_t)site->waiting_ns,
                      "mostTime", (json_int_t)site->most_ns, "mostRank", site->most_rank,
                      "messages", (json_int_t)figures->messages, "bytes",
                      (json_int_t)figures->bytes, "leastBytes", (json_int_t)figures->least_bytes,
                      "mostBytes", (json_int_t)figures->most_bytes, "sizeClasses",
                      list_of_amounts(figures->size_classes, LAM_SIZE_CLASSES)));
    }
    return list;
}

/* The page has every so-manyth sample. */
static size_t sample_stride(const struct lam_job_profile *profile, const struct lam_causes *causes)
{
    return causes->tick_count * (size_t)profile->size / MOST_PAGE_SAMPLES + 1;
}

static json_t *describe_samples(const struct lam_causes *causes, int rank, size_t stride)
{
    json_t *list = json_array();
    const struct lam_rank_sample *samples = causes->samples + (size_t)rank * causes->tick_count;
    for (size_t first = 0, end = 0; first < causes->tick_count; first = end) {
        const struct lam_rank_sample *sample = &samples[first];
        while (end < causes->tick_count && memcmp(sample, &samples[end], sizeof *sample) == 0)
            end += stride;
        APPEND(list, (int64_t)((end - first) / stride), sample->state, sample->site,
               sample->culprit);
    }
    return list;
}

/* Takes the rank's calls, which are the next in the timeline. */
static json_t *describe_tracks(const struct lam_timeline *timeline, int rank, size_t *next)
{
    json_t *tracks = json_array(), *list = NULL;
    int64_t last_ns = 0;
    for (; *next < timeline->call_count && timeline->calls[*next].rank == rank; ++*next) {
        const struct lam_timeline_call *call = &timeline->calls[*next];
        while (json_array_size(tracks) <= (size_t)call->track) {
            json_array_append_new(tracks, list = json_array());
            last_ns = 0;
        }
        APPEND(list, call->start_ns - last_ns, call->end_ns - call->start_ns, call->waited_ns,
               call->site, call->awaited);
        last_ns = call->end_ns;
    }
    return tracks;
}

static json_t *describe_ranks(const struct lam_job_profile *profile,
                              const struct lam_causes *causes, const struct lam_timeline *timeline)
{
    json_t *list = json_array();
    size_t next_call = 0;
    for (int number = 0; number < profile->size; number++) {
        const struct lam_job_rank *rank = &profile->ranks[number];
        int64_t start_ns = rank->is_present ? rank->profile.opened_ns - profile->start_ns : 0;
        json_array_append_new(
            list,
            json_pack("{si sI sI sI sI sI sI so so}", "node", profile->job->nodes[number], "start",
                      (json_int_t)start_ns, "end",
                      (json_int_t)(start_ns + rank->profile.taken_ns - rank->profile.opened_ns),
                      "overlap", (json_int_t)rank->profile.overlap_ns, "mpi",
                      (json_int_t)rank->mpi_ns, "waiting", (json_int_t)rank->waiting_ns, "caused",
                      (json_int_t)rank->caused_ns, "tracks",
                      describe_tracks(timeline, number, &next_call), "samples",
                      timeline->is_whole
                          ? json_array()
                          : describe_samples(causes, number, sample_stride(profile, causes))));
    }
    return list;
}

static json_t *describe_messages(const struct lam_timeline *timeline)
{
    json_t *list = json_array();
    for (size_t i = 0; i < timeline->message_count; i++) {
        const struct lam_timeline_message *message = &timeline->messages[i];
        APPEND(list, message->from.rank, message->to.rank, message->from.time_ns,
               message->to.time_ns - message->from.time_ns, (int64_t)message->bytes, message->tag);
    }
    return list;
}

static json_t *describe_windows(const struct lam_timeline *timeline)
{
    json_t *list = timeline->is_whole ? json_null() : json_array();
    for (size_t i = 0; i < timeline->window_count; i++)
        APPEND(list, timeline->windows[i].start_ns, timeline->windows[i].end_ns);
    return list;
}

static json_t *describe_traffic(const struct lam_job_profile *profile)
{
    static const char *const names[] = {[LAM_TRAFFIC_MESSAGES] = "messages",
                                        [LAM_TRAFFIC_COLLECTIVES] = "collectives",
                                        [LAM_TRAFFIC_PUT] = "oneSided"};
    int each = lam_rows_of(profile->size, MOST_TRAFFIC_ROWS);
    size_t rows = (size_t)lam_rows_of(profile->size, each);
    json_t *traffic = json_pack("{si}", "ranksPerRow", each);
    for (size_t kind = 0; kind < LAM_LENGTH(names); kind++) {
        uint64_t *bytes = lam_job_profile_traffic(profile, (enum lam_traffic_kind)kind, each);
        json_object_set_new(traffic, names[kind], list_of_amounts(bytes, rows * rows));
        free(bytes);
    }
    return traffic;
}

static json_t *describe(const struct lam_job_profile *profile, const struct lam_causes *causes,
                        const struct lam_timeline *timeline)
{
    char *command = lam_job_profile_command(profile);
    json_t *data = json_pack(
        "{ss sI si sb sb sI ss so so so so so sI sI sI so}", "command", command, "duration",
        (json_int_t)(profile->end_ns - profile->start_ns), "profiledRanks", profile->present_count,
        "crowded", profile->crowded, "finalized",
        profile->finalized_count == profile->present_count, "calls", (json_int_t)profile->calls,
        "summary", causes->summary, "causes", describe_causes(profile, causes), "sites",
        describe_sites(profile), "ranks", describe_ranks(profile, causes, timeline), "messages",
        describe_messages(timeline), "windows", describe_windows(timeline), "firstSample",
        (json_int_t)(causes->first_tick_ns - profile->start_ns), "samplePeriod",
        (json_int_t)causes->period_ns * (json_int_t)sample_stride(profile, causes), "clockError",
        (json_int_t)timeline->clock_error_ns, "traffic", describe_traffic(profile));
    free(command);
    return data;
}

/* Only a "<" can end the element that holds the data, and JSON has one only inside strings. */
static int put_json(const char *text, size_t length, void *file)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '<')
            fputs("\\u003c", file);
        else
            fputc_unlocked(text[i], file);
    }
    return 0;
}

/* Writes the HTML up to a mark, and returns what follows that. */
static const char *put_until(FILE *file, const char *html, const char *mark)
{
    const char *found = strstr(html, mark);
    fwrite(html, 1, (size_t)(found - html), file);
    return found + strlen(mark);
}

void lam_page_write(FILE *file, const struct lam_job_profile *profile,
                    const struct lam_causes *causes, const struct lam_timeline *timeline)
{
    const char *const scripts[] = {lam_page_data_script,    lam_page_widgets_script,
                                   lam_page_drawing_script, lam_page_timeline_script,
                                   lam_page_traffic_script, lam_page_main_script};
    const char *html = put_until(file, lam_page_html, "/* STYLE */");
    fputs(lam_page_style, file);

    html = put_until(file, html, "/* DATA */");
    json_t *data = describe(profile, causes, timeline);
    json_dump_callback(data, put_json, file, JSON_COMPACT);
    json_decref(data);

    html = put_until(file, html, "/* SCRIPTS */");
    for (size_t i = 0; i < LAM_LENGTH(scripts); i++)
        fputs(scripts[i], file);
    fputs(html, file);
}

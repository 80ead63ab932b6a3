/* Which part of the daemon takes each message, question and piece of news from the overlay. */
#include "lamd/dispatch.h"

#include "liblam/util/system.h"

#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/leader/checkpoint.h"
#include "lamd/leader/ending.h"
#include "lamd/leader/reports.h"
#include "lamd/leader/requests.h"
#include "lamd/leader/silences.h"
#include "lamd/leader/spawn.h"
#include "lamd/net/members.h"
#include "lamd/net/overlay.h"
#include "lamd/net/route.h"
#include "lamd/net/silence.h"
#include "lamd/node/control.h"
#include "lamd/node/debugging.h"
#include "lamd/node/inspect.h"
#include "lamd/node/launch.h"
#include "lamd/node/names.h"
#include "lamd/node/placement.h"
#include "lamd/node/store.h"
#include "lamd/node/trace.h"
#include "lamd/services/ask.h"
#include "lamd/services/shrink.h"
#include "lamd/services/staging.h"

static void serve_ping(struct lam_asker asker, struct lam_wire *question)
{
    lam_answer(asker, LAM_WIRE(LAM_REST(question)));
}

static void serve_clock(struct lam_asker asker, struct lam_wire *question)
{
    (void)question;
    lam_answer(asker, LAM_WIRE(LAM_NUMBER(lam_clock_ns())));
}

static void serve_listen(struct lam_asker asker, struct lam_wire *question)
{
    (void)question;
    struct lam_error error;
    const struct lam_contact *contact = lam_overlay_listen(&error);
    if (contact)
        lam_answer(asker, LAM_WIRE(LAM_RAW(*contact)));
    else
        lam_answer_error(asker, "%s", error.text);
}

static void serve_commit(struct lam_asker asker, struct lam_wire *question)
{
    (void)question;
    lam_daemon_advance(LAM_DAEMON_ON_COMMIT, "the boot has succeeded");
    lam_answer(asker, NULL);
}

static void serve_log(struct lam_asker asker, struct lam_wire *question)
{
    (void)question;
    struct lam_wire lines = lam_log_lines();
    lam_answer(asker, &lines);
}

static lam_service_handler *const services[LAM_SERVICES] = {
    [LAM_SERVICE_PING] = serve_ping,
    [LAM_SERVICE_CLOCK] = serve_clock,
    [LAM_SERVICE_JOBS] = lam_runs_serve_jobs,
    [LAM_SERVICE_TASKS] = lam_inspect_serve_tasks,
    [LAM_SERVICE_TRACE] = lam_trace_serve,
    [LAM_SERVICE_CLEAN] = lam_runs_serve_clean,
    [LAM_SERVICE_LISTEN] = serve_listen,
    [LAM_SERVICE_COMMIT] = serve_commit,
    [LAM_SERVICE_LEAVE] = lam_shrink_serve,
    [LAM_SERVICE_GET] = lam_store_serve_get,
    [LAM_SERVICE_SPAWN] = lam_spawn_serve,
    [LAM_SERVICE_PUBLISH] = lam_names_serve_publish,
    [LAM_SERVICE_UNPUBLISH] = lam_names_serve_unpublish,
    [LAM_SERVICE_LOOKUP] = lam_names_serve_lookup,
    [LAM_SERVICE_FETCH] = lam_staging_serve_fetch,
    [LAM_SERVICE_STORE] = lam_staging_serve_store,
    [LAM_SERVICE_DISCARD] = lam_staging_serve_discard,
    [LAM_SERVICE_SIGNAL] = lam_runs_serve_signal,
    [LAM_SERVICE_CHECKPOINT] = lam_checkpoints_serve,
    [LAM_SERVICE_PROCESSES] = lam_debugging_serve_processes,
    [LAM_SERVICE_LOG] = serve_log,
    [LAM_SERVICE_COUNT_OBJECTS] = lam_placement_serve_counts,
};

static void on_question(int source, struct lam_wire *message)
{
    struct lam_asker asker = {source, lam_wire_get_number(message)};
    int service = lam_wire_get_int(message);
    if (service >= 0 && service < LAM_SERVICES)
        services[service](asker, message);
    else
        lam_answer_error(asker, "the daemon has no service %d", service);
}

static void on_detour(int source, struct lam_wire *message)
{
    if (lam_wire_get_number(message))
        on_question(lam_wire_get_int(message), message);
    else
        lam_route_send(source, LAM_ROUTE_DETOUR, LAM_WIRE(LAM_NUMBER(true), LAM_REST(message)));
}

static lam_route_handler *const handlers[LAM_ROUTE_MESSAGES] = {
    [LAM_ROUTE_QUESTION] = on_question,
    [LAM_ROUTE_ANSWER] = lam_asks_on_answer,
    [LAM_ROUTE_LEAVE] = lam_shrink_on_leave,
    [LAM_ROUTE_TO_NODE] = lam_node_jobs_on_message,
    [LAM_ROUTE_TO_LEADER] = lam_runs_on_message,
    [LAM_ROUTE_SILENCE] = lam_silence_on_message,
    [LAM_ROUTE_DETOUR] = on_detour,
};

static void on_node_lost(int slot)
{
    lam_overlay_repair();
    lam_route_forget(slot);
    lam_silence_lose_node(slot);
    lam_asks_lose_node(slot);
    lam_runs_lose_node(slot);
    lam_node_jobs_lose_node(slot);
    lam_staging_lose_node(slot);
    lam_shrink_lose_node(slot);
}

static void on_silence(int slot, bool silent)
{
    lam_runs_tell_of_silence(slot, silent);
    lam_asks_take_silence(slot, silent);
}

void lam_dispatch_start(void)
{
    static const struct lam_members_events events = {.addressed = lam_launch_readdress,
                                                     .lost = on_node_lost};
    lam_route_start(handlers);
    lam_members_start(&events);
    lam_silence_start(on_silence);
}

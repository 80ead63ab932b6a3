/* A tool's registrations for events, and the running of its callbacks. One thread at a time runs
 * those, in the order of the events. */
#include "api/tool.h"
#include "liblam/util/list.h"
#include "liblam/util/system.h"
#include "libmpi/core/callback.h"
#include "libmpi/info/info.h"
#include "libmpi/observer/needs.h"

#include <stdlib.h>
#include <string.h>

/* From the level that asks least of a callback to the one that asks most. */
static const MPI_T_cb_safety levels[] = {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                         MPI_T_CB_REQUIRE_THREAD_SAFE,
                                         MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};
enum { LEVEL_NONE = 0, LEVEL_THREAD_SAFE = 2, LEVELS = LAM_LENGTH(levels) };

struct event_callback {
    MPI_T_event_cb_function *function;
    void *state;
};

struct lam_event_registration {
    struct lam_list link;
    MPI_T_event_registration handle;
    enum lam_event_type type;
    int64_t since_ns;
    struct event_callback callbacks[LEVELS];
    MPI_T_event_dropped_cb_function *on_dropped;
    int64_t dropped;

    /* One that is freed while callbacks run stays listed until those are over. */
    bool freed;
    MPI_T_event_free_cb_function *on_freed;
    void *freed_state;
};

static struct lam_list registrations = {&registrations, &registrations};
static bool is_delivering;

/* The event whose callbacks are running. Its handle is never given out again. */
static struct lam_event current_event;
static MPI_T_event_instance current_instance;

static int level_of(MPI_T_cb_safety safety)
{
    for (int level = 0; level < LEVELS; level++)
        if (levels[level] == safety)
            return level;
    return -1;
}

/* A callback runs outside the library, but perhaps beside the program's other threads. */
static int required_level(void)
{
    return lam_wait_facts.multithreaded ? LEVEL_THREAD_SAFE : LEVEL_NONE;
}

/* The first callback from this level up. Its function is NULL if there is none. */
static struct event_callback callback_from(const struct lam_event_registration *registration,
                                           int level)
{
    while (level < LEVELS - 1 && !registration->callbacks[level].function)
        level++;
    return registration->callbacks[level];
}

static void report_dropped(struct lam_event_registration *registration)
{
    MPI_T_event_dropped_cb_function *handler = registration->on_dropped;
    MPI_Count count = registration->dropped;
    if (count == 0 || !handler)
        return;
    registration->dropped = 0;
    void *state = callback_from(registration, LEVEL_NONE).state;
    struct lam_callback aside;
    lam_callback_begin(&aside);
    handler(count, registration->handle, 0, levels[required_level()], state);
    lam_callback_end(&aside);
}

static void run_callback(struct lam_event_registration *registration)
{
    struct event_callback callback = callback_from(registration, required_level());
    if (!callback.function) {
        registration->dropped += callback_from(registration, LEVEL_NONE).function != NULL;
        return;
    }
    struct lam_callback aside;
    lam_callback_begin(&aside);
    callback.function(current_instance, registration->handle, levels[required_level()],
                      callback.state);
    lam_callback_end(&aside);
}

static void destroy(struct lam_event_registration *registration)
{
    struct lam_event_registration last = *registration;
    lam_list_remove(&registration->link);
    free(registration);
    if (!last.on_freed)
        return;
    struct lam_callback aside;
    lam_callback_begin(&aside);
    last.on_freed(last.handle, levels[required_level()], last.freed_state);
    lam_callback_end(&aside);
}

static struct lam_event_registration *first_freed(void)
{
    LAM_LIST_EACH(registration, &registrations, struct lam_event_registration, link)
        if (registration->freed)
            return registration;
    return NULL;
}

static void count_dropped(void)
{
    for (enum lam_event_type type = 0; type < LAM_EVENT_TYPES; type++) {
        int64_t count = lam_events_take_dropped(type);
        LAM_LIST_EACH(registration, &registrations, struct lam_event_registration, link)
            if (registration->type == type && callback_from(registration, LEVEL_NONE).function)
                registration->dropped += count;
    }
}

/* Runs the callbacks that are due. Returns false if there were none. */
static bool deliver_some(void)
{
    if (lam_events_take(&current_event)) {
        current_instance = lam_tool_new_handle();
        LAM_LIST_EACH(registration, &registrations, struct lam_event_registration, link)
            if (!registration->freed && registration->type == current_event.type &&
                registration->since_ns <= current_event.time_ns)
                run_callback(registration);
        current_instance = NULL;
        return true;
    }
    count_dropped();
    LAM_LIST_EACH(registration, &registrations, struct lam_event_registration, link) {
        if (!registration->freed && registration->dropped > 0 && registration->on_dropped) {
            report_dropped(registration);
            return true;
        }
    }
    struct lam_event_registration *freed = first_freed();
    if (freed)
        destroy(freed);
    return freed != NULL;
}

static void deliver(void)
{
    if (is_delivering)
        return;
    is_delivering = true;
    lam_events_mute(true);
    while (deliver_some())
        continue;
    lam_events_mute(false);
    is_delivering = false;
}

static void choose_events(void)
{
    unsigned types = 0;
    LAM_LIST_EACH(registration, &registrations, struct lam_event_registration, link)
        if (!registration->freed && callback_from(registration, LEVEL_NONE).function)
            types |= 1U << registration->type;
    lam_events_choose(types, deliver);
}

struct lam_event_registration *lam_event_registration_find(MPI_T_event_registration handle)
{
    LAM_LIST_EACH(registration, &registrations, struct lam_event_registration, link)
        if (registration->handle == handle && !registration->freed)
            return registration;
    return NULL;
}

void lam_event_registrations_destroy(void)
{
    LAM_LIST_EACH(registration, &registrations, struct lam_event_registration, link)
        registration->freed = true;
    choose_events();
    deliver();
}

int lam_t_event_handle_alloc(int index, MPI_T_event_registration *handle)
{
    struct lam_event_registration *registration = lam_allocate(1, sizeof *registration);
    registration->type = (enum lam_event_type)index;
    registration->since_ns = lam_clock_ns();
    lam_list_append(&registrations, &registration->link);
    *handle = registration->handle = lam_tool_new_handle();
    return MPI_SUCCESS;
}

int lam_t_event_handle_free(struct lam_event_registration *registration, void *state,
                            MPI_T_event_free_cb_function *on_freed)
{
    registration->freed = true;
    registration->on_freed = on_freed;
    registration->freed_state = state;
    choose_events();
    deliver();
    return MPI_SUCCESS;
}

int lam_tool_check_safety(MPI_T_cb_safety safety)
{
    return level_of(safety) >= 0 ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

int lam_t_event_register_callback(struct lam_event_registration *registration,
                                  MPI_T_cb_safety safety, void *state,
                                  MPI_T_event_cb_function *function)
{
    registration->callbacks[level_of(safety)] = (struct event_callback){function, state};
    choose_events();
    return MPI_SUCCESS;
}

int lam_t_event_set_dropped_handler(struct lam_event_registration *registration,
                                    MPI_T_event_dropped_cb_function *handler)
{
    registration->on_dropped = handler;
    return MPI_SUCCESS;
}

int lam_t_event_get_hints(MPI_Info *info)
{
    *info = LAM_HANDLE(MPI_Info, lam_info_copy(NULL));
    return MPI_SUCCESS;
}

const struct lam_event *lam_event_find(MPI_T_event_instance instance)
{
    return instance && instance == current_instance ? &current_event : NULL;
}

int lam_t_event_read(const struct lam_event *event, int index, void *buffer)
{
    if (index < 0 || index >= lam_event_descriptions[event->type].element_count)
        return MPI_T_ERR_INVALID_INDEX;
    memcpy(buffer, &event->elements[index], sizeof *event->elements);
    return MPI_SUCCESS;
}

int lam_t_event_copy(const struct lam_event *event, void *buffer)
{
    size_t count = (size_t)lam_event_descriptions[event->type].element_count;
    memcpy(buffer, event->elements, count * sizeof *event->elements);
    return MPI_SUCCESS;
}

int lam_t_event_get_timestamp(const struct lam_event *event, MPI_Count *timestamp)
{
    *timestamp = event->time_ns;
    return MPI_SUCCESS;
}

/* The events of MPI_T: the calls, messages, collectives and one-sided operations that a profile
 * records. They happen under the library's lock, so they are queued there, and a tool's callbacks
 * get them as the call returns, when those may do anything. */
#pragma once

#include "liblam/settings/ssi.h"

#include <stdint.h>

enum lam_event_type {
    LAM_EVENT_CALL,
    LAM_EVENT_SEND,
    LAM_EVENT_RECEIVE,
    LAM_EVENT_COLLECTIVE,
    LAM_EVENT_ONE_SIDED,
    LAM_EVENT_TYPES
};

enum { LAM_EVENT_ELEMENTS = 5 };

struct lam_event {
    enum lam_event_type type;
    int64_t time_ns;
    int64_t elements[LAM_EVENT_ELEMENTS];
};

extern const struct lam_event_description {
    const char *name, *description;
    enum lam_ssi_kind category;
    int element_count;
    const char *elements[LAM_EVENT_ELEMENTS];
} lam_event_descriptions[LAM_EVENT_TYPES];

/* Queues the events of the types whose bits are set, and has `deliver` called after each call. With
 * no bit, the library runs as fast as it did before. */
void lam_events_choose(unsigned types, void (*deliver)(void));

/* Takes the oldest event, or returns false. */
bool lam_events_take(struct lam_event *event);

/* How many of a type have found the queue full since this was last asked. */
int64_t lam_events_take_dropped(enum lam_event_type type);

/* While this is set, what this thread does raises no events. */
void lam_events_mute(bool muted);

/* Reads the clock around calls, and sends mpirun the profile. */
#include "libmpi/profile/timing.h"

#include "liblam/protocol/note.h"
#include "liblam/util/system.h"
#include "libmpi/core/call.h"
#include "libmpi/engine/engine.h"
#include "libmpi/observer/observer.h"
#include "rpi/engine/inspect.h"

#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 2039 }; /* A prime, and well above the number of MPI functions. */

/* A hash table of the functions that have been called. NULL without --profile. */
static struct call_total {
    const char *call; /* The name's address is the key. */
    uint64_t count, total_ns;
} * totals;

static int64_t until_ns; /* 0 while calls are not timed. */
static int64_t opened_ns;

/* When this thread's call began, or came back from the program's code. 0 if that was not seen. */
static LAM_THREAD_LOCAL int64_t entered_ns;

static struct lam_observer timer;

static void set(_Atomic int64_t *time, int64_t ns)
{
    atomic_store_explicit(time, ns, memory_order_relaxed);
}

static struct call_total *total_of(const char *call)
{
    size_t at = (uintptr_t)call % SLOTS;
    while (totals[at].call && totals[at].call != call)
        at = (at + 1) % SLOTS;
    totals[at].call = call;
    return &totals[at];
}

static void start_clock(const struct lam_call *call)
{
    (void)call;
    entered_ns = lam_clock_ns();
    if (!lam_self->record->entered_ns)
        set(&lam_self->record->entered_ns, entered_ns);
}

static void stop_clock(const struct lam_call *call)
{
    struct lam_record *record = lam_self->record;
    int64_t now_ns = lam_clock_ns(), since_ns = record->entered_ns;
    set(&record->entered_ns, 0);
    if (since_ns)
        set(&record->timed_ns, record->timed_ns + now_ns - since_ns);
    if (totals && entered_ns)
        total_of(call->name)->total_ns += (uint64_t)(now_ns - entered_ns);
    entered_ns = 0;
    if (now_ns > until_ns) {
        until_ns = 0;
        lam_observer_subscribe(&timer, false);
    }
}

static void count_call(const struct lam_call *call)
{
    if (totals && entered_ns)
        total_of(call->name)->count++;
    stop_clock(call);
}

/* The time that a call spends in the program's own code is not the call's. */
static struct lam_observer timer = {.call_entered = start_clock,
                                    .call_leaving = count_call,
                                    .call_paused = stop_clock,
                                    .call_resumed = start_clock};

void lam_timing_open(void)
{
    if (!lam_self->profiled)
        return;
    totals = lam_allocate(SLOTS, sizeof *totals);
    opened_ns = lam_clock_ns();
    until_ns = INT64_MAX;
    lam_observer_subscribe(&timer, true);
}

void lam_timing_extend(int64_t duration_ms)
{
    struct lam_record *record = lam_self->record;
    int64_t now_ns = lam_clock_ns();
    if (!until_ns && record->state == LAM_RECORD_WAITING)
        record->entered_ns = now_ns;
    until_ns = LAM_MAX(until_ns, now_ns + duration_ms * 1000000);
    lam_observer_subscribe(&timer, true);
}

static void put_list(struct lam_wire *note, struct lam_wire *list)
{
    lam_wire_put_bytes(note, list->bytes, list->length);
    lam_wire_destroy(list);
}

void lam_timing_close(void)
{
    if (!totals)
        return;
    count_call(lam_call);
    struct lam_wire note = {0}, list = {0};
    lam_wire_put_number(&note, LAM_NOTE_PROFILE);
    lam_wire_put_number(&note, lam_self->name.rank);
    lam_wire_put_number(&note, lam_clock_ns() - opened_ns);
    for (const struct call_total *total = totals; total < totals + SLOTS; total++) {
        if (total->count == 0)
            continue;
        struct lam_call_time time = {.count = total->count, .total_ns = total->total_ns};
        snprintf(time.call, sizeof time.call, "%s", total->call);
        lam_wire_put_raw(&list, &time, sizeof time);
    }
    put_list(&note, &list);
    for (int rank = 0; rank < lam_self->size; rank++) {
        struct lam_sent sent = {(uint64_t)rank, lam_process_sent_bytes(&lam_engine, rank)};
        if (sent.bytes > 0)
            lam_wire_put_raw(&list, &sent, sizeof sent);
    }
    put_list(&note, &list);
    lam_runtime_note(&note);
    free(totals);
    totals = NULL;
}

/* Reads the clock around calls, and sends mpirun the profile. */
#include "libmpi/inspect/timing.h"

#include "liblam/protocol/note.h"
#include "liblam/util/system.h"
#include "libmpi/core/call.h"
#include "rpi/engine/inspect.h"
#include "rpi/engine/process.h"

#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 2039 }; /* A prime, and well above the number of MPI functions. */

static struct slot {
    const char *call; /* The name's address is the key. */
    uint64_t count, total_ns;
} * slots; /* NULL without --profile. */

static int64_t until_ns; /* 0 while calls are not timed. */
static int64_t opened_ns;
static LAM_THREAD_LOCAL int64_t entered_ns;

void lam_timing_open(void)
{
    if (!lam_self->profiled)
        return;
    slots = lam_allocate(SLOTS, sizeof *slots);
    opened_ns = lam_clock_ns();
    until_ns = INT64_MAX;
    lam_engine_divert(true);
}

void lam_timing_extend(int64_t duration_ms)
{
    struct lam_record *record = lam_self->record;
    int64_t now_ns = lam_clock_ns();
    if (!until_ns && record->state == LAM_RECORD_WAITING)
        record->entered_ns = now_ns;
    until_ns = LAM_MAX(until_ns, now_ns + duration_ms * 1000000);
    lam_engine_divert(true);
}

static void set(_Atomic int64_t *time, int64_t ns)
{
    atomic_store_explicit(time, ns, memory_order_relaxed);
}

void lam_timing_enter(void)
{
    if (!until_ns)
        return;
    entered_ns = lam_clock_ns();
    if (!lam_self->record->entered_ns)
        set(&lam_self->record->entered_ns, entered_ns);
}

static void count_call(const char *call, int64_t ns)
{
    size_t at = (uintptr_t)call % SLOTS;
    while (slots[at].call && slots[at].call != call)
        at = (at + 1) % SLOTS;
    slots[at] = (struct slot){call, slots[at].count + 1, slots[at].total_ns + (uint64_t)ns};
}

void lam_timing_leave(const char *call)
{
    if (!until_ns)
        return;
    struct lam_record *record = lam_self->record;
    int64_t now_ns = lam_clock_ns(), since_ns = record->entered_ns;
    set(&record->entered_ns, 0);
    if (since_ns)
        set(&record->timed_ns, record->timed_ns + now_ns - since_ns);
    if (slots && entered_ns && call)
        count_call(call, now_ns - entered_ns);
    entered_ns = 0;
    if (now_ns > until_ns) {
        until_ns = 0;
        lam_engine_divert(lam_self->checked);
    }
}

int64_t lam_timing_pause(void)
{
    if (!until_ns)
        return 0;
    int64_t spent_ns = entered_ns ? lam_clock_ns() - entered_ns : 0;
    lam_timing_leave(NULL);
    return spent_ns;
}

void lam_timing_resume(int64_t spent_ns)
{
    if (!until_ns)
        return;
    lam_timing_enter();
    entered_ns -= spent_ns;
}

static void put_list(struct lam_wire *note, struct lam_wire *list)
{
    lam_wire_put_bytes(note, list->bytes, list->length);
    lam_wire_destroy(list);
}

void lam_timing_close(void)
{
    if (!slots)
        return;
    lam_timing_leave(lam_call->name);
    struct lam_wire note = {0}, list = {0};
    lam_wire_put_number(&note, LAM_NOTE_PROFILE);
    lam_wire_put_number(&note, lam_self->name.rank);
    lam_wire_put_number(&note, lam_clock_ns() - opened_ns);
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (!slot->call)
            continue;
        struct lam_call_time time = {.count = slot->count, .total_ns = slot->total_ns};
        snprintf(time.call, sizeof time.call, "%s", slot->call);
        lam_wire_put_raw(&list, &time, sizeof time);
    }
    put_list(&note, &list);
    for (int rank = 0; rank < lam_self->size; rank++) {
        struct lam_sent sent = {(uint64_t)rank, lam_process_sent_bytes(rank)};
        if (sent.bytes > 0)
            lam_wire_put_raw(&list, &sent, sizeof sent);
    }
    put_list(&note, &list);
    lam_runtime_note(&note);
    free(slots);
    slots = NULL;
}

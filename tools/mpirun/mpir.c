/* The interface's symbols, with the names and the types that the MPI Forum has given them. A
 * debugger needs those types, so this file is always compiled with -g. */
#include "tools/mpirun/mpir.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <stdlib.h>

#pragma GCC visibility push(default)

typedef struct {
    char *host_name;
    char *executable_name;
    int pid;
} MPIR_PROCDESC;

enum { MPIR_NULL, MPIR_DEBUG_SPAWNED };

/* A debugger reads and writes these behind the compiler's back. */
MPIR_PROCDESC *volatile MPIR_proctable;
volatile int MPIR_proctable_size;
volatile int MPIR_being_debugged;
volatile int MPIR_debug_state;

/* Only their presence counts: mpirun is no rank, and it releases the ranks by itself. */
int MPIR_i_am_starter;
int MPIR_partial_attach_ok;

void MPIR_Breakpoint(void);

__attribute__((noinline)) void MPIR_Breakpoint(void)
{
    __asm__ volatile("" ::: "memory"); /* Or else the call would be optimised away. */
}

#pragma GCC visibility pop

struct process_listing {
    MPIR_PROCDESC *processes;
    int size;
    bool complete; /* Until a rank starts MPI, its process may be only a script. */
};

bool lam_mpir_is_wanted(void)
{
    return MPIR_being_debugged;
}

static void take_processes(void *context, int node, struct lam_wire *answer)
{
    (void)node;
    struct process_listing *listing = context;
    while (lam_wire_has_more(answer)) {
        int rank = lam_wire_get_int(answer);
        listing->complete &= lam_wire_get_int(answer) != 0;
        int pid = lam_wire_get_int(answer);
        const char *host = lam_wire_get_text(answer), *path = lam_wire_get_text(answer);
        if (rank >= 0 && rank < listing->size && !listing->processes[rank].host_name)
            listing->processes[rank] =
                (MPIR_PROCDESC){lam_text_copy(host), lam_text_copy(path), pid};
    }
}

static void destroy_table(MPIR_PROCDESC *processes, int size)
{
    for (int rank = 0; rank < size; rank++) {
        free(processes[rank].host_name);
        free(processes[rank].executable_name);
    }
    free(processes);
}

/* Returns whether the table is final. A debugger may stop us anywhere, and finds it whole or empty.
 */
static bool list_processes(struct lam_channel *channel, uint64_t job, int size,
                           struct lam_nodes nodes)
{
    struct lam_error ignored;
    struct process_listing listing = {lam_allocate(size, sizeof(MPIR_PROCDESC)), size, true};
    struct lam_question question = {LAM_SERVICE_PROCESSES, .nodes = nodes.ids,
                                    .node_count = nodes.count, .answered = take_processes,
                                    .context = &listing};
    lam_wire_put_number(&question.message, (int64_t)job);
    lam_channel_ask(channel, &question, &ignored);
    for (int rank = 0; rank < size; rank++)
        if (!listing.processes[rank].host_name)
            listing.processes[rank] = (MPIR_PROCDESC){lam_text_copy(""), lam_text_copy(""), 0};
    int old_size = MPIR_proctable_size;
    MPIR_proctable_size = 0;
    destroy_table(MPIR_proctable, old_size);
    MPIR_proctable = listing.processes;
    MPIR_proctable_size = size;
    return listing.complete;
}

bool lam_mpir_update(const char *session, uint64_t job, int size, struct lam_nodes nodes)
{
    static uint64_t listed_job, announced_job;
    struct lam_error ignored;
    struct lam_channel channel;
    if (listed_job != job && lam_channel_open(&channel, session, &ignored) == 0) {
        if (list_processes(&channel, job, size, nodes))
            listed_job = job;
        lam_channel_close(&channel);
    }
    if (listed_job != job)
        return false;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    if (announced_job != job && MPIR_being_debugged) {
        announced_job = job;
        MPIR_Breakpoint();
    }
    return true;
}

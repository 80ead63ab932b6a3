/* A rank that another launcher started. The ranks settle among themselves what lamd would have told
 * them, and each node's lowest rank, its leader, acts for the node. That takes three fences:
 *
 *   before the    each rank puts             a leader puts
 *   first         its CPUs and limits        its node's addresses
 *   second                                   whether its node is crowded, and the node's segment
 *   third         its modules' addresses
 *
 * The third also keeps a leader, and with it the segment, until the others have attached. */
#include "liblam/rank/pmi.h"
#include "liblam/rank/self.h"
#include "liblam/util/limits.h"
#include "liblam/util/segment.h"
#include "liblam/util/system.h"

#include <errno.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FENCES_TO_START = 3, SESSION_PATIENCE_MS = 5000 };

/* What a rank tells its leader. */
struct surroundings {
    cpu_set_t cpus;
    uint64_t budget_bytes; /* See lam_segment_budget(). */
    uint64_t ipc_namespace;
};

/* What the leader makes of all those. */
static size_t budget_bytes = SIZE_MAX;
static bool has_several_namespaces;

static const struct lam_pmi *pmi;
static struct lam_pmi_job job;
static int leader, fences_passed;
static pid_t joined_pid;
static int exit_status;

static long get(struct lam_name owner, const char *key, void *value, size_t room,
                struct lam_error *error)
{
    if (owner.job != lam_rank_state.identity.name.job)
        return lam_runtime_require_lamd("finding a rank of another job", error);
    return pmi->get(owner.rank, key, value, room, error);
}

static int put(const char *key, const void *value, size_t bytes, struct lam_error *error)
{
    return pmi->put(key, value, bytes, error);
}

static int fence(struct lam_error *error)
{
    return pmi->fence(error);
}

/* A program may well think that a session needs no other rank, as is so under lamd. */
static void explain_long_wait(void)
{
    dprintf(STDERR_FILENO,
            "%s: rank %d on %s: MPI_Session_init is still waiting for other ranks. Under %s every "
            "rank must open a session or call MPI_Init. Lamina's mpirun has no such need\n",
            program_invocation_short_name, job.rank, lam_host_name(), pmi->name);
}

static int wait_for_all(struct lam_error *error)
{
    int patience_ms = lam_rank_state.for_session && fences_passed == 0 ? SESSION_PATIENCE_MS : -1;
    int rc = pmi->fence(error);
    while (rc == 0 && (rc = pmi->passed(error)) == 0)
        if (poll(&(struct pollfd){.fd = job.descriptor, .events = POLLIN}, 1, patience_ms) == 0) {
            explain_long_wait();
            patience_ms = -1;
        }
    fences_passed += rc > 0;
    return rc < 0 ? -1 : 0;
}

/* Also finds our leader, and returns that of some other node, or -1. */
static int place_ranks(struct lam_job_page *page)
{
    int highest = 0, other_leader = -1;
    for (int rank = 0; rank < job.size; rank++)
        highest = LAM_MAX(highest, job.nodes[rank]);
    int *counts = lam_allocate((size_t)highest + 1, sizeof *counts);
    for (int rank = 0; rank < job.size; rank++) {
        int node = job.nodes[rank], local_rank = counts[node]++;
        lam_job_page_places(page)[rank] = (struct lam_place){node, local_rank};
        page->node_count += local_rank == 0;
        if (local_rank == 0 && node == job.nodes[job.rank])
            leader = rank;
        else if (local_rank == 0 && other_leader < 0)
            other_leader = rank;
    }
    free(counts);
    return other_leader;
}

/* On one node, ranks stay on loopback unless the user has named an interface. */
static int list_addresses(struct lam_job_page *page, struct lam_contact *allowed,
                          struct lam_error *error)
{
    const struct lam_ssi_settings *settings = &lam_rank_state.settings;
    if (lam_ports_parse(lam_ssi_settings_find(settings, "boot_ports", ""), &page->ports, error) < 0)
        return -1;
    const char *interfaces = lam_ssi_settings_find(settings, "boot_interfaces", "");
    *allowed = (struct lam_contact){1, {page->address}};
    return *interfaces || page->node_count > 1 ? lam_network_addresses(interfaces, allowed, error)
                                               : 0;
}

/* The launcher may have bound each rank to CPUs of its own, so theirs are taken together. */
static int sum_up_node(struct lam_job_page *page, const struct surroundings *own,
                       struct lam_error *error)
{
    struct surroundings one;
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int rank = leader; rank < job.size; rank++) {
        if (job.nodes[rank] != job.nodes[leader])
            continue;
        if (pmi->get(rank, "surroundings", &one, sizeof one, error) < 0)
            return -1;
        CPU_OR(&all, &all, &one.cpus);
        budget_bytes = LAM_MIN(budget_bytes, one.budget_bytes);
        has_several_namespaces |= one.ipc_namespace != own->ipc_namespace;
    }
    page->crowded_cpus = page->local_size > lam_cpus_usable(&all) ? CPU_COUNT(&all) : 0;
    return pmi->put("crowded", &page->crowded_cpus, sizeof page->crowded_cpus, error);
}

static int exchange_layout(struct lam_job_page *page, struct lam_error *error)
{
    int other_leader = place_ranks(page);
    struct lam_contact ours, theirs = {0};
    struct surroundings own = {.budget_bytes = lam_segment_budget(),
                               .ipc_namespace = lam_namespace_id("ipc")};
    if (sched_getaffinity(0, sizeof own.cpus, &own.cpus) < 0)
        memset(&own.cpus, 0xff, sizeof own.cpus); /* The machine has more than the set can hold. */
    if (list_addresses(page, &ours, error) < 0 ||
        pmi->put("surroundings", &own, sizeof own, error) < 0 ||
        (job.rank == leader && other_leader >= 0 &&
         pmi->put("node", ours.addresses, ours.count * sizeof *ours.addresses, error) < 0) ||
        wait_for_all(error) < 0)
        return -1;
    long bytes = other_leader < 0 ? 0
                                  : pmi->get(other_leader, "node", theirs.addresses,
                                             sizeof theirs.addresses, error);
    if (bytes < 0)
        return -1;
    theirs.count = (int)LAM_MIN(bytes / sizeof *theirs.addresses, LAM_NETWORK_ADDRESSES);
    page->address = lam_contact_choose(&ours, &theirs);
    return job.rank == leader ? sum_up_node(page, &own, error) : 0;
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    exit_status = status;
}

static int enter(struct lam_error *error)
{
    if (pmi->open(&job, error) < 0)
        return -1;
    int local_size = 0;
    for (int rank = 0; rank < job.size; rank++)
        local_size += job.nodes[rank] == job.nodes[job.rank];
    lam_rank_state.job_page = lam_job_page_create_private(job.size, local_size, error);
    return lam_rank_state.job_page ? exchange_layout(lam_rank_state.job_page, error) : -1;
}

static int join(struct lam_error *error)
{
    if (lam_pmi_detect(&pmi, error) < 0)
        return -1;
    if (!pmi)
        return LAM_LAUNCHER_ABSENT;
    if (enter(error) < 0)
        return lam_error_prefix(error, "cannot join the job that was started through %s",
                                pmi->name);
    lam_pmi_hide();
    struct lam_identity *identity = &lam_rank_state.identity;
    uint64_t hash[2];
    crypto_generichash((unsigned char *)hash, sizeof hash, (unsigned char *)job.name,
                       strlen(job.name), NULL, 0);
    identity->name = (struct lam_name){hash[0] | 1, job.rank};
    identity->appnum = LAM_MAX(job.appnum, 0);
    lam_rank_state.job_page->universe_size = job.size;
    lam_rank_state.descriptor = job.descriptor;
    joined_pid = getpid();
    on_exit(note_exit, NULL);
    return 0;
}

struct segment_offer {
    int64_t ticket, wished_bytes;
    int64_t bytes; /* 0 if the node gets no shared memory, and then the reason follows. */
    char why_not[256];
};

static int make_offer(struct lam_share *share, struct segment_offer *offer, struct lam_error *error)
{
    size_t bytes = LAM_MIN(share->wished_bytes, budget_bytes);
    if (has_several_namespaces)
        lam_error_set(error, "this node's ranks are in different IPC namespaces");
    else if (lam_segment_check_budget(share->least_bytes, budget_bytes, error) == 0)
        share->memory =
            lam_segment_create_to_fit(share->least_bytes, &bytes, &offer->ticket, error);
    offer->wished_bytes = (int64_t)share->wished_bytes;
    offer->bytes = share->memory ? (int64_t)bytes : 0;
    if (!share->memory)
        snprintf(offer->why_not, sizeof offer->why_not, "%.255s", error->text);
    return pmi->put("segment", offer,
                    offsetof(struct segment_offer, why_not) + strlen(offer->why_not), error);
}

/* A set of semaphores would outlast a job that is killed whole, so there is none. */
static int share(struct lam_share *share, struct lam_error *error)
{
    struct segment_offer offer = {0};
    if ((job.rank == leader && make_offer(share, &offer, error) < 0) || wait_for_all(error) < 0)
        return -1;
    if (job.rank != leader && pmi->get(leader, "segment", &offer, sizeof offer - 1, error) < 0)
        return lam_error_prefix(error, "rank %d has offered no shared memory", leader);
    if (lam_segment_check_size(share->wished_bytes, (size_t)offer.wished_bytes, error) < 0)
        return -1;
    share->bytes = (size_t)offer.bytes;
    if (share->bytes == 0) {
        lam_error_set(error, "%s", offer.why_not);
        return LAM_NO_SHARED_MEMORY;
    }
    if (job.rank != leader)
        share->memory = lam_segment_attach(offer.ticket, share->bytes, error);
    return share->memory ? 0 : -1;
}

static int commit(struct lam_error *error)
{
    while (fences_passed < FENCES_TO_START)
        if (wait_for_all(error) < 0)
            return -1;
    int32_t *cpus = &lam_rank_state.job_page->crowded_cpus;
    if (pmi->get(leader, "crowded", cpus, sizeof *cpus, error) < 0)
        return -1;
    lam_rank_state.identity.crowded = *cpus > 0;
    lam_rank_state.identity.crowded_cpus = *cpus;
    return 0;
}

static void serve(const struct lam_runtime_events *events)
{
    struct lam_error error;
    pthread_mutex_lock(&lam_rank_state.lock);
    int passed = pmi->passed(&error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    if (passed < 0)
        lam_self_die();
    if (passed > 0)
        events->fence_done();
}

/* A launcher that is told to abort drops the output that it has not yet read. */
static void await_reader(int stream)
{
    enum { LIMIT_MS = 2000 };
    struct stat status;
    if (fstat(stream, &status) < 0 || !S_ISFIFO(status.st_mode))
        return;
    int64_t deadline_ms = lam_clock_ms() + LIMIT_MS;
    for (int unread;
         ioctl(stream, FIONREAD, &unread) == 0 && unread > 0 && lam_clock_ms() < deadline_ms;)
        poll(NULL, 0, 1);
}

static int abort_job(int status, const char *reason)
{
    dprintf(STDERR_FILENO, "%s: rank %d on %s: %s\n", program_invocation_short_name, job.rank,
            lam_host_name(), reason);
    await_reader(STDOUT_FILENO);
    await_reader(STDERR_FILENO);
    pmi->abort(status, reason);
    return 0;
}

/* A session may be opened after the last was closed, so the launcher is kept until the process
 * ends. This runs after the program's exit handlers, which may finalize. */
static __attribute__((destructor)) void leave(void)
{
    if (!joined_pid || getpid() != joined_pid)
        return;
    if (lam_rank_state.job_page->entries[lam_rank_state.identity.local_rank].phase ==
        LAM_PHASE_ACTIVE) {
        fflush(NULL);
        lam_runtime_abort(exit_status, "it exited without calling MPI_Finalize");
    }
    pmi->close();
}

const struct lam_launcher lam_launcher_foreign = {
    .join = join,
    .share = share,
    .put = put,
    .commit = commit,
    .get = get,
    .fence = fence,
    .serve = serve,
    .abort = abort_job,
};

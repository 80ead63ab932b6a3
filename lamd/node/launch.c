/* Starting a node job's ranks. */
#include "lamd/node/launch.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/abi.h"
#include "lamd/node/inheritance.h"
#include "lamd/node/process.h"
#include "lamd/node/strays.h"
#include "liblam/util/limits.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FILES_PER_RANK = 4, SPARE_FILES = 64, SINGLETON_JOIN_MS = 30000 };

static int count_ranks_here(void)
{
    int count = 0;
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        count += node_job->size;
    return count;
}

/* A daemon that ran out later could not even accept the connection on which to say so. */
static int check_file_limit(const struct lam_node_job *node_job, struct lam_error *error)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    long needed = (long)count_ranks_here() * FILES_PER_RANK + SPARE_FILES +
                  lam_inheritance_descriptors(node_job)->count;
    if ((rlim_t)needed <= files.rlim_cur)
        return 0;
    return lam_error_set(error,
                         "%d ranks on this node need %ld open files in its daemon, but the hard "
                         "limit is %ld. Raise it (ulimit -Hn), or use fewer ranks per node",
                         count_ranks_here(), needed, (long)files.rlim_cur);
}

static int choose_address(const struct lam_job *job, union lam_address *address,
                          struct lam_error *error)
{
    *address = lam_node_self()->address;
    const char *interfaces = *job->interfaces ? job->interfaces : lamd.config.interfaces;
    struct lam_contact allowed;
    if (*interfaces && lam_network_addresses(interfaces, &allowed, error) < 0)
        return -1;
    if (*interfaces && !lam_contact_has(&allowed, address))
        *address = allowed.addresses[0];
    if (address->any.sa_family == AF_UNSPEC)
        lam_address_parse("127.0.0.1", address);
    return 0;
}

void lam_launch_readdress(void)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link) {
        union lam_address address;
        struct lam_error ignored;
        if (node_job->job_page && choose_address(&node_job->spec, &address, &ignored) == 0)
            node_job->job_page->address = address;
    }
}

static void fill_places(struct lam_job_page *page, const struct lam_job *job)
{
    /* The ranks so far on each slot, with one more count in front for nodes that have been lost. */
    int *counts = lam_allocate(lamd.universe.count + 1, sizeof *counts), *count = NULL;
    struct lam_place *places = lam_job_page_places(page);
    for (int rank = 0; rank < job->size; rank++) {
        int node = job->nodes[rank];
        if (rank == 0 || node != job->nodes[rank - 1])
            count = &counts[lam_universe_find(&lamd.universe, node) + 1];
        if (*count == 0)
            page->node_count++;
        places[rank] = (struct lam_place){node, (*count)++};
    }
    free(counts);
}

/* A rank that is being restored inherits the file, beside mpirun's descriptors. */
static int make_page_file(const struct lam_node_job *node_job)
{
    const struct lam_descriptors *passed = lam_inheritance_descriptors(node_job);
    int file = memfd_create("lamina-job-page", MFD_CLOEXEC);
    if (file < 0 || !*node_job->spec.images || passed->count == 0)
        return file;
    int above = fcntl(file, F_DUPFD_CLOEXEC, passed->items[passed->count - 1].number + 1);
    close(file);
    return above;
}

static int make_job_page(struct lam_node_job *node_job, struct lam_error *error)
{
    const struct lam_job *job = &node_job->spec;
    size_t bytes = lam_job_page_bytes(job->size, node_job->size);
    struct lam_job_page *page = MAP_FAILED;
    node_job->job_page_file = make_page_file(node_job);
    if (node_job->job_page_file >= 0 && ftruncate(node_job->job_page_file, (off_t)bytes) == 0)
        page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, node_job->job_page_file, 0);
    if (page == MAP_FAILED)
        return lam_error_errno(error, "cannot make the job's status records");
    node_job->job_page = page;
    page->size = job->size;
    page->local_size = node_job->size;
    page->leader = lamd.universe.nodes[node_job->leader].id;
    page->patience_s = lamd.universe.patience_s;
    page->checked = node_job->spec.checked;
    page->profiled = node_job->spec.profiled;
    page->timeline_events = job->timeline_events;
    if (lam_node_self()->id < job->origin_count)
        page->profile_origin_ns = job->origins_ns[lam_node_self()->id];
    page->held = job->held;
    page->tolerant = node_job->spec.tolerant;
    page->movable = node_job->spec.movable;
    if (count_ranks_here() > lam_cpus_usable(&node_job->cpus))
        page->crowded_cpus = CPU_COUNT(&node_job->cpus);
    if (node_job->placement.overloaded_cpus)
        page->crowded_cpus = node_job->placement.overloaded_cpus;
    page->ports = job->ports.first ? job->ports : lamd.config.ports;
    snprintf(page->host, sizeof page->host, "%s", lam_node_self()->host);
    snprintf(page->parent_port, sizeof page->parent_port, "%s", job->parent_port);
    for (int slot = 0; slot < lamd.universe.count; slot++) {
        const struct lam_node *node = &lamd.universe.nodes[slot];
        if (node->state == LAM_NODE_UP && node->schedule)
            page->universe_size += node->cpus;
    }
    if (job->universe_size)
        page->universe_size = job->universe_size;
    fill_places(page, job);
    return choose_address(job, &page->address, error);
}

int lam_launch_prepare(struct lam_node_job *node_job)
{
    struct lam_error error;
    node_job->changes = lam_inheritance_plan(node_job);
    if (check_file_limit(node_job, &error) == 0 && lam_placement_choose(node_job, &error) == 0 &&
        make_job_page(node_job, &error) == 0)
        return 0;
    lam_node_job_blame(&node_job->ranks[0], LAM_TO_LEADER_NOT_STARTED, EXIT_FAILURE, error.text);
    return -1;
}

/* These two return 0, or the status that mpirun should end with. */

static int prepare_exec_spec(const struct lam_rank *rank, struct lam_error *error)
{
    struct lam_node_job *node_job = rank->node_job;
    const struct lam_program *program =
        &node_job->spec.programs[lam_job_program_of(&node_job->spec, rank->number)];
    struct lam_exec_spec *exec = &node_job->exec;
    if (exec->program != program) {
        int status = lam_exec_spec_prepare(exec, &node_job->spec, node_job->id, program, error);
        if (status != 0)
            return status;
        exec->resume = node_job->launcher;
        if (*node_job->spec.images)
            lam_exec_spec_export(exec, lam_format(LAM_ENV_JOB_PAGE "=%d", node_job->job_page_file));
    }
    return exec->ready ? 0 : lam_abi_arrange(exec, error);
}

static int launch_rank(struct lam_rank *rank, struct lam_error *error)
{
    int stdio[3] = {-1, -1, -1};
    int status = EXIT_FAILURE;
    if (lam_stdio_open(rank, stdio, error) == 0) {
        lam_placement_report(rank);
        if (rank->node_job->spec.movable)
            lam_inheritance_list_given(rank, stdio);
        status = lam_process_start(rank, stdio, error);
    }
    for (size_t i = 0; i < LAM_LENGTH(stdio); i++)
        if (stdio[i] >= 0)
            close(stdio[i]);
    rank->has_group = status == 0;
    return status;
}

int lam_launch_ranks(struct lam_node_job *node_job, int count)
{
    for (; count > 0; count--) {
        struct lam_error error;
        struct lam_rank *rank = &node_job->ranks[node_job->launched];
        int status = node_job->spec.adopted ? 0 : prepare_exec_spec(rank, &error);
        if (node_job->exec.loader)
            return 0;
        if (node_job->spec.adopted)
            lam_timer_start(node_job->singleton_gone, SINGLETON_JOIN_MS);
        else if (status == 0)
            status = launch_rank(rank, &error);
        if (status != 0) {
            lam_node_job_blame(rank, LAM_TO_LEADER_NOT_STARTED, status, error.text);
            return -1;
        }
        if (node_job->launched == 0 && node_job->exec.may_stray)
            node_job->strays = lam_strays_create(node_job);
        rank->running = true;
        node_job->launched++;
        node_job->running++;
    }
    return 0;
}

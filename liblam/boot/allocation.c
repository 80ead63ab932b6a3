/* Reads what batch systems tell their jobs. */
#include "liblam/boot/allocation.h"

#include "liblam/boot/compressed.h"
#include "liblam/util/lines.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Stores each host's count of tasks, or else of CPUs: inside a job step, the list of tasks covers
 * only the step's nodes. */
static int read_slurm_counts(int *counts, size_t host_count, struct lam_error *error)
{
    static const char *const variables[] = {"SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"};
    for (size_t i = 0; i < LAM_LENGTH(variables); i++) {
        const char *list = lam_getenv(variables[i]);
        if (!list)
            continue;
        long found = lam_compressed_counts(list, counts, host_count, error);
        if (found < 0)
            return lam_error_prefix(error, "%s", variables[i]);
        if (found == (long)host_count)
            return 0;
    }
    return lam_error_set(error, "neither %s nor %s has a count for each of the job's %zu nodes",
                         variables[0], variables[1], host_count);
}

static int count_slurm_tasks(struct lam_hostfile *hosts, struct lam_error *error)
{
    int *counts = lam_allocate(hosts->count, sizeof *counts);
    int rc = read_slurm_counts(counts, hosts->count, error);
    /* Each host has had one CPU so far. */
    for (size_t i = 0; i < hosts->count && rc == 0; i++)
        rc = lam_hostfile_add_name(hosts, hosts->hosts[i].name, counts[i] - 1, error);
    free(counts);
    return rc;
}

int lam_allocation_read_slurm(struct lam_hostfile *hosts, struct lam_error *error)
{
    const char *nodes = lam_getenv("SLURM_JOB_NODELIST");
    if (!nodes || !lam_getenv("SLURM_JOB_ID"))
        return 0;
    if (lam_compressed_hosts(nodes, hosts, error) < 0)
        return lam_error_prefix(error, "SLURM_JOB_NODELIST");
    return count_slurm_tasks(hosts, error);
}

/* A line is "HOST SLOTS QUEUE PROCESSORS". */
static int add_grid_engine_line(char *line, void *hosts, struct lam_error *error)
{
    char *rest, *name = strtok_r(line, " \t", &rest);
    if (!name)
        return 0;
    const char *slots = strtok_r(NULL, " \t", &rest);
    long cpus;
    if (lam_number_parse(slots ? slots : "", 1, LAM_HOSTFILE_MAX_CPUS, &cpus, error) < 0)
        return lam_error_prefix(error, "the slots of %.64s", name);
    return lam_hostfile_add_name(hosts, name, (int)cpus, error);
}

static int read_grid_engine(struct lam_hostfile *hosts, const char *path, struct lam_error *error)
{
    if (lam_lines_read(path, add_grid_engine_line, hosts, error) < 0)
        return -1;
    return hosts->count > 0 ? 0 : lam_error_set(error, "%s names no host", path);
}

/* The variable also reaches containers, and the job's other hosts, where the file is not. */
static const char *node_file(const char *variable)
{
    const char *path = lam_getenv(variable);
    return path && (access(path, F_OK) == 0 || errno != ENOENT) ? path : NULL;
}

static const struct {
    const char *variable, *job_variable;
    int (*read)(struct lam_hostfile *hosts, const char *path, struct lam_error *error);
} files[] = {
    {"PBS_NODEFILE", "PBS_JOBID", lam_hostfile_read},
    {"LSB_DJOB_HOSTFILE", "LSB_JOBID", lam_hostfile_read},
    {"PE_HOSTFILE", "JOB_ID", read_grid_engine},
};

static const char *find_job_file(void)
{
    for (size_t i = 0; i < LAM_LENGTH(files); i++) {
        const char *path = node_file(files[i].variable);
        /* A relative path is the user's own, and not the batch system's. */
        if (path && *path == '/' && lam_getenv(files[i].job_variable))
            return path;
    }
    return NULL;
}

bool lam_allocation_exists(void)
{
    return lam_getenv("SLURM_JOB_ID") || find_job_file();
}

bool lam_allocation_owns_universe(void)
{
    return lam_allocation_exists() && !lam_getenv("LAM_MPI_SESSION_SUFFIX");
}

const char *lam_allocation_job_file(void)
{
    return lam_allocation_owns_universe() && !lam_getenv("SLURM_JOB_ID") ? find_job_file() : NULL;
}

/* PBS has a remote shell too, but that passes on no input, so it cannot carry a boot. */
const char **lam_allocation_attach_command(void)
{
    const char *job = lam_getenv("PBS_JOBID"), **words = NULL;
    char *path = job ? lam_path_search("pbs_attach", getenv("PATH"), NULL) : NULL;
    if (path)
        lam_texts_add_copies(&words, (const char *[]){path, "-j", job, "-p", NULL});
    free(path);
    return words;
}

int lam_allocation_read(struct lam_hostfile *hosts, struct lam_error *error)
{
    if (lam_allocation_read_slurm(hosts, error) < 0)
        return -1;
    for (size_t i = 0; i < LAM_LENGTH(files) && hosts->count == 0; i++) {
        const char *path = node_file(files[i].variable);
        if (path && files[i].read(hosts, path, error) < 0)
            return lam_error_prefix(error, "%s", files[i].variable);
    }
    return 0;
}

int lam_allocation_or_hostfile(struct lam_hostfile *hosts, const char *argument,
                               struct lam_error *error)
{
    if (!argument && !lam_getenv("LAMBHOST") && lam_allocation_read(hosts, error) < 0)
        return -1;
    if (hosts->count > 0)
        return 0;
    char *path = lam_hostfile_find(argument, error);
    int rc = path ? lam_hostfile_read(hosts, path, error) : -1;
    free(path);
    return rc;
}

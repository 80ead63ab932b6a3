/* Fills in what a job inherits, and codes its description for the wire. */
#include "liblam/protocol/job.h"

#include "liblam/util/limits.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* umask() can only be read by setting it, which would disturb other threads. */
static int read_umask(void)
{
    char status[512];
    lam_file_read("/proc/self/status", status, sizeof status);
    const char *line = strstr(status, "\nUmask:");
    return line ? (int)strtol(line + strlen("\nUmask:"), NULL, 8) : S_IWGRP | S_IWOTH;
}

void lam_job_inherit(struct lam_job *job)
{
    static char directory[PATH_MAX];
    job->environment = (const char **)environ;
    job->directory = getcwd(directory, sizeof directory);
    job->umask = read_umask();
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        job->limits[resource] = lam_limits_given(resource);
}

static void code_program(struct lam_wire *wire, struct lam_program *program)
{
    lam_wire_code_texts(wire, &program->arguments);
    lam_wire_code_texts(wire, &program->exports);
    lam_wire_code_text(wire, &program->directory);
    lam_wire_code_bool(wire, &program->in_own_directory);
    lam_wire_code_raw(wire, &program->staging_id, sizeof program->staging_id);
    lam_wire_code_text(wire, &program->host);
    lam_wire_code_int(wire, &program->count);
}

static bool is_consistent(const struct lam_job *job)
{
    int64_t ranks = 0;
    for (int i = 0; i < job->program_count; i++) {
        if (!job->programs[i].arguments[0] || job->programs[i].count < 1)
            return false;
        ranks += job->programs[i].count;
    }
    return ranks == job->size && ranks >= 1 && ranks <= LAM_JOB_RANKS &&
           job->input_rank >= LAM_JOB_ALL_RANKS && job->input_rank < job->size &&
           job->ports.first >= 0 && job->ports.first <= job->ports.last &&
           job->ports.last <= UINT16_MAX;
}

void lam_job_code(struct lam_wire *wire, struct lam_job *job)
{
    job->programs =
        lam_wire_code_array(wire, job->programs, &job->program_count, sizeof *job->programs);
    for (int i = 0; i < job->program_count; i++)
        code_program(wire, &job->programs[i]);
    job->nodes = lam_wire_code_items(wire, job->nodes, &job->size, sizeof *job->nodes);

    lam_wire_code_texts(wire, &job->environment);
    lam_wire_code_text(wire, &job->directory);
    lam_wire_code_int(wire, &job->umask);
    lam_wire_code_raw(wire, job->limits, sizeof job->limits);
    lam_wire_code_raw(wire, &job->attributes, sizeof job->attributes);

    lam_wire_code_int(wire, &job->source);
    lam_wire_code_bool(wire, &job->input);
    lam_wire_code_int(wire, &job->input_rank);
    lam_wire_code_bool(wire, &job->gdb);
    lam_wire_code_int(wire, &job->console_rows);
    lam_wire_code_int(wire, &job->console_columns);
    lam_wire_code_bool(wire, &job->held);
    lam_wire_code_bool(wire, &job->merged);
    lam_wire_code_bool(wire, &job->quiet);
    lam_wire_code_bool(wire, &job->terminal);
    lam_wire_code_bool(wire, &job->detached);
    lam_wire_code_bool(wire, &job->report_ends);
    lam_wire_code_int(wire, &job->grace_s);
    lam_wire_code_int(wire, &job->universe_size);
    lam_policy_code(wire, &job->policy, job->size);
    lam_wire_code_bool(wire, &job->report_bindings);
    lam_wire_code_bool(wire, &job->checked);
    lam_wire_code_bool(wire, &job->profiled);
    job->origins_ns =
        lam_wire_code_items(wire, job->origins_ns, &job->origin_count, sizeof *job->origins_ns);
    lam_wire_code_int(wire, &job->timeline_events);
    lam_wire_code_bool(wire, &job->tolerant);
    lam_wire_code_bool(wire, &job->movable);
    lam_wire_code_text(wire, &job->images);
    lam_wire_code_text(wire, &job->interfaces);
    lam_wire_code_raw(wire, &job->ports, sizeof job->ports);
    lam_wire_code_text(wire, &job->parent_port);
    lam_wire_code_raw(wire, &job->adopted, sizeof job->adopted);
    if (wire->reading && !is_consistent(job))
        wire->failed = true;
}

int lam_job_program_of(const struct lam_job *job, int rank)
{
    assert(rank >= 0 && rank < job->size);
    int index = 0;
    while ((rank -= job->programs[index].count) >= 0)
        index++;
    return index;
}

char *lam_program_name_of_copy(const struct lam_program *program)
{
    return lam_path_join(program->directory, program->arguments[0]);
}

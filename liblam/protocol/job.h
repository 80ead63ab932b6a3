/* The description of a job to start, and of a rank that runs. */
#pragma once

#include "liblam/protocol/policy.h"
#include "liblam/protocol/record.h"
#include "liblam/protocol/wire.h"
#include "liblam/util/attributes.h"
#include "liblam/util/network.h"

#include <sys/resource.h>

enum { LAM_JOB_RANKS = 1 << 20 };

/* In these structures a NULL text or list counts as an empty one, and arrives as one. */
struct lam_program {
    const char **arguments; /* The first is the program: a path, or a name to find in PATH. */
    const char **exports;   /* NAME=VALUE. These beat the job's environment on every node. */
    const char *directory;  /* Must exist. Empty: the job's, or home where that is missing. */
    bool in_own_directory;  /* Runs where the program lies. */
    uint64_t staging_id;    /* If not 0, the program is the file that was shipped as this. */
    const char *host; /* For a spawn: the node's name or "nK". Empty lets the daemon choose. */
    int count;        /* Ranks. They follow those of the program before. */
};

enum { LAM_JOB_ALL_RANKS = -1 };

struct lam_job {
    int program_count;
    struct lam_program *programs;
    int size;   /* The sum of the programs' counts. */
    int *nodes; /* The node id of each rank. In a spawn the daemon fills them in. */

    /* What the ranks inherit; see lam_job_inherit(). */
    const char **environment; /* Other nodes replace the host-specific variables with their own. */
    const char *directory;
    int umask;
    rlim_t limits[RLIM_NLIMITS];
    struct lam_attributes attributes; /* mpirun's, also in a spawned job. */

    int source; /* The id of the node that they come from. The daemon fills it in. */

    bool input;       /* `input_rank` reads mpirun's standard input, and not /dev/null. */
    bool merged;      /* Standard error is standard output. */
    bool quiet;       /* Output goes to /dev/null. */
    bool terminal;    /* Standard output is a terminal. */
    bool detached;    /* The job goes on when mpirun has left. */
    bool checked;     /* mpirun --check */
    bool profiled;    /* mpirun --profile */
    bool tolerant;    /* mpirun --ft */
    bool movable;     /* Its ranks may be saved as images, and restored elsewhere. */
    bool report_ends; /* mpirun gets LAM_RANK_ENDED for each rank. */

    int input_rank;                    /* Or LAM_JOB_ALL_RANKS. */
    bool gdb;                          /* mpirun --gdb: `input_rank` runs under gdb. */
    int console_rows, console_columns; /* Of that gdb's terminal. Zeros if it is to have pipes. */
    bool held; /* Ranks wait in MPI_Init, for a parallel debugger, until the job is sent SIGCONT. */

    int universe_size; /* MPI_UNIVERSE_SIZE. 0 is the count of the universe's CPUs. */
    int grace_s;       /* How long the ranks may take to end, once a signal has asked them to. */

    /* For a profile: its origin in the clock of each node, by id; and how many events a rank keeps
     * for a timeline. */
    int origin_count;
    int64_t *origins_ns;
    int timeline_events;

    struct lam_policy policy;
    bool report_bindings;

    const char *interfaces; /* Empty or zeros: as the universe was booted. */
    struct lam_ports ports;

    const char *images;      /* A checkpoint whose images are restored in place of the programs. */
    const char *parent_port; /* For a spawn: what the children connect to. */
    uint64_t adopted;        /* If not 0, the one rank is a running singleton with this job id. */
};

/* Sets the environment, directory, umask and soft limits to this process's own. */
void lam_job_inherit(struct lam_job *job);

/* Reading fails the message unless the description is consistent. */
void lam_job_code(struct lam_wire *wire, struct lam_job *job);

/* The index of the program that a rank runs. */
int lam_job_program_of(const struct lam_job *job, int rank);

/* The name under which a shipped program lies in its staging area. The caller frees it. */
char *lam_program_name_of_copy(const struct lam_program *program);

/* A rank, as mpitask sees it. */
struct lam_task {
    uint64_t job;
    int32_t rank, size, node, pid;
    int32_t phase;   /* enum lam_phase */
    int32_t round;   /* See liblam/protocol/round.h. */
    int32_t stopped; /* 1 if a signal or a debugger has stopped it. */
    int32_t asked;   /* 1 if the query was one for the rank itself to answer. */
    int64_t now_ns;  /* The node's clock, against which to read the record's times. */
    char program[64];
    struct lam_record record;
};

/* What users call a job. */
static inline int lam_job_number(uint64_t job)
{
    return (int)(job % 90000) + 10000;
}

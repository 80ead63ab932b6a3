/* What mpirun's command line, and any application schema that it names, ask for. */
#pragma once

#include "liblam/protocol/job.h"
#include "liblam/universe/hostfile.h"
#include "tools/mpirun/profile/profile.h"
#include "tools/mpirun/rank_file.h"
#include "tools/mpirun/watch.h"

/* An app context: one program of the job, and where it should run. */
struct lam_app_context {
    struct lam_program program; /* Its count is 0 if none was given. */
    const char **locations;
    struct lam_hostfile hosts; /* From -host. They follow the locations. */
    const char *hostfile;      /* Named among its flags, or NULL. */
    int ranks_per_node;        /* 0 if not given. */
    const char *source;        /* The location to ship the program from, or NULL. */
};

/* How ranks are numbered across the nodes. */
enum lam_ranking {
    LAM_RANKING_AS_MAPPED,
    LAM_RANKING_FILLS_NODES,
    LAM_RANKING_BY_NODE,
    LAM_RANKING_SPANS, /* Round the objects of all nodes. */
};

/* How ranks are spread over the nodes. The job's policy says what happens within each. */
struct lam_mapping {
    bool is_given; /* --map-by has named one, if only the default. */
    bool by_node;  /* Deal ranks to the nodes in turn, instead of filling each. */
    bool spans;    /* Deal them round the objects of all nodes. */
    enum lam_ranking ranking;
    bool keeps_to_slots; /* No node may get more ranks than it has CPUs. */
    bool avoids_this_node;
    bool cpu_set_is_ordered;
    const char *rank_file_path;
    struct lam_rank_file rank_file; /* If it has ranks, it alone counts. */
};

/* How hosts are reached, in the other MPIs' terms. Each is NULL if not given. */
struct lam_launcher_flags {
    const char *name, *command, *arguments;
};

/* Start from {0}. */
struct lam_options {
    int context_count;
    struct lam_app_context *contexts;
    /* What the flags before the first program set for all programs. */
    struct lam_app_context defaults;
    const char *schema; /* From -configfile. */

    struct lam_job job; /* The flags alone. */
    struct lam_watch_options watch;
    struct lam_profile_options profile;
    struct lam_mapping mapping;
    struct lam_launcher_flags launcher;
    bool bare_environment; /* -nx */
    bool no_input;
    long gdb_rank; /* If the job has `gdb`. */
    bool verbose, displays_allocation, displays_map;
    const char *pid_place;
    bool statuses_always, statuses_on_failure, exit_codes;
    const char *status_prefix;

    bool own_universe;            /* Boot a temporary universe even if one is up. */
    const char *hostfile;         /* For that universe. NULL is the default file. */
    const char *default_hostfile; /* For a temporary universe, if nothing else names hosts. */
    const char *prefix;
    /* In a restart, a booted universe will do, and so will other nodes if those named are gone. */
    bool places_are_optional;

    struct lam_kept *kept; /* Owns the texts that do not come from the command line. */
};

/* `words` follow the name of the command. Exits after --help, or with a message after a mistake. */
void lam_options_parse(struct lam_options *options, char **words);

/* Applies lamrestart's flags and locations on top of what has been parsed. A hostfile among them is
 * relative to `directory`. */
void lam_options_amend(struct lam_options *options, char **words, const char *directory);

/* A lam_line_handler that adds the app contexts of one line of an application schema. */
int lam_options_add_line(char *line, void *options, struct lam_error *error);

/* Returns `memory`, which is freed with the options. */
void *lam_options_keep(struct lam_options *options, void *memory);

void lam_options_destroy(struct lam_options *options);

/* The boot schema, or hostfile: one host per line.
 *
 *     [USER@]HOST[:CPUS] [cpu=N] [user=NAME] [schedule=no] [prefix=DIR] [port=N]   # comment
 *
 * The keys of Open MPI and MPICH are read too. A host that is named again adds its CPUs to the
 * first entry. Names and users hold only letters, digits and a few harmless marks, and never start
 * with '-', so they are safe as arguments of ssh. A prefix is an absolute path with no control
 * character; it may hold anything else, so it goes through lam_escape_command() on its way to a
 * remote shell. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    LAM_HOSTFILE_MAX_HOSTS = 65536,
    LAM_HOSTFILE_MAX_CPUS = 1 << 24, /* Of all hosts together. */
};

struct lam_host {
    char *name;    /* As first written, without the brackets of an IPv6 address. */
    char *user;    /* NULL if not given. */
    char *prefix;  /* NULL if not given. */
    int port;      /* Of its ssh server. 0 if not given. */
    int max_ranks; /* Of one job, from max_slots. 0 is no limit. */
    char *binding; /* Only while its line is being read. */
    int cpus;
    bool counted;  /* The user gave a count, or named the host again. Otherwise `cpus` is 1. */
    bool schedule; /* False after schedule=no. */
};

/* Start from {0}. The functions below add to it; it needs destroying even after a failure. */
struct lam_hostfile {
    struct lam_host *hosts;
    size_t count;
    int cpus;      /* Of all hosts together. */
    char *binding; /* What binding= says for its hosts: a value of --bind-to; or NULL. */
    void *index;   /* Private: finds a host by its name. */
};

/* The path of the file that `argument` means, for the caller to free(). With NULL that is
 * $LAMBHOST, or else lam-bhost.def. A name with no slash is looked for in the current directory,
 * then in the installation's etc/. Returns NULL if there is no such file. */
char *lam_hostfile_find(const char *argument, struct lam_error *error);

/* Adds the hosts of a file, which must name at least one. Errors start with "PATH:LINE: ". */
int lam_hostfile_read(struct lam_hostfile *hostfile, const char *path, struct lam_error *error);

/* The same, but the file may name none. */
int lam_hostfile_read_any(struct lam_hostfile *hostfile, const char *path, struct lam_error *error);

/* As lam_hostfile_read(), for a text in memory, which errors call `origin`. */
int lam_hostfile_parse(struct lam_hostfile *hostfile, const char *origin, const char *text,
                       size_t bytes, struct lam_error *error);

/* Adds the hosts of a command line's list, such as "oak,elm:4,ann@ash". It must name at least one,
 * and may have spare commas and spaces, as a list that a script has joined does. */
int lam_hostfile_add_list(struct lam_hostfile *hostfile, const char *list, struct lam_error *error);

/* Adds `cpus` to a host, whose name is checked. */
int lam_hostfile_add_name(struct lam_hostfile *hostfile, const char *name, int cpus,
                          struct lam_error *error);

/* Adds a copy of a host of another hostfile. */
int lam_hostfile_add(struct lam_hostfile *hostfile, const struct lam_host *host,
                     struct lam_error *error);

void lam_hostfile_destroy(struct lam_hostfile *hostfile);

/* Refuses a login name that a hostfile would refuse. For names that come from elsewhere. */
int lam_hostfile_check_user(const char *user, struct lam_error *error);

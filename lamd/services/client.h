/* The commands and ranks that connect to the session's socket. */
#pragma once

#include "lamd/net/link.h"
#include "lamd/services/descriptors.h"
#include "liblam/util/list.h"

#include <sys/types.h>

struct lam_client {
    struct lam_list link_in_list;
    struct lam_link *link;
    pid_t pid;
    struct lam_run *run;   /* If it is an mpirun. */
    struct lam_rank *rank; /* If it is a rank that has joined. */
    uint64_t staging_id;   /* What it has shipped, or 0. */
    struct lam_descriptors descriptors;
};

typedef void lam_request_handler(struct lam_client *client, struct lam_wire *request);

void lam_clients_start(int owner);

/* Tells the daemon's owner that it is ready, or with `failure` not NULL, why it never will be. */
void lam_clients_ready(const char *failure);

/* Writes what is queued, as far as the sockets take it. Returns whether that was all. */
bool lam_clients_flush(void);

/* A command or a rank that has connected to the session's socket. lamd/clients.c owns it. */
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

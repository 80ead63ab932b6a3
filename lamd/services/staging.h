/* Staging areas: programs that mpirun ships to the nodes. A staging area is a folder in the session
 * directory. It belongs to the client that claimed it, then to that client's run, and goes with its
 * owner. */
#pragma once

#include "lamd/services/ask.h"

/* A client's LAM_CLAIM_STAGING. */
void lam_staging_claim(struct lam_client *client, struct lam_wire *request);

/* Has every node remove the staging area. 0 is none. */
void lam_staging_release(uint64_t staging_id);

/* Where the program that was shipped as `name` lies. The caller frees it. */
char *lam_staging_path(uint64_t staging_id, const char *name);

lam_service_handler lam_staging_serve_fetch, lam_staging_serve_store, lam_staging_serve_discard;

void lam_staging_lose_node(int slot);

/* Parcels: programs that mpirun ships to the nodes. A parcel is a folder in the session directory.
 * It belongs to the client that claimed it, then to that client's run, and goes with its owner. */
#pragma once

#include "lamd/ask.h"

/* A client's LAM_CLAIM_PARCEL. */
void lam_parcels_claim(struct lam_client *client, struct lam_wire *request);

/* Has every node remove the parcel. 0 is none. */
void lam_parcels_release(uint64_t parcel);

/* Where the program that was shipped as `name` lies. The caller frees it. */
char *lam_parcel_path(uint64_t parcel, const char *name);

lam_service_handler lam_parcels_serve_fetch, lam_parcels_serve_store, lam_parcels_serve_discard;

void lam_parcels_lose_node(int slot);

/* The values that ranks publish. Each stays with its owner's daemon until its job or round ends,
 * and is fetched by whoever needs it, so nothing is sent to all. */
#pragma once

#include "lamd/node/rank.h"
#include "lamd/services/ask.h"

void lam_store_put(struct lam_client *client, struct lam_wire *request);
lam_service_handler lam_store_serve_get;

/* The rank will publish no more, so those who wait for it get an error. */
void lam_store_close(struct lam_rank *rank);
void lam_store_clear(struct lam_rank *rank);

/* The checks, each of which is an observer. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "libmpi/observer/observer.h"

extern struct lam_observer lam_message_checker, lam_request_checker, lam_collective_checker;

void lam_check_leftover_messages(void);
void lam_check_leftover_requests(void);

/* Describes the earlier call that made the request. If that is unknown, or is the current call, it
 * returns false and leaves `site` alone. */
bool lam_check_find_origin(const struct lam_request *request, struct lam_site *site);

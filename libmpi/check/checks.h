/* The checks, each of which is an observer. */
#pragma once

#include "libmpi/observer/observer.h"
#include "libmpi/observer/site.h"

extern struct lam_observer lam_message_checker, lam_request_checker, lam_collective_checker;
extern struct lam_observer lam_thread_checker, lam_leak_checker;

/* Whether another thread may make a call while this one is in its own. */
bool lam_check_allows_overlapping_calls(void);

/* The program has a handle that it must free, from the call at this site. */
void lam_check_note_handle(const struct lam_object *object, lam_site_id site);

/* The operation of this thread's call (operation.h), or NULL in a callback. */
struct lam_call_operation *lam_check_current_operation(void);

/* Whether the process runs under --check too. One of another mpirun may not. */
bool lam_check_covers(int process);

void lam_check_leftover_messages(void);
void lam_check_leftover_requests(void);

/* Describes the earlier call that made the request. If that is unknown, or is the current call, it
 * returns false and leaves `site` alone. */
bool lam_check_find_origin(const struct lam_request *request, struct lam_site *site);

/* The session object. libmpi/start/session.c begins and ends a session. */
#pragma once

#include "libmpi/core/object.h"

enum { LAM_PSET_WORLD, LAM_PSET_SELF, LAM_PSET_COUNT };

/* The groups that derive from a session hold it, so it may outlast its handle. */
struct lam_session {
    struct lam_object object;
    struct lam_errhandler *errhandler;
    struct lam_bsend_pool *bsend; /* For buffered sends; may be NULL. */
    int thread_level;
};

/* A session with one hold. It takes its own hold on the handler. */
struct lam_session *lam_session_assemble(struct lam_errhandler *errhandler, int thread_level);

/* A new group of the process set with this name, or NULL if there is none. */
struct lam_group *lam_pset_group(struct lam_session *session, const char *name);

/* Showing the requests of a call to observers, as datatype/shown.h does its buffers. */
#pragma once

#include "libmpi/abi/abi.h"

enum lam_request_use {
    LAM_REQUESTS_MADE,    /* The handle is stored by the time that the call leaves, if it works. */
    LAM_REQUESTS_USED,    /* The call starts them, or may complete some. */
    LAM_REQUESTS_AWAITED, /* It does not return before all are done. */
    LAM_REQUESTS_INSPECTED, /* It may tell the program that some are done, but they stay active. */
    LAM_REQUESTS_FREED,
};

/* Nothing has been checked, so a handle may be null or invalid. */
struct lam_shown_requests {
    const MPI_Request *handles;
    int count;
    enum lam_request_use use;
};

__attribute__((cold)) void lam_show_requests(const MPI_Request *handles, int count,
                                             enum lam_request_use use);

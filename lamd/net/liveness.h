/* Tells a silent host from a slow daemon. A live host's kernel acknowledges what it is sent,
 * however long its daemon takes to read it, so only missing acknowledgements count. */
#pragma once

enum { LAM_LIVENESS_CHECK_MS = 500 };

/* Has the kernel probe the connection while it is idle, and break it after LAM_SILENCE_S. */
void lam_liveness_watch(int socket);

enum lam_liveness {
    LAM_LIVENESS_IDLE,    /* All was acknowledged, so the kernel is watching. */
    LAM_LIVENESS_WAITING, /* Check again. */
    LAM_LIVENESS_SILENT,
};

/* The kernel does not probe while data is on its way, so after sending, the caller checks. */
enum lam_liveness lam_liveness_check(int socket);

/* For how long the other host has been silent. It works on a connection that has broken. */
int lam_liveness_silent_ms(int socket);

/* Serves MPI programs whose wrapper has cleared the environment. liblam/rank/ancestors.c asks. */
#pragma once

#include "lamd/services/client.h"

/* Shows the session's path among the daemon's open files, where a descendant can find it. */
void lam_descendants_show_session(void);

/* Takes LAM_RECALL_VARIABLES. */
lam_request_handler lam_descendants_recall_variables;

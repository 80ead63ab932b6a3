/* What the daemon and the auditor agree on. */
#pragma once

#define LAM_AUDITOR_FILE "lamina-auditor.so"
#define LAM_AUDITOR_SUPPRESSIONS "lamina-auditor.supp"

/* The paths of Lamina's MPI libraries, with colons between them. */
#define LAM_AUDITOR_LIBRARIES "LAM_JOB_LIBRARIES="

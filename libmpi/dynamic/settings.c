/* The parameters of dynamic processes. They stand alone because mpirun and laminfo link them, to
 * know every parameter. */
#include "libmpi/dynamic/settings.h"

#include "liblam/settings/ssi.h"

#include <limits.h>

long lam_connect_timeout_s;

static const struct lam_ssi_param params[] = {
    {.name = "connect_timeout",
     .value = &lam_connect_timeout_s,
     .initial = 180,
     .max = INT_MAX,
     .help = "Seconds that MPI_Comm_connect waits to be accepted; 0 means no limit"},
    {0},
};

static const struct lam_ssi_module dynamic = {.kind = LAM_SSI_RPI, .params = params};
LAM_SSI_REGISTER(dynamic);

/* The `individual` module: in a collective call, each rank does its own I/O. */
#include "libmpi/io/access.h"

static const struct lam_fcoll_ops ops = {.start = NULL};

static const struct lam_ssi_module individual = {
    .kind = LAM_SSI_FCOLL, .name = "individual", .priority = 10, .ops = &ops};
LAM_SSI_REGISTER(individual);

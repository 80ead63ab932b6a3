/* Loads libfabric, and chooses a provider. */
#pragma once

#include "rpi/ofi/endpoint.h"

/* A process loads libfabric once. The rest of it is reached through its objects. */
extern struct lam_ofi_library {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
} lam_ofi_library;

/* Sets those of libfabric's variables that the user has not, and returns which. They describe this
 * job, so they are taken back once the endpoint is open, before a child could inherit them. */
unsigned lam_ofi_lend_variables(const struct lam_rpi_engine *engine);
void lam_ofi_take_back_variables(unsigned lent);

/* Loads libfabric, and sets `offers` and `info`. */
int lam_ofi_choose(struct lam_ofi *ofi);

/* Long messages, by RMA read from the sender's memory. */
#pragma once

#include "rpi/ofi/endpoint.h"

/* Tries again what the provider has refused. Returns whether it took anything. */
bool lam_ofi_reads_retry(struct lam_ofi *ofi);

/* Whether there is something to try again, and whether any read at all is unfinished. */
bool lam_ofi_reads_refused(const struct lam_ofi *ofi);
bool lam_ofi_reads_holding(const struct lam_ofi *ofi);

/* These are operations of rpi.h. */
bool lam_ofi_expose(void *instance, const void *base, uint64_t bytes,
                    struct lam_rpi_region *region);
void lam_ofi_conceal(void *instance, const struct lam_rpi_region *region);
bool lam_ofi_get(void *instance, int rank, const struct lam_rpi_region *region, void *to,
                 uint64_t bytes, struct lam_rpi_get *get);

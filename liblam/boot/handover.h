/* Gets the universe's key to another host, through an agent whose traffic others may read. srun and
 * rsh relay standard input and output over plain TCP.
 *
 *     launcher                                            each host of the launch
 *       the boot config, without the key              ->
 *                                                     <-  the line "@lamina offer HEX"
 *       a count, and a parcel for each host's offer   ->  opens its own
 *
 * A parcel is the key, sealed under a key exchange (liblam/util/exchange.h). The two ends share no
 * secret yet, so this is no defence against whoever can alter that traffic. */
#pragma once

#include "liblam/protocol/wire.h"
#include "liblam/util/error.h"
#include "liblam/util/exchange.h"

/* At the launcher: appends the parcel that answers the text of an offer. */
int lam_handover_pack(struct lam_wire *parcels, const char *offer,
                      const unsigned char key[LAM_KEY_BYTES], struct lam_error *error);

/* On the other host: prints an offer, and reads the parcels from standard input. */
int lam_handover_receive(unsigned char key[LAM_KEY_BYTES], struct lam_error *error);

/* Packs and opens the parcels that hold the universe's key. */
#include "liblam/boot/handover.h"

#include "liblam/boot/launch.h"
#include "liblam/util/seal.h"

#include <sodium.h>
#include <string.h>
#include <unistd.h>

struct key_parcel {
    unsigned char answered[LAM_OFFER_BYTES], offer[LAM_OFFER_BYTES];
    unsigned char sealed[LAM_KEY_BYTES + LAM_SEAL_TAG_BYTES];
};

static bool agree(struct lam_exchange *exchange, const unsigned char *offer, struct lam_seal *seal)
{
    return lam_exchange_finish(exchange, offer, (struct lam_exchange_terms){0}, &seal->keys);
}

int lam_handover_pack(struct lam_wire *parcels, const char *offer,
                      const unsigned char key[LAM_KEY_BYTES], struct lam_error *error)
{
    struct key_parcel parcel;
    struct lam_exchange exchange;
    struct lam_seal seal = {0};
    lam_exchange_begin(&exchange, false);
    if (strlen(offer) != 2 * sizeof parcel.answered ||
        sodium_hex2bin(parcel.answered, sizeof parcel.answered, offer, strlen(offer), NULL, NULL,
                       NULL) < 0 ||
        !agree(&exchange, parcel.answered, &seal))
        return lam_error_set(error, "its request for the universe's key is malformed");
    memcpy(parcel.offer, exchange.offer, sizeof parcel.offer);
    memcpy(parcel.sealed, key, LAM_KEY_BYTES);
    lam_seal_close(&seal, LAM_CONFIGURE, parcel.sealed, LAM_KEY_BYTES);
    lam_wire_put_raw(parcels, &parcel, sizeof parcel);
    return 0;
}

int lam_handover_receive(unsigned char key[LAM_KEY_BYTES], struct lam_error *error)
{
    struct lam_exchange exchange;
    char hex[2 * LAM_OFFER_BYTES + 1];
    lam_exchange_begin(&exchange, true);
    lam_boot_launch_report("offer",
                           sodium_bin2hex(hex, sizeof hex, exchange.offer, sizeof exchange.offer));

    /* All are read, since any later input calls the boot off. */
    int count;
    struct key_parcel parcel, ours = {0};
    if (lam_boot_config_read_bytes(STDIN_FILENO, &count, sizeof count, error) < 0)
        return -1;
    for (; count > 0; count--) {
        if (lam_boot_config_read_bytes(STDIN_FILENO, &parcel, sizeof parcel, error) < 0)
            return -1;
        if (memcmp(parcel.answered, exchange.offer, sizeof exchange.offer) == 0)
            ours = parcel;
    }
    struct lam_seal seal = {0};
    if (!agree(&exchange, ours.offer, &seal) ||
        !lam_seal_open(&seal, LAM_CONFIGURE, ours.sealed, LAM_KEY_BYTES))
        return lam_error_set(error, "the universe's key did not arrive intact, so something "
                                    "between the hosts has altered the traffic");
    memcpy(key, ours.sealed, LAM_KEY_BYTES);
    return 0;
}

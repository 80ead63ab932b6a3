/* Keeps the time of each silence, as watch.h describes. */
#include "rpi/ofi/watch.h"

#include "liblam/util/memory.h"
#include "rpi/ofi/packet.h"
#include "rpi/ofi/provider.h"

#include <stdio.h>
#include <stdlib.h>

/* With the look before the silence is counted and the one after, that is within 10 s. */
enum { NAME_AFTER_MS = 7000 };

/* A longer gap between looks was this rank's own pause, as when the job is suspended. */
enum { GAP_MS_MAX = 2000 };

static long patience_s(const struct lam_ofi *ofi)
{
    return lam_ofi_settings.timeout_s < 0 ? ofi->engine->patience_s : lam_ofi_settings.timeout_s;
}

static const char *patience_setting(void)
{
    return lam_ofi_settings.timeout_s < 0 ? "boot_patience" : "rpi_ofi_timeout";
}

/* The caller frees it. */
static char *describe_silence(const struct lam_ofi *ofi, const struct ofi_peer *peer)
{
    bool answers = peer->answered_ms > 0 && peer->answered_ms >= peer->silent_ms / 2;
    const char *symptom = answers                  ? "has missed a packet"
                          : peer->state != TALKING ? "has not answered a goodbye"
                          : peer->reached          ? "has been silent"
                                                   : "has taken no connection";
    return lam_format("%s for %lld s on the %s provider%s%s", symptom,
                      (long long)(peer->silent_ms + 500) / 1000, ofi->info->fabric_attr->prov_name,
                      peer->send_error ? ", where fi_send says: " : "",
                      peer->send_error ? lam_ofi_library.strerror(peer->send_error) : "");
}

static void tell(const struct lam_ofi *ofi, const struct ofi_peer *peer, const char *consequence)
{
    char *silence = describe_silence(ofi, peer);
    fprintf(stderr, "rank %d: rank %d %s; %s\n", ofi->engine->rank, peer->rank, silence,
            consequence);
    free(silence);
}

/* A rank names one peer at a time, since a cut link may silence thousands. */
static void name(struct lam_ofi *ofi, const struct ofi_peer *peer, long limit_s)
{
    if (ofi->watch.named && !ofi->watch.named->lost)
        return;
    ofi->watch.named = peer;
    char *plan = limit_s ? lam_format("waiting up to %ld s (%s)", limit_s, patience_setting())
                         : lam_format("still waiting");
    tell(ofi, peer, plan);
    free(plan);
}

/* Sends to the peer have been reported as done, so only the end of the job can tell of their loss.
 * But once a goodbye has been said, the likeliest loss is that of the last word. */
static void give_up(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    char *silence = describe_silence(ofi, peer);
    ofi->engine->fail(ofi->engine, "it %s (%s)", silence, patience_setting());
    free(silence);
    bool fatal = peer->state == TALKING || (!peer->reached && peer->buffers_with_data > 0);
    if (!fatal)
        tell(ofi, peer, "going on without it");
    lam_ofi_lose(ofi, peer, fatal);
}

static bool owes_something(const struct ofi_peer *peer)
{
    if (peer->state == TALKING && !peer->lost)
        return peer->confirmed != peer->sent || peer->reads > 0;
    return !lam_ofi_has_parted(peer);
}

static void look_at(struct lam_ofi *ofi, struct ofi_peer *peer, int64_t gap_ms)
{
    peer->silent_ms = peer->awaited ? peer->silent_ms + gap_ms : 0;
    peer->awaited = true;
    long limit_s = peer->state == TALKING && peer->may_be_away ? 0 : patience_s(ofi);
    if (limit_s && peer->silent_ms >= limit_s * 1000) {
        give_up(ofi, peer);
        return;
    }
    if (peer->silent_ms >= (limit_s ? LAM_MIN(NAME_AFTER_MS, limit_s * 500) : NAME_AFTER_MS))
        name(ofi, peer, limit_s);
    if (peer->state == TALKING)
        lam_ofi_probe(ofi, peer, PING);
}

void lam_ofi_watch(struct lam_ofi *ofi)
{
    int64_t now_ms = lam_ofi_clock_ms();
    int64_t gap_ms = LAM_MIN(now_ms - ofi->watch.looked_ms, GAP_MS_MAX);
    ofi->watch.looked_ms = now_ms;
    LAM_LIST_EACH(peer, &ofi->packets.peers, struct ofi_peer, member) {
        if (owes_something(peer))
            look_at(ofi, peer, gap_ms);
        else
            peer->awaited = false;
    }
}

void lam_ofi_hear(struct lam_ofi *ofi, struct ofi_peer *peer)
{
    peer->awaited = false;
    peer->silent_ms = peer->answered_ms = 0;
    peer->send_error = 0;
    if (ofi->watch.named != peer)
        return;
    ofi->watch.named = NULL;
    fprintf(stderr, "rank %d: rank %d answers again\n", ofi->engine->rank, peer->rank);
}

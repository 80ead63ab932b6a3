/* Keeps suspicions until their receives are done. */
#include "libmpi/check/suspicion.h"

#include "liblam/util/array.h"

#include <stdlib.h>

/* A receive may stay pending for the whole run, beside a buffer that is used again and again. */
enum { MOST_SUSPICIONS = 16 };

static void let_go(struct lam_suspicion *suspicion, bool proved)
{
    if (proved && --suspicion->unproved == 0)
        suspicion->report(suspicion);
    if (--suspicion->holds == 0)
        free(suspicion);
}

void lam_suspect(struct lam_suspicion suspicion, struct lam_suspect one, struct lam_suspect other)
{
    struct lam_suspect places[] = {one, other};
    suspicion.unproved = suspicion.holds = LAM_LENGTH(places) + 1;
    struct lam_suspicion *kept = lam_duplicate(&suspicion, 1, sizeof suspicion);
    for (size_t i = 0; i < LAM_LENGTH(places); i++) {
        struct lam_suspicions *receive = places[i].receive;
        if (receive && receive->count < MOST_SUSPICIONS) {
            *LAM_ARRAY_APPEND(receive->items, receive->count) =
                (struct lam_suspected_place){kept, places[i].position};
        } else {
            kept->unproved -= !receive;
            kept->holds--;
        }
    }
    let_go(kept, true);
}

void lam_suspicions_settle(struct lam_suspicions *suspicions, int64_t bytes)
{
    for (size_t i = 0; i < suspicions->count; i++)
        let_go(suspicions->items[i].suspicion, suspicions->items[i].position < bytes);
    free(suspicions->items);
    *suspicions = (struct lam_suspicions){0};
}

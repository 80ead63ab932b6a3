/* What the checks share: claims, which say what a call meant, and findings. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "libmpi/p2p/p2p.h"

/* A message's claim has this bit in its tag, and no collective's on an intracommunicator has. */
enum { LAM_CLAIM_OF_MESSAGE = 1 << 30 };

struct lam_claim {
    struct lam_site site;
    uint64_t signature;
    int64_t bytes;           /* Negative if ranks may differ. */
    int32_t kind, root, tag; /* Those that the call has. */
    char data[64];           /* "25 MPI_INT" */
    char op[LAM_RECORD_NAME];
    char comm[LAM_RECORD_NAME];
};

/* A claim of the current call about `bytes` of a type, which may be NULL. */
struct lam_claim lam_claim_make(const struct lam_type *type, int64_t bytes,
                                const struct lam_comm *comm);

void lam_claim_send(const struct lam_claim *claim, struct lam_route to,
                    const struct lam_comm *comm);

typedef void lam_claim_judge(const struct lam_claim *theirs, const struct lam_claim *ours);

/* Receives a claim and judges it: before returning with `wait`, or else whenever it has come. */
void lam_claim_receive(const struct lam_claim *ours, const struct lam_envelope *wanted, int process,
                       lam_claim_judge *judge, bool wait);

/* Tells mpirun, unless this rank has done so for the same format and places. `second` may be NULL.
 */
void lam_finding_report(const struct lam_site *first, const struct lam_site *second,
                        const char *format, ...) LAM_PRINTF(3, 4);

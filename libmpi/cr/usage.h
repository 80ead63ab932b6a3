/* How a run uses its channels: which places in the program send and receive, on which
 * communicators, and whether before its first safe point or after. A checkpoint stores that, and
 * audit.c holds a restart against it.
 *
 *     _restore      safe point 1      2      3 ...            cut
 *     ───┃───────────────┃────────────┃──────┃─────────────────┃─────────
 *        └── prologue ───┴── the first steps ──┘               └──────┘ are sampled
 *
 * A *site* is a call stack, as lam_site_fingerprint() gives it, so it means nothing in another
 * build. What is learnt is a set of *facts*, each the hash of a statement. */
#pragma once

#include "liblam/protocol/checkpoint_file.h"
#include "libmpi/comm/comm.h"

enum { LAM_USAGE_MOST_FACTS = 1 << 16 };

/* The statements, and what each is about. These values are part of the format. */
enum lam_statement {
    LAM_SITE_IN_PROLOGUE = 1, /* site */
    LAM_SITE_SENT_THIS = 2,   /* site, and the checksum of a message of the prologue */
    LAM_SITE_IN_STEP = 3,     /* site: it came after a safe point */
    LAM_SITE_USED_COMM = 4,   /* site, communicator */
    LAM_SITE_FOUND = 5,       /* site, and the step in which it first received */
    LAM_SITE_RECURS = 6,      /* site: it received in another step too */
    LAM_SITE_ROAMS = 7,       /* site: there it turned to a further communicator */
    LAM_SITE_ORDERED = 8,     /* site, and two communicators in its order within a step */
    LAM_COMM_IN_STEP = 9,     /* communicator: one of the first steps received on it */
    LAM_STEPS_SAMPLED = 10,   /* nothing: enough steps were seen to tell what none of them does */
};

struct lam_fact {
    uint64_t statement, about[3];
};

#define LAM_FACT(statement, ...) ((struct lam_fact){statement, {__VA_ARGS__}})

/* One of the program's sends, receives or matching probes, as it starts. */
struct lam_sample {
    const struct lam_comm *comm;
    uint64_t site, comm_hash;
    uint64_t checksum; /* Of the start of a message that is sent in the prologue. */
};

uint64_t lam_usage_hash_comm(const char *lineage);

/* The course of the run. lam_usage_pass() returns whether it wants the next safe point too. */
void lam_usage_begin(void);
bool lam_usage_pass(uint64_t safe_point);
void lam_usage_sample_after_cut(void);

/* Whether the program's sends and receives are being sampled. */
bool lam_usage_is_sampled(void);

/* These come before the program's sends, and before its receives and matching probes. They feed
 * the sampling and the audit, as far as those are on. */
void lam_usage_note_send(const struct lam_data *data, int process, const struct lam_comm *comm);
void lam_usage_note_receive(const struct lam_envelope *wanted, const struct lam_comm *comm);

/* Sets aside the facts so far for lam_usage_write(), which may run without the lock. */
void lam_usage_freeze(void);
void lam_usage_write(struct lam_stored *file);

/* Ends the sampling after a cut. */
void lam_usage_rest(void);

/* The facts of the run that took the checkpoint. Format 1 has none. */
void lam_usage_read(struct lam_stored *file);
bool lam_usage_was(struct lam_fact fact);

/* Records collectives: when this rank enters each, and what it sends there.
 *
 * They are counted for each group of ranks, over all the communicators that it has, since a program
 * may make any number of those. */
#pragma once

#include "libmpi/coll/collective.h"
#include "libmpi/profile/recording.h"

struct lam_about;

/* An observer's `comm_created`, `collective_made` and `collective_starting`. */
void lam_profile_note_comm(struct lam_comm *comm, struct lam_comm *parent);
void lam_profile_note_collective(const struct lam_collective *call,
                                 const struct lam_request *request);
void lam_profile_note_start(const struct lam_request *request);

/* The current call is MPI_Finalize, which waits for the whole job. */
void lam_profile_note_finalize(void);

/* The current call waits for the collective of the request that `about` belongs to. */
void lam_profile_await_collective(const struct lam_about *about);

/* Moves the traffic that has been summed for whole groups into the recording. */
void lam_profile_settle_collectives(void);

/* Adds the entries that are still to come to a copy of the recording. */
void lam_profile_add_entries_to_come(struct lam_rank_profile *profile);

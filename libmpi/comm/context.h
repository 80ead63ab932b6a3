/* Context ids, which keep the messages of communicators apart.
 *
 * A communicator's id is a hash of its parent's id and of how many children the parent has had.
 * Every member can work that out alone, so most constructors send no message. There is no table of
 * ids to exhaust, and a message for an id that is not yet known waits as unexpected. */
#pragma once

#include <stdint.h>

/* Numbers that derive ids other than those of children, which count up from 0. */
#define LAM_SALT_WORLD (UINT64_C(1) << 60)
#define LAM_SALT_SELF (UINT64_C(2) << 60)
#define LAM_SALT_FRESH (UINT64_C(3) << 60)
#define LAM_SALT_PURPOSE (UINT64_C(4) << 60)
#define LAM_SALT_AGREEMENT (UINT64_C(5) << 60)

/* An id made from another and a number. Each bit of the result depends on every bit of both. */
static inline uint64_t lam_context_mix(uint64_t context, uint64_t number)
{
    uint64_t bits = context + (number + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* The same with a process, which is hashed by its name, since its number is only ours. */
uint64_t lam_context_mix_process(uint64_t context, int process);
uint64_t lam_context_mix_text(uint64_t context, const char *text);

/* An id that no other call gives, in any process. */
uint64_t lam_context_fresh(void);

/* A hash of this node. Nodes of different universes may share a number, so its name counts too. */
uint64_t lam_context_of_node(void);

/* A hash that the processes have in common that can attach one another's System V segments. */
uint64_t lam_context_of_memory(void);

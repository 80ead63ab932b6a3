/* Finds the name that a misspelt word was meant to be. */
#pragma once

#include <stddef.h>

/* Start from {.word = ...}, and offer every valid name. `best` stays NULL if none is close. */
struct lam_suggestion {
    const char *word;
    const char *best;
    size_t distance;
};

void lam_suggestion_offer(struct lam_suggestion *suggestion, const char *name);

/* Lists of texts that end with NULL. NULL itself is an empty list. The texts stay the caller's. */
#ifndef LAM_TOOLS_TEXTS_H
#define LAM_TOOLS_TEXTS_H

#include "liblam/memory.h"

static inline void lam_texts_append(const char ***texts, const char *text)
{
    size_t count = 0;
    while (*texts && (*texts)[count])
        count++;
    *texts = lam_reallocate(*texts, count + 2, sizeof **texts);
    (*texts)[count] = text;
    (*texts)[count + 1] = NULL;
}

#endif

/* Data that shows where it came from. */
#pragma once

#include "check.h"

enum { GUARD = 0xa5 };

static inline unsigned char pattern_at(size_t i, int seed)
{
    return (unsigned char)(i + (i >> 8) * 31 + (i >> 16) * 7 + (size_t)seed * 101);
}

/* Room for `bytes`, and a guard byte after them. */
static inline unsigned char *blank(size_t bytes)
{
    unsigned char *memory = malloc(bytes + 1);
    CHECK(memory);
    return memset(memory, GUARD, bytes + 1);
}

static inline unsigned char *patterned(size_t bytes, int seed)
{
    unsigned char *memory = blank(bytes);
    for (size_t i = 0; i < bytes; i++)
        memory[i] = pattern_at(i, seed);
    return memory;
}

static inline void check_pattern(const unsigned char *memory, size_t bytes, int seed)
{
    for (size_t i = 0; i < bytes; i++)
        if (memory[i] != pattern_at(i, seed))
            CHECK_EQ(i, bytes);
    CHECK_EQ(memory[bytes], GUARD);
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

/* One rank tells another that it has got this far. */
static inline void tell(int peer)
{
    MPI_Send(NULL, 0, MPI_BYTE, peer, 32000, WORLD);
}

static inline void hear(int peer)
{
    MPI_Recv(NULL, 0, MPI_BYTE, peer, 32000, WORLD, MPI_STATUS_IGNORE);
}

/* What the file tests share. They run in a directory of their own. */
#pragma once

#include "check.h"

#include <sys/stat.h>

#define NAME "data.bin"

enum { SCRATCH = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE };

#define OK(call) CHECK_ERROR(call, MPI_SUCCESS, "")

static inline MPI_File open_file(int amode, MPI_Info info)
{
    MPI_File file;
    OK(MPI_File_open(WORLD, NAME, amode, info, &file));
    return file;
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_count(status, type, &count);
    return count;
}

/* Checks the whole file, as a program without MPI sees it once every rank has got here. Under
 * `make check-nfs` that is the server's copy. */
static inline void check_contents(const void *expected, size_t bytes)
{
    MPI_Barrier(WORLD);
    if (rank == size - 1) {
        unsigned char *found = malloc(bytes + 1);
        const char *directory = getenv("SERVER_DIRECTORY");
        char path[4096];
        snprintf(path, sizeof path, "%s/" NAME, directory ? directory : ".");
        FILE *plain = fopen(path, "rb");
        CHECK(plain);
        CHECK_EQ(fread(found, 1, bytes + 1, plain), bytes);
        for (size_t i = 0; i < bytes; i++)
            if (found[i] != ((const unsigned char *)expected)[i])
                CHECK_EQ(i, bytes);
        fclose(plain);
        free(found);
    }
    MPI_Barrier(WORLD);
}

/* Gives each rank every size'th block of `length` items. */
static inline void interleave(MPI_File file, int length, MPI_Datatype etype, const char *datarep)
{
    MPI_Datatype tile;
    MPI_Type_create_subarray(1, (int[]){length * size}, &length, (int[]){length * rank},
                             MPI_ORDER_C, etype, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, 0, etype, tile, datarep, MPI_INFO_NULL));
    MPI_Type_free(&tile);
}

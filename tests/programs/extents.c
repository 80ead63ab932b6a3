/* usage: extents COUNT
 *
 * Prints how each of so many random datatypes was made, and its size and bounds. Any MPI can
 * build it, so that its rule for the bounds can be compared with that of Lamina's ABI for it. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_BLOCKS = 4 };

static uint64_t state;

static int pick(int least, int most)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return least + (int)((state >> 33) % (uint64_t)(most - least + 1));
}

/* Each argument is printed as it is picked. */
static int argument(int least, int most)
{
    int value = pick(least, most);
    printf("%d ", value);
    return value;
}

static int count(void)
{
    return pick(0, 11) == 0 ? argument(0, 0) : argument(1, 3);
}

/* Open MPI takes a stride of -1 byte for none, so that is left out. */
static int stride(int most)
{
    return pick(0, 3) == 0 ? argument(-most, -2) : argument(0, most);
}

static void release(MPI_Datatype type)
{
    int unused, combiner;
    MPI_Type_get_envelope(type, &unused, &unused, &unused, &combiner);
    if (combiner != MPI_COMBINER_NAMED)
        MPI_Type_free(&type);
}

static int size_of(MPI_Datatype type)
{
    int size;
    MPI_Type_size(type, &size);
    return size;
}

static MPI_Datatype create(int depth);

static void make_contiguous(MPI_Datatype old, MPI_Datatype *type)
{
    MPI_Type_contiguous(count(), old, type);
}

static void make_vector(MPI_Datatype old, MPI_Datatype *type)
{
    int blocks = count(), length = count();
    MPI_Type_vector(blocks, length, stride(5), old, type);
}

static void make_hvector(MPI_Datatype old, MPI_Datatype *type)
{
    int blocks = count(), length = count();
    MPI_Type_create_hvector(blocks, length, stride(50), old, type);
}

struct blocks {
    int count, lengths[MOST_BLOCKS], places[MOST_BLOCKS];
    MPI_Aint bytes[MOST_BLOCKS];
};

static struct blocks pick_blocks(int farthest)
{
    struct blocks blocks = {.count = pick(0, 19) == 0 ? 0 : pick(1, MOST_BLOCKS)};
    for (int i = 0; i < blocks.count; i++) {
        blocks.lengths[i] = count();
        printf("at ");
        blocks.bytes[i] = blocks.places[i] = argument(-farthest / 3, farthest);
    }
    return blocks;
}

static void make_indexed(MPI_Datatype old, MPI_Datatype *type)
{
    struct blocks blocks = pick_blocks(7);
    MPI_Type_indexed(blocks.count, blocks.lengths, blocks.places, old, type);
}

static void make_hindexed(MPI_Datatype old, MPI_Datatype *type)
{
    struct blocks blocks = pick_blocks(60);
    MPI_Type_create_hindexed(blocks.count, blocks.lengths, blocks.bytes, old, type);
}

static void make_indexed_block(MPI_Datatype old, MPI_Datatype *type)
{
    struct blocks blocks = pick_blocks(7);
    MPI_Type_create_indexed_block(blocks.count, blocks.lengths[0], blocks.places, old, type);
}

static void make_hindexed_block(MPI_Datatype old, MPI_Datatype *type)
{
    struct blocks blocks = pick_blocks(60);
    MPI_Type_create_hindexed_block(blocks.count, blocks.lengths[0], blocks.bytes, old, type);
}

static MPI_Datatype create_member(void)
{
#ifdef MPICH /* Open MPI has dropped the markers. */
    if (pick(0, 5) == 0) {
        int upper = pick(0, 1);
        printf(upper ? "MPI_UB " : "MPI_LB ");
        return upper ? MPI_UB : MPI_LB;
    }
#endif
    return create(pick(0, 1));
}

static void make_struct(MPI_Datatype old, MPI_Datatype *type)
{
    struct blocks blocks = pick_blocks(60);
    MPI_Datatype members[MOST_BLOCKS] = {old};
    for (int i = 1; i < blocks.count; i++)
        members[i] = create_member();
    MPI_Type_create_struct(blocks.count, blocks.lengths, blocks.bytes, members, type);
    for (int i = 1; i < blocks.count; i++)
        release(members[i]);
}

static void make_resized(MPI_Datatype old, MPI_Datatype *type)
{
    int lb = argument(-9, 9);
    MPI_Type_create_resized(old, lb, pick(0, 7) == 0 ? argument(-30, -2) : argument(0, 30), type);
}

static void make_subarray(MPI_Datatype old, MPI_Datatype *type)
{
    int ndims = pick(1, 2), sizes[2], subsizes[2], starts[2];
    for (int i = 0; i < ndims; i++) {
        sizes[i] = argument(1, 3);
        subsizes[i] = argument(1, sizes[i]);
        starts[i] = argument(0, sizes[i] - subsizes[i]);
    }
    int order = argument(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    MPI_Type_create_subarray(ndims, sizes, subsizes, starts, order, old, type);
}

static void make_darray(MPI_Datatype old, MPI_Datatype *type)
{
    if (size_of(old) == 0) { /* Open MPI would refuse it. */
        MPI_Type_dup(old, type);
        return;
    }
    int ndims = pick(1, 2), sizes[2], distribs[2], dargs[2], psizes[2], ranks = 1;
    for (int i = 0; i < ndims; i++) {
        sizes[i] = argument(1, 5);
        distribs[i] = argument(0, 1) ? MPI_DISTRIBUTE_CYCLIC : MPI_DISTRIBUTE_BLOCK;
        dargs[i] = distribs[i] == MPI_DISTRIBUTE_BLOCK ? MPI_DISTRIBUTE_DFLT_DARG : argument(1, 2);
        psizes[i] = argument(1, 2);
        ranks *= psizes[i];
    }
    int rank = argument(0, ranks - 1), order = argument(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    MPI_Type_create_darray(ranks, rank, ndims, sizes, distribs, dargs, psizes, order, old, type);
}

static void make_dup(MPI_Datatype old, MPI_Datatype *type)
{
    MPI_Type_dup(old, type);
}

static MPI_Datatype pick_named(void)
{
    const MPI_Datatype named[] = {
        MPI_CHAR,      MPI_SHORT,      MPI_INT,     MPI_DOUBLE,          MPI_LONG_DOUBLE,
        MPI_SHORT_INT, MPI_DOUBLE_INT, MPI_2INT,    MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX,
        MPI_FLOAT_INT, MPI_INTEGER8,   MPI_2REAL,   MPI_DOUBLE_COMPLEX,  MPI_2DOUBLE_PRECISION,
        MPI_LONG,      MPI_UNSIGNED,   MPI_INTEGER, MPI_FLOAT,           MPI_REAL8,
        MPI_2INTEGER};
    return named[argument(0, sizeof named / sizeof *named - 1)];
}

static MPI_Datatype create(int depth)
{
    static const struct {
        const char *name;
        void (*make)(MPI_Datatype old, MPI_Datatype *type);
    } makers[] = {
        {"contiguous", make_contiguous},
        {"vector", make_vector},
        {"hvector", make_hvector},
        {"indexed", make_indexed},
        {"hindexed", make_hindexed},
        {"indexed_block", make_indexed_block},
        {"hindexed_block", make_hindexed_block},
        {"struct", make_struct},
        {"struct", make_struct},
        {"resized", make_resized},
        {"subarray", make_subarray},
        {"darray", make_darray},
        {"dup", make_dup},
    };
    if (depth == 0) {
        printf("named ");
        return pick_named();
    }
    int choice = pick(0, sizeof makers / sizeof *makers - 1);
    printf("%s( ", makers[choice].name);
    MPI_Datatype old = create(depth - 1), type;
    makers[choice].make(old, &type);
    release(old);
    printf(") ");
    return type;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (long i = 0; i < strtol(argv[1], NULL, 10); i++) {
        state = (uint64_t)i;
        MPI_Datatype type = create(1 + (int)(i % 3));
        MPI_Aint lb, extent;
        MPI_Type_get_extent(type, &lb, &extent);
        printf("has size %d, lb %ld, extent %ld\n", size_of(type), (long)lb, (long)extent);
        release(type);
    }
    return MPI_Finalize();
}

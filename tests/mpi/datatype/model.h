/* Makes random datatypes, each with its type map written out as the standard defines it. */
#pragma once

#include "check.h"

#include <stdbool.h>

enum { MOST_ENTRIES = 3000, MOST_BLOCKS = 60 };

struct entry {
    enum { DATA, LB, UB } sort;
    MPI_Aint offset;
    int size, alignment;
};

struct model {
    MPI_Datatype type;
    bool derived;
    int length; /* More than MOST_ENTRIES if the map did not fit. */
    struct entry entries[MOST_ENTRIES];
    MPI_Aint lb, extent, true_lb, true_extent, size;
};

static uint64_t seed;

static inline int pick(int least, int most)
{
    return least + (int)random_below(&seed, (uint32_t)(most - least + 1));
}

static inline void add_entry(struct model *model, struct entry entry)
{
    if (model->length++ < MOST_ENTRIES)
        model->entries[model->length - 1] = entry;
}

static inline void add_block(struct model *model, const struct model *old, MPI_Aint offset,
                             int length, bool with_markers)
{
    for (int item = 0; item < length && model->length <= MOST_ENTRIES; item++) {
        for (int i = 0; i < old->length; i++) {
            struct entry entry = old->entries[i];
            entry.offset += offset + item * old->extent;
            if (with_markers || entry.sort == DATA)
                add_entry(model, entry);
        }
    }
}

static inline void add_markers(struct model *model, MPI_Aint lb, MPI_Aint ub)
{
    add_entry(model, (struct entry){LB, lb, 0, 1});
    add_entry(model, (struct entry){UB, ub, 0, 1});
}

/* The bounds of the entries of one sort, or of all if `sort` is -1. Returns whether there are any.
 */
static inline bool find_bounds(const struct model *model, int sort, MPI_Aint *low, MPI_Aint *high)
{
    bool found = false;
    for (const struct entry *e = model->entries; e < model->entries + model->length; e++) {
        if (sort >= 0 && (int)e->sort != sort)
            continue;
        *low = found && *low < e->offset ? *low : e->offset;
        *high = found && *high > e->offset + e->size ? *high : e->offset + e->size;
        found = true;
    }
    return found;
}

static inline void measure(struct model *model)
{
    MPI_Aint ub = 0, true_ub = 0, unused = 0, alignment = 1;
    for (const struct entry *e = model->entries; e < model->entries + model->length; e++) {
        model->size += e->size;
        alignment = e->alignment > alignment ? e->alignment : alignment;
    }
    find_bounds(model, DATA, &model->true_lb, &true_ub);
    find_bounds(model, -1, &model->lb, &ub);
    find_bounds(model, LB, &model->lb, &unused);
    if (!find_bounds(model, UB, &unused, &ub)) {
        while ((ub - model->lb) % alignment != 0)
            ub++;
    }
    model->extent = ub - model->lb;
    model->true_extent = true_ub - model->true_lb;
    /* Another ABI has its MPI's bounds, which tests/compatibility/test_extents.py checks. */
    if (MPI_ABI_VERSION < 0)
        MPI_Type_get_extent(model->type, &model->lb, &model->extent);
}

static inline void destroy_model(struct model *model)
{
    if (model->derived)
        MPI_Type_free(&model->type);
    free(model);
}

static inline void make_named(struct model *model)
{
    static const struct {
        MPI_Datatype type;
        int size, alignment, index_at;
    } named[] = {
        {MPI_CHAR, 1, 1, 0},      {MPI_SHORT, 2, 2, 0},         {MPI_INT, 4, 4, 0},
        {MPI_DOUBLE, 8, 8, 0},    {MPI_LONG_DOUBLE, 16, 16, 0}, {MPI_C_FLOAT_COMPLEX, 8, 4, 0},
        {MPI_SHORT_INT, 2, 2, 4}, {MPI_DOUBLE_INT, 8, 8, 8},
    };
    int i = pick(0, LENGTH(named) - 1);
    model->type = named[i].type;
    add_entry(model, (struct entry){DATA, 0, named[i].size, named[i].alignment});
    if (named[i].index_at)
        add_entry(model, (struct entry){DATA, named[i].index_at, 4, 4});
}

/* Calls a constructor or its large-count twin. */
#define EITHER(constructor, ...) \
    (pick(0, 1) ? constructor(__VA_ARGS__) : constructor##_c(__VA_ARGS__))

/* Mostly small, sometimes zero, and sometimes long enough for the batched loops. */
static inline int pick_count(void)
{
    return pick(0, 29) == 0 ? 0 : pick(0, 5) == 0 ? pick(5, 40) : pick(1, 4);
}

static inline void make_contiguous(struct model *model, const struct model *old)
{
    int count = pick_count();
    EITHER(MPI_Type_contiguous, count, old->type, &model->type);
    add_block(model, old, 0, count, true);
}

static inline void make_vector(struct model *model, const struct model *old)
{
    int count = pick_count(), length = pick_count();
    int stride = (length + pick(-1, 3)) * (pick(0, 4) ? 1 : -1);
    MPI_Aint bytes = stride * old->extent;
    if (pick(0, 1)) {
        EITHER(MPI_Type_vector, count, length, stride, old->type, &model->type);
    } else {
        bytes += pick(0, 3);
        EITHER(MPI_Type_create_hvector, count, length, bytes, old->type, &model->type);
    }
    for (int i = 0; i < count; i++)
        add_block(model, old, i * bytes, length, true);
}

/* Blocks may be adjacent, evenly spaced, irregular, out of order or repeated. */
static inline void make_indexed(struct model *model, const struct model *old)
{
    int count = pick(0, pick(0, 2) ? 12 : MOST_BLOCKS);
    int lengths[MOST_BLOCKS] = {0}, starts[MOST_BLOCKS] = {0};
    MPI_Aint bytes[MOST_BLOCKS] = {0};
    int length = pick(1, 3), gap = pick(0, 2), next = pick(-3, 3);
    bool one_length = pick(0, 1), regular = pick(0, 1), wild = pick(0, 4) == 0;
    for (int i = 0; i < count; i++) {
        lengths[i] = one_length ? length : pick(0, 3);
        starts[i] = wild ? pick(-4, 4) : next;
        next += lengths[i] + (regular && pick(0, 9) ? gap : pick(0, 2));
        bytes[i] = starts[i] * old->extent;
        add_block(model, old, bytes[i], lengths[i], true);
    }
    if (one_length && pick(0, 1))
        MPI_Type_create_indexed_block(count, length, starts, old->type, &model->type);
    else if (one_length)
        MPI_Type_create_hindexed_block(count, length, bytes, old->type, &model->type);
    else if (pick(0, 1))
        MPI_Type_indexed(count, lengths, starts, old->type, &model->type);
    else
        MPI_Type_create_hindexed(count, lengths, bytes, old->type, &model->type);
}

static inline struct model *create_model(int depth);

static inline void make_struct(struct model *model, const struct model *old, int depth)
{
    int count = pick(1, 4), lengths[4];
    MPI_Aint offsets[4], next = pick(-8, 8);
    MPI_Datatype types[4];
    struct model *others[4];
    for (int i = 0; i < count; i++) {
        others[i] = pick(0, 2) ? create_model(pick(0, depth - 1)) : NULL;
        const struct model *member = others[i] ? others[i] : old;
        types[i] = member->type;
        lengths[i] = pick(0, 9) ? pick(1, 3) : 0;
        offsets[i] = next - member->true_lb;
        next += (lengths[i] - 1) * labs(member->extent) + member->true_extent + pick(0, 1) * 5;
        add_block(model, member, offsets[i], lengths[i], true);
    }
    MPI_Type_create_struct(count, lengths, offsets, types, &model->type);
    for (int i = 0; i < count; i++) {
        if (others[i])
            destroy_model(others[i]);
    }
}

static inline void make_resized(struct model *model, const struct model *old)
{
    MPI_Aint lb = pick(-9, 9), extent = old->true_extent + pick(0, 1) * pick(-2, 9);
    extent *= pick(0, 7) ? 1 : -1;
    EITHER(MPI_Type_create_resized, old->type, lb, extent, &model->type);
    add_block(model, old, 0, 1, false);
    add_markers(model, lb, lb + extent);
}

/* Adds, in the order of memory, the cells whose every coordinate is `chosen`. */
static inline void add_cells(struct model *model, const struct model *old, int ndims,
                             const int *sizes, int order, bool chosen[3][8])
{
    int cells = 1;
    for (int d = 0; d < ndims; d++)
        cells *= sizes[d];
    for (int cell = 0; cell < cells; cell++) {
        bool wanted = true;
        for (int i = 0, rest = cell; i < ndims; i++) {
            int d = order == MPI_ORDER_C ? ndims - 1 - i : i;
            wanted &= chosen[d][rest % sizes[d]];
            rest /= sizes[d];
        }
        add_block(model, old, cell * old->extent, wanted, false);
    }
    add_markers(model, 0, cells * old->extent);
}

static inline void make_subarray(struct model *model, const struct model *old)
{
    int ndims = pick(1, 3), order = pick(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[3], subsizes[3], starts[3];
    bool chosen[3][8] = {0};
    for (int d = 0; d < ndims; d++) {
        sizes[d] = pick(1, 5);
        subsizes[d] = pick(1, sizes[d]);
        starts[d] = pick(0, sizes[d] - subsizes[d]);
        for (int i = 0; i < subsizes[d]; i++)
            chosen[d][starts[d] + i] = true;
    }
    MPI_Type_create_subarray(ndims, sizes, subsizes, starts, order, old->type, &model->type);
    add_cells(model, old, ndims, sizes, order, chosen);
}

static inline void make_darray(struct model *model, const struct model *old)
{
    static const int sorts[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int ndims = pick(1, 3), order = pick(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[3], distribs[3], dargs[3], psizes[3], processes = 1, me = 0;
    bool chosen[3][8] = {0};
    for (int d = 0; d < ndims; d++) {
        sizes[d] = pick(1, 8);
        distribs[d] = sorts[pick(0, 2)];
        psizes[d] = distribs[d] == MPI_DISTRIBUTE_NONE ? 1 : pick(1, 3);
        int run = distribs[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[d] - 1) / psizes[d] + 1;
        dargs[d] = pick(0, 1) ? MPI_DISTRIBUTE_DFLT_DARG : (run += pick(0, 2));
        int coordinate = pick(0, psizes[d] - 1);
        me = me * psizes[d] + coordinate;
        processes *= psizes[d];
        for (int i = 0; i < sizes[d]; i++)
            chosen[d][i] = i / run % psizes[d] == coordinate;
    }
    MPI_Type_create_darray(processes, me, ndims, sizes, distribs, dargs, psizes, order, old->type,
                           &model->type);
    add_cells(model, old, ndims, sizes, order, chosen);
}

static inline void make_dup(struct model *model, const struct model *old)
{
    MPI_Type_dup(old->type, &model->type);
    add_block(model, old, 0, 1, true);
}

static inline void make_derived(struct model *model, int depth)
{
    static void (*const makers[])(struct model *, const struct model *) = {
        make_contiguous, make_vector,   make_vector, make_indexed, make_indexed,
        make_resized,    make_subarray, make_darray, make_dup,
    };
    struct model *old = create_model(depth - 1);
    int choice = pick(0, LENGTH(makers) + 2);
    if (old->derived && pick(0, 3) == 0)
        MPI_Type_commit(&old->type);
    if (choice < LENGTH(makers))
        makers[choice](model, old);
    else
        make_struct(model, old, depth);
    model->derived = true;
    destroy_model(old);
}

static inline struct model *create_model(int depth)
{
    for (;; depth--) {
        struct model *model = calloc(1, sizeof *model);
        if (depth > 0)
            make_derived(model, depth);
        else
            make_named(model);
        if (model->length <= MOST_ENTRIES) {
            measure(model);
            if (labs(model->extent) + model->true_extent < 1 << 20)
                return model;
        }
        destroy_model(model);
    }
}

/* Windows of every flavour, behind one face. */
#pragma once

#include "check.h"

/* IN_HEAP is created on memory that the node's ranks can map. */
enum flavour { CREATED, IN_HEAP, ALLOCATED, DYNAMIC, SHARED };

enum { SMALLEST_IN_HEAP = 16 << 10 };

struct window {
    MPI_Win win;
    enum flavour flavour;
    void *base;       /* Zeroed. */
    MPI_Aint *starts; /* Each rank's displacement of its memory. The unit is a byte. */
};

static inline int next_rank(void)
{
    return (rank + 1) % size;
}

static inline int previous_rank(void)
{
    return (rank + size - 1) % size;
}

static inline int on_one_node(void)
{
    MPI_Comm node;
    int node_size;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &node_size);
    MPI_Comm_free(&node);
    return node_size == size;
}

static inline struct window open_window(enum flavour flavour, MPI_Aint bytes)
{
    struct window window = {.flavour = flavour, .starts = calloc(size, sizeof(MPI_Aint))};
    MPI_Aint start = 0;
    if (flavour == CREATED || flavour == DYNAMIC)
        CHECK(posix_memalign(&window.base, 64, (size_t)bytes) == 0);
    if (flavour == IN_HEAP)
        MPI_Alloc_mem(bytes + SMALLEST_IN_HEAP, MPI_INFO_NULL, &window.base);
    if (flavour == CREATED || flavour == IN_HEAP) {
        MPI_Win_create(window.base, bytes, 1, MPI_INFO_NULL, WORLD, &window.win);
    } else if (flavour == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &window.base, &window.win);
    } else if (flavour == SHARED) {
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, WORLD, &window.base, &window.win);
    } else {
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window.win);
        MPI_Win_attach(window.win, window.base, bytes);
        MPI_Get_address(window.base, &start);
    }
    memset(window.base, 0, (size_t)bytes);
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, WORLD);
    return window;
}

static inline void close_window(struct window *window)
{
    MPI_Win_free(&window->win);
    CHECK(window->win == MPI_WIN_NULL);
    if (window->flavour == CREATED || window->flavour == DYNAMIC)
        free(window->base);
    if (window->flavour == IN_HEAP)
        MPI_Free_mem(window->base);
    free(window->starts);
}

/* Runs `body` on a fresh window of each flavour that the job's layout allows. */
static inline void on_each_flavour(MPI_Aint bytes, void (*body)(const struct window *window))
{
    enum flavour last = on_one_node() ? SHARED : DYNAMIC;
    for (enum flavour flavour = CREATED; flavour <= last; flavour++) {
        struct window window = open_window(flavour, bytes);
        body(&window);
        close_window(&window);
    }
}

/* Within MPI_Win_lock_all: every rank's operations and stores so far become visible to all. */
static inline void settle(const struct window *window)
{
    MPI_Win_flush_all(window->win);
    MPI_Barrier(WORLD);
    MPI_Win_sync(window->win);
}

static inline MPI_Datatype committed(MPI_Datatype *type)
{
    MPI_Type_commit(type);
    return *type;
}

static inline MPI_Group group_of(int member)
{
    MPI_Group world, group;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    MPI_Group_free(&world);
    return group;
}

/* Copies array sections, and writes back what MPI has changed.
 *
 * While a request is pending, the program or another request may use the elements that this one
 * does not. So a copy that MPI may write keeps what it started with, and only the bytes that differ
 * from that go back. */
#include "libmpifort/f08/copy.h"

#include "libmpi/binding/binding.h"
#include "libmpifort/f08/section.h"

#include <stdlib.h>
#include <string.h>

struct lam_fortran_copy {
    struct lam_fortran_copy *next;
    struct lam_fortran_layout layout;
    char *original;              /* It follows the data. NULL if MPI only reads. */
    struct lam_binding_gpu *gpu; /* NULL if the section is in the host's memory. */
    _Alignas(max_align_t) char data[];
};

static void fill(struct lam_fortran_copy *copy)
{
    const struct lam_fortran_layout *layout = &copy->layout;
    struct lam_fortran_walk walk = {.at = layout->base};
    size_t bytes = (size_t)layout->element_bytes;
    char *end = copy->data;
    for (MPI_Count i = 0; i < layout->elements;
         i++, end += bytes, lam_fortran_step(layout, &walk)) {
        if (copy->gpu)
            lam_binding_read_gpu(copy->gpu, end, walk.at, bytes);
        else
            memcpy(end, walk.at, bytes);
    }
    if (copy->gpu)
        lam_binding_finish_gpu(copy->gpu);
    if (copy->original)
        memcpy(copy->original, copy->data, (size_t)(end - copy->data));
}

static void write_back(struct lam_fortran_copy *copy)
{
    const struct lam_fortran_layout *layout = &copy->layout;
    struct lam_fortran_walk walk = {.at = layout->base};
    size_t bytes = (size_t)layout->element_bytes;
    for (MPI_Count i = 0; i < layout->elements; i++, lam_fortran_step(layout, &walk)) {
        const char *now = copy->data + i * layout->element_bytes;
        char *before = copy->original + i * layout->element_bytes;
        /* A GPU gets whole elements, since each write costs it microseconds. */
        if (copy->gpu && memcmp(now, before, bytes) != 0)
            lam_binding_write_gpu(copy->gpu, walk.at, memcpy(before, now, bytes), bytes);
        for (size_t byte = 0; byte < bytes; byte++)
            if (now[byte] != before[byte])
                walk.at[byte] = before[byte] = now[byte];
    }
    if (copy->gpu)
        lam_binding_finish_gpu(copy->gpu);
}

static struct lam_binding_gpu *find_gpu(const struct lam_fortran_layout *layout)
{
    MPI_Count low = 0, high = layout->element_bytes;
    for (int i = 0; i < layout->rank; i++) {
        MPI_Count last = (layout->dimensions[i].extent - 1) * layout->dimensions[i].stride_bytes;
        *(last < 0 ? &low : &high) += last;
    }
    return lam_binding_find_gpu(layout->base + low, layout->elements ? (size_t)(high - low) : 0);
}

static void fill_all(void *copies)
{
    for (struct lam_fortran_copy *copy = copies; copy; copy = copy->next)
        fill(copy);
}

static void write_all_back(void *copies)
{
    for (struct lam_fortran_copy *copy = copies; copy; copy = copy->next)
        if (copy->original)
            write_back(copy);
}

static void destroy_all(void *copies)
{
    write_all_back(copies);
    for (struct lam_fortran_copy *copy = copies, *next; copy; copy = next) {
        next = copy->next;
        free(copy->gpu);
        free(copy);
    }
}

static void end_call(void *room)
{
    struct lam_fortran_call **call = room;
    destroy_all((*call)->copies);
}

void *lam_fortran_copy(struct lam_fortran_call *call, const struct lam_fortran_layout *layout,
                       bool written)
{
    size_t bytes = (size_t)(layout->elements * layout->element_bytes);
    struct lam_fortran_copy *copy = malloc(sizeof *copy + (written ? 2 * bytes : bytes));
    if (!copy)
        return NULL;
    if (!call->copies) {
        /* The end of the call destroys its copies, unless a request has taken them over. */
        struct lam_fortran_call **room = lam_fortran_borrow(call, 1, sizeof(void *), end_call);
        *room = call;
    }
    *copy = (struct lam_fortran_copy){call->copies, *layout, written ? copy->data + bytes : NULL,
                                      find_gpu(layout)};
    call->copies = copy;
    fill(copy);
    return copy->data;
}

void lam_fortran_keep(struct lam_fortran_call *call, MPI_Fint request)
{
    static const struct lam_binding_watcher watcher = {fill_all, write_all_back, destroy_all};
    lam_binding_watch_request(request, &watcher, call->copies);
    call->copies = NULL;
}

/* Finds and numbers call sites.
 *
 * A site is decided by a path: the MPI function, then return addresses from its caller outward
 * until the program is reached, or frames of Python if the thread has any. To unwind the stack
 * takes microseconds, so the paths that have been seen are kept as a tree of steps. Each step knows
 * where on the stack the next return address was, and the next call looks there:
 *
 *   MPI_Send -> in libmpifort -> in the program: site 1
 *            |               `-> elsewhere in it: site 2
 *            `-> in mpi4py -> a line of a package -> a line of the script: site 3
 *
 * A frame's size can vary, as with alloca(). What is found there then matches no step, and the
 * stack is unwound after all. */
#include "libmpi/observer/site.h"

#include "liblam/util/array.h"
#include "liblam/util/checksum.h"
#include "liblam/util/python.h"
#include "libmpi/engine/engine.h"
#include "libmpi/observer/frames.h"

#include <pthread.h>
#include <stdio.h>

enum { ROOTS = 251, UNSEEN = 0, UNPREDICTABLE = -1 };

struct step {
    uint64_t token; /* A name's address, a return address, or the identity of a line of Python. */
    struct step *first_next, *sibling;
    ptrdiff_t next_slot; /* In bytes from the call's anchor; or UNSEEN, or UNPREDICTABLE. */
    bool in_library;     /* It is the first frame of one. Python's frames come next, if any do. */
    lam_site_id site;    /* If the path ends here. */
};

/* A path that is being found the slow way. */
struct tracing {
    struct lam_site site;
    struct step *step;
    const char *anchor;
};

/* It is not NULL in a program that has C++ in it. */
extern void __gxx_personality_v0(void) __attribute__((weak)); // NOLINT

/* It fails, and does not block, in a signal handler that has interrupted its holder. */
static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static struct step roots[ROOTS];
static struct lam_site **sites;
static size_t site_count;

/* A part of this thread's stack that unwinding has shown to exist. */
static LAM_THREAD_LOCAL struct {
    const char *low, *high;
} known_stack;

/* The step that is found moves to the front, where the next search starts. */
static struct step *follow(struct step *step, uint64_t token)
{
    for (struct step **link = &step->first_next, *next; (next = *link); link = &next->sibling) {
        if (next->token != token)
            continue;
        *link = next->sibling;
        next->sibling = step->first_next;
        return step->first_next = next;
    }
    return NULL;
}

static struct step *extend(struct step *step, uint64_t token)
{
    if (!follow(step, token)) {
        struct step next = {token, .sibling = step->first_next};
        step->first_next = lam_duplicate(&next, 1, sizeof next);
    }
    return step->first_next;
}

static struct step *first_step(const char *call)
{
    return extend(&roots[(uintptr_t)call % ROOTS], (uintptr_t)call);
}

static lam_site_id recall_python(struct step *step, const struct lam_python *python,
                                 struct lam_python_frame frame)
{
    while (step && !step->site) {
        step = follow(step, frame.address ? lam_python_identify(python, frame) : 0);
        if (frame.address)
            frame = lam_python_caller(python, frame);
    }
    return step ? step->site : 0;
}

/* Returns 0 if the path is new. */
static __attribute__((no_sanitize_address)) lam_site_id recall(const char *call, const void *caller,
                                                               const char *anchor)
{
    struct step *step = follow(first_step(call), (uintptr_t)caller);
    while (step && !step->site) {
        if (step->in_library) {
            struct lam_python python = lam_python_here();
            struct lam_python_frame frame = lam_python_innermost(&python, python.own_thread);
            if (frame.address)
                return recall_python(step, &python, frame);
        }
        if (step->next_slot <= UNSEEN || anchor < known_stack.low ||
            anchor + step->next_slot > known_stack.high)
            return 0;
        step = follow(step, *(const uintptr_t *)(anchor + step->next_slot));
    }
    return step ? step->site : 0;
}

static void note_stack(const char *low, const char *high)
{
    bool overlaps = low <= known_stack.high && known_stack.low <= high;
    known_stack.low = overlaps ? LAM_MIN(low, known_stack.low) : low;
    known_stack.high = overlaps ? LAM_MAX(high, known_stack.high) : high;
}

static void take_frame(struct tracing *tracing, struct lam_stack_frame frame)
{
    struct step *step = tracing->step;
    const char *slot = (const char *)frame.slot;
    ptrdiff_t offset = slot > tracing->anchor ? slot - tracing->anchor : UNPREDICTABLE;
    step->next_slot =
        step->next_slot == UNSEEN || step->next_slot == offset ? offset : UNPREDICTABLE;
    if (step->next_slot > UNSEEN)
        note_stack(tracing->anchor, slot);
    tracing->step = extend(step, (uintptr_t)frame.return_address);
}

static bool has_any(const char *path, const char *const *parts)
{
    while (*parts && !strstr(path, *parts))
        parts++;
    return *parts;
}

static void set_line(struct lam_site_place *place, const struct lam_python_place *found)
{
    *place = (struct lam_site_place){.line = found->line};
    snprintf(place->path, sizeof place->path, "%.255s", basename(found->file));
}

/* The path ends at the first line that is the user's, and not in an installed package. */
static void trace_python(struct tracing *tracing, const struct lam_python *python,
                         struct lam_python_frame frame)
{
    static const char *const packages[] = {"/site-packages/", "/dist-packages/", NULL};
    static const char *const plumbing[] = {"/mpi4py/", "/lib/python3", "/lib64/python3", "<frozen ",
                                           NULL};
    struct lam_site *site = &tracing->site;
    struct lam_site_place innermost = {0};
    for (; frame.address; frame = lam_python_caller(python, frame)) {
        struct lam_python_place found;
        tracing->step = extend(tracing->step, lam_python_identify(python, frame));
        if (!lam_python_locate(python, frame, &found))
            continue;
        if (!innermost.line)
            set_line(&innermost, &found);
        if (has_any(found.file, packages) && !strstr(found.file, "/mpi4py/")) {
            if (!site->library.line)
                set_line(&site->library, &found);
        } else if (!has_any(found.file, plumbing)) {
            set_line(&site->program, &found);
            return;
        }
    }
    tracing->step = extend(tracing->step, 0);
    if (!site->library.line)
        site->program = innermost;
}

static void add_address(struct lam_site_place *place, int index, const struct lam_loaded_file *file,
                        const void *address)
{
    snprintf(place->path, sizeof place->path, "%s", file->path);
    place->offsets[index] = (uintptr_t)address - file->base;
}

/* Returns whether the path has ended in Python. */
static bool enter_library(struct tracing *tracing, const struct lam_loaded_file *file,
                          const void *address)
{
    tracing->step->in_library = true;
    bool is_mpi4py = strstr(file->path, "/mpi4py/");
    if (!is_mpi4py)
        add_address(&tracing->site.library, 0, file, address);
    struct lam_python python = lam_python_here();
    struct lam_python_frame frame = lam_python_innermost(&python, python.own_thread);
    if (frame.address)
        trace_python(tracing, &python, frame);
    else if (is_mpi4py)
        add_address(&tracing->site.library, 0, file, address);
    return frame.address;
}

/* The frames from the caller outward. With no caller, that is all of them. */
static int unwind_from(const void *caller, struct lam_stack_frame *frames)
{
    int count = lam_frames_unwind(frames), first = 0;
    while (caller && first < count && frames[first].return_address != caller)
        first++;
    memmove(frames, frames + first, (size_t)(count - first) * sizeof *frames);
    return count - first;
}

/* mpi4py finalizes MPI as Python ends, perhaps by a jump that leaves the interpreter the caller. */
static bool comes_after_script(const char *call, const void *caller)
{
    const void *interpreter = lam_python_ended();
    if (!interpreter || strcmp(call, "MPI_Finalize") != 0)
        return false;
    const char *path = lam_file_holding(caller).path;
    return strstr(path, "/mpi4py/") || path == lam_file_holding(interpreter).path;
}

static void trace(struct tracing *tracing, const void *caller)
{
    struct lam_stack_frame frames[LAM_MOST_FRAMES];
    int count = caller ? -1 : unwind_from(NULL, frames), in_program = 0;
    bool in_library = false;
    tracing->step = extend(tracing->step, (uintptr_t)caller);
    const void *address = caller;
    for (int next = 1;; next++) {
        struct lam_loaded_file file = lam_file_holding(address);
        if (file.sort == LAM_FILE_PROGRAM) {
            add_address(&tracing->site.program, in_program++, &file, address);
            if (in_program == (__gxx_personality_v0 ? LAM_SITE_FRAMES : 1))
                return;
        } else if (in_program > 0) {
            return;
        } else if (file.sort == LAM_FILE_LIBRARY && !in_library) {
            in_library = true;
            if (enter_library(tracing, &file, address))
                return;
        }
        if (count < 0)
            count = unwind_from(caller, frames);
        if (next >= count)
            return;
        take_frame(tracing, frames[next]);
        address = frames[next].return_address;
    }
}

static lam_site_id number(struct lam_site *site)
{
    site->key = XXH64(site, sizeof *site, 0);
    for (size_t i = 0; i < site_count; i++)
        if (sites[i]->key == site->key)
            return (lam_site_id)i + 1;
    *LAM_ARRAY_APPEND(sites, site_count) = lam_duplicate(site, 1, sizeof *site);
    return (lam_site_id)site_count;
}

static __attribute__((noinline)) lam_site_id learn(const char *call, const void *caller,
                                                   const char *anchor)
{
    struct tracing tracing = {.step = first_step(call), .anchor = anchor};
    snprintf(tracing.site.call, sizeof tracing.site.call, "%s", call);
    tracing.site.after_script = comes_after_script(call, caller);
    trace(&tracing, caller);
    lam_site_id site = tracing.step->site ? tracing.step->site : number(&tracing.site);
    /* A step in a library may yet lead on, when the thread is in Python. */
    if (caller && !tracing.step->in_library)
        tracing.step->site = site;
    return site;
}

lam_site_id lam_site_capture(const char *call, const void *caller, const void *anchor)
{
    if (pthread_mutex_lock(&mutex) != 0)
        return 0;
    lam_site_id site = caller ? recall(call, caller, anchor) : 0;
    if (!site)
        site = learn(call, caller, anchor);
    pthread_mutex_unlock(&mutex);
    return site;
}

static const struct lam_site *site_of(lam_site_id id)
{
    static const struct lam_site none;
    if (id == 0 || pthread_mutex_lock(&mutex) != 0)
        return &none;
    const struct lam_site *site = sites[id - 1];
    pthread_mutex_unlock(&mutex);
    return site;
}

const char *lam_site_call(lam_site_id id)
{
    return site_of(id)->call;
}

void lam_site_describe(struct lam_site *site, lam_site_id id)
{
    *site = *site_of(id);
    if (lam_self) {
        site->rank = lam_self->name.rank;
        site->node = lam_self->node;
    }
}

/* Finds storage: on the stack and in files through lamtrace, and on the heap through the tracker.
 */
#include "libmpi/check/storage.h"

#include "liblam/protocol/tracker.h"
#include "liblam/util/memory.h"
#include "libmpi/check/stack.h"
#include "libmpi/core/fortran.h"

#include <dlfcn.h>
#include <string.h>

static bool find_block(uintptr_t address, struct lam_heap_block *block)
{
    static bool tried;
    static lam_tracker_finder *find;
    if (!tried)
        find = dlsym(RTLD_DEFAULT, LAM_TRACKER_FINDER);
    tried = true;
    return find && find(address, block);
}

struct storage_search {
    uintptr_t address;
    struct lam_storages *found;
    struct lam_heap_block block; /* That holds the address, or zeros. */
    bool past_caller;            /* The frame that made the MPI call has been seen. */
    bool in_any_scope;           /* Variables that the program may not mean count too. */

    /* Of the variables that are being looked at. */
    uintptr_t bases[LAM_PLACE_BASES];
    const struct lam_live_frame *frame;
};

static uintptr_t address_of(struct lam_variable_place place, const struct storage_search *search)
{
    return search->bases[place.base] + (uintptr_t)place.offset;
}

/* Returns 0 for a place outside the frame. The stack has gaps that sanitizers guard. */
__attribute__((no_sanitize_address)) static uintptr_t read_word(struct lam_variable_place place,
                                                                const struct storage_search *search)
{
    uintptr_t at = address_of(place, search);
    bool in_frame = at >= search->frame->low && at + sizeof at <= search->frame->high;
    return (in_frame || place.base == LAM_BASE_FILE) && at % sizeof at == 0 ? *(uintptr_t *)at : 0;
}

static struct lam_storage locate(const struct lam_variable *variable,
                                 const struct storage_search *search)
{
    struct lam_storage storage = {variable->parts->name, address_of(variable->place, search),
                                  variable->parts->bytes, variable->parts, variable->part_count};
    if ((variable->flags & LAM_VARIABLE_WORK_SPACE) && search->past_caller)
        storage.parts = NULL;
    if (!(variable->flags & LAM_VARIABLE_INDIRECT) || !search->frame)
        return storage;
    storage.start = read_word(variable->place, search);
    if (variable->flags & LAM_VARIABLE_ALLOCATABLE) {
        storage.bytes = storage.start == search->block.start ? (int64_t)search->block.bytes : 0;
        return storage;
    }
    for (int i = 0; i < variable->bound_count; i++) {
        uintptr_t length = read_word(variable->bounds[i], search) + 1;
        if (__builtin_mul_overflow(storage.bytes, length, &storage.bytes))
            storage.bytes = 0;
    }
    /* Before its declaration is reached, an array's address and lengths are whatever was there. */
    if (storage.start < search->frame->low || storage.start > search->frame->high ||
        (uintptr_t)storage.bytes > search->frame->high - storage.start)
        storage.bytes = 0;
    return storage;
}

/* Memory that only variables out of scope have may hold a temporary. */
static void collect(const struct lam_variables *variables, struct storage_search *search)
{
    struct lam_storages *found = search->found;
    search->bases[LAM_BASE_FILE] = variables->file_base;
    int count = 0;
    bool any_in_scope = false;
    for (size_t i = 0; i < variables->count; i++) {
        struct lam_storage storage = locate(&variables->items[i], search);
        if (search->address - storage.start >= (uintptr_t)storage.bytes)
            continue;
        /* A variable that holds this very frame is a coroutine's stack. */
        if (count == LAM_MOST_STORAGES ||
            (uintptr_t)__builtin_frame_address(0) - storage.start < (uintptr_t)storage.bytes)
            return;
        found->items[count++] = storage;
        if (!any_in_scope && (variables->items[i].flags & LAM_VARIABLE_IN_SCOPE)) {
            any_in_scope = true;
            found->items[count - 1] = found->items[0];
            found->items[0] = storage;
        }
    }
    found->count = any_in_scope || search->in_any_scope ? count : 0;
}

static void collect_in_frame(const struct lam_live_frame *frame, struct storage_search *search)
{
    search->frame = frame;
    search->bases[LAM_BASE_FRAME] = frame->high;
    search->bases[LAM_BASE_FRAME_POINTER] = frame->frame_pointer;
    collect(lam_variables_of_frame(frame->resumes_at), search);
    search->frame = NULL;
}

/* Only the caller's frame tells the type of a Fortran array, which may be anywhere. */
static bool try_caller(const struct lam_live_frame *frame, void *context)
{
    if (lam_variables_of_frame(frame->resumes_at)->is_ours)
        return false;
    collect_in_frame(frame, context);
    return true;
}

static bool try_holder(const struct lam_live_frame *frame, void *context)
{
    struct storage_search *search = context;
    if (search->address >= frame->low && search->address < frame->high)
        collect_in_frame(frame, search);
    return search->address < frame->high;
}

static void find_storages(uintptr_t address, bool in_any_scope, struct lam_storages *found)
{
    struct storage_search search = {address, .found = found, .in_any_scope = in_any_scope};
    found->count = 0;
    bool on_heap = find_block(address, &search.block);
    if (lam_binding)
        lam_stack_search(try_caller, &search);
    if (found->count > 0)
        return;
    search.past_caller = true;
    if (on_heap) {
        found->items[found->count++] =
            (struct lam_storage){.start = search.block.start, .bytes = (int64_t)search.block.bytes};
    } else if (lam_stack_holds(address)) {
        lam_stack_search(try_holder, &search);
    } else {
        const struct lam_variables *variables = lam_variables_at(address);
        if (variables)
            collect(variables, &search);
    }
}

void lam_storage_find(uintptr_t address, struct lam_storages *found)
{
    find_storages(address, false, found);
}

int64_t lam_storage_bytes_from(uintptr_t address)
{
    struct lam_storages found;
    find_storages(address, true, &found);
    int64_t most = 0;
    for (const struct lam_storage *each = found.items; each < found.items + found.count; each++)
        most = LAM_MAX(most, each->bytes - (int64_t)(address - each->start));
    return most;
}

static bool note_frame(const struct lam_live_frame *frame, void *context)
{
    struct lam_lifetime *lifetime = context;
    if (lifetime->address >= frame->high)
        return false;
    lifetime->frame = frame->high;
    lifetime->returns_to = frame->returns_to;
    return true;
}

struct lam_lifetime lam_lifetime_of(const void *memory)
{
    struct lam_lifetime lifetime = {(uintptr_t)memory, .thread = pthread_self()};
    struct lam_heap_block block;
    if (find_block(lifetime.address, &block))
        lifetime.serial = block.serial;
    else if (lam_stack_holds(lifetime.address) && lam_stack_holds((uintptr_t)&block))
        lam_stack_search(note_frame, &lifetime);
    return lifetime;
}

const char *lam_lifetime_end(const struct lam_lifetime *lifetime)
{
    if (!lifetime->serial && !(lifetime->frame && pthread_equal(lifetime->thread, pthread_self())))
        return NULL;
    struct lam_lifetime now = lam_lifetime_of((const void *)lifetime->address);
    if (lifetime->serial)
        return now.serial == lifetime->serial ? NULL : "was freed";
    bool is_same = now.frame == lifetime->frame && now.returns_to == lifetime->returns_to;
    return is_same || !now.frame ? NULL : "was a variable of a function that returned";
}

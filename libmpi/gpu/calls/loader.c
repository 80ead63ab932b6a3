/* Moves the bookmark, and starts to serve GPU memory once a driver is there. */
#include "libmpi/gpu/calls/loader.h"

#include "liblam/util/prefix.h"
#include "liblam/util/text.h"
#include "libmpi/gpu/calls/views.h"
#include "libmpi/gpu/driver.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

static void *const nothing_new = NULL, *const something_new = (void *)&nothing_new;

void *const *lam_last_link = &something_new;

static bool is_moving; /* A thread is moving the bookmark. */

static int find_loaders_link(struct dl_phdr_info *file, size_t size, void *link)
{
    (void)file, (void)size;
    struct link_map *last = _r_debug.r_map;
    while (last->l_next)
        last = last->l_next;
    if (last->l_addr == getauxval(AT_BASE))
        *(void **)link = &last->l_next;
    return 1;
}

/* Returns the link that is now the last. Without the bookmark's file, every call has to look. */
static void *const *move_bookmark(void)
{
    static void *bookmark;
    if (bookmark)
        dlclose(bookmark);
    bookmark = NULL;
    /* In most programs the last library is the loader itself, which serves as well. The list is
     * locked within dl_iterate_phdr(). */
    void *link = NULL;
    dl_iterate_phdr(find_loaders_link, &link);
    if (link)
        return link;
    char *path = lam_prefix_path("lib/lamina/bookmark.so", &(struct lam_error){0});
    bookmark = path ? dlopen(path, RTLD_LAZY) : NULL;
    free(path);
    struct link_map *map;
    if (!bookmark || dlinfo(bookmark, RTLD_DI_LINKMAP, &map) < 0)
        return &something_new;
    return (void *const *)&map->l_next;
}

/* Any call of the loader's clears the error that the program has yet to ask dlerror() for. */
static char *take_loaders_error(void)
{
    const char *error = dlerror();
    return error ? lam_format("%s", error) : NULL;
}

/* No function sets that error, but the one for a missing symbol quotes it. This frees `error`. */
static void restore_loaders_error(char *error)
{
    dlerror();
    if (error)
        (void)dlsym(RTLD_DEFAULT, error);
    free(error);
}

/* No thread has the old link afterwards. */
static void set_last_link(void *const *link)
{
    lam_sides_cover(&lam_engine);
    lam_last_link = link;
    lam_sides_uncover(&lam_engine);
}

void lam_libraries_review(void)
{
    lam_library_enter();
    if (!lam_self)
        return;
    bool moves = !is_moving;
    is_moving = true;
    if (moves)
        set_last_link(&something_new);
    /* A constructor may call MPI, and holds the loader's lock then. */
    lam_engine_leave(&lam_engine);
    char *error = take_loaders_error();
    void *const *link = moves ? move_bookmark() : NULL;
    lam_gpu_look();
    restore_loaders_error(error);
    lam_engine_enter(&lam_engine);
    if (moves)
        is_moving = false;
    if (lam_gpu)
        lam_gpu_begin_observing();
    if (lam_gpu || moves)
        set_last_link(lam_gpu ? &nothing_new : link);
}

static __attribute__((noinline)) bool review_and_announce(struct lam_engine *engine)
{
    lam_libraries_review();
    lam_engine_switch(engine);
    return lam_calls_are_observed() && lam_call_announce(engine);
}

bool lam_call_enter_with_buffer(struct lam_engine *engine)
{
    lam_call_take_lock(engine);
    if (LAM_UNLIKELY(!lam_libraries_are_known()))
        return review_and_announce(engine);
    return LAM_UNLIKELY(lam_calls_are_observed()) && lam_call_announce(engine);
}

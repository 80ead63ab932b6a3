/* Unwinds the stack with GCC's runtime library, which is loaded when it is first needed. */
#include "libmpi/observer/frames.h"

#include "liblam/util/prefix.h"
#include "libmpi/observer/unwinder.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

/* A return address is at the top of its frame or, on some processors, near its bottom. */
enum { MOST_SEARCHED_WORDS = 512 };

static struct lam_unwinder unwinder;

struct walk {
    struct lam_stack_frame *frames;
    int count;
    const void *const *below; /* The stack pointer of the frame before. */
};

static void load_unwinder(void)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW);
    if (library && (unwinder.address = dlsym(library, "_Unwind_GetIP")) &&
        (unwinder.stack_pointer = dlsym(library, "_Unwind_GetCFA")) &&
        (unwinder.read_register = dlsym(library, "_Unwind_GetGR")))
        unwinder.walk = dlsym(library, "_Unwind_Backtrace");
}

const struct lam_unwinder *lam_unwinder(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unwinder);
    return &unwinder;
}

static __attribute__((no_sanitize_address)) _Unwind_Reason_Code
take_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    struct lam_stack_frame frame = {.return_address = (const void *)unwinder.address(context)};
    const void *const *top = (const void *const *)unwinder.stack_pointer(context);
    /* A signal's handler may run on another stack. */
    bool adjacent = walk->below && walk->below < top;
    for (int i = 1; adjacent && !frame.slot && i <= MOST_SEARCHED_WORDS && top - i >= walk->below;
         i++)
        if (top[-i] == frame.return_address)
            frame.slot = top - i;
    walk->below = top;
    walk->frames[walk->count++] = frame;
    return walk->count < LAM_MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

int lam_frames_unwind(struct lam_stack_frame frames[LAM_MOST_FRAMES])
{
    struct walk walk = {.frames = frames};
    if (lam_unwinder()->walk)
        unwinder.walk(take_frame, &walk);
    return walk.count;
}

static char program[PATH_MAX];

static void find_program(void)
{
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
}

struct file_search {
    uintptr_t address;
    struct lam_loaded_file file;
};

static int try_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct file_search *search = argument;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->file =
                (struct lam_loaded_file){LAM_FILE_LIBRARY, object->dlpi_name, object->dlpi_addr,
                                         object->dlpi_phdr, object->dlpi_phnum};
            return 1;
        }
    }
    return 0;
}

struct lam_loaded_file lam_file_holding(const void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct file_search search = {(uintptr_t)address, {.sort = LAM_FILE_NONE, .path = ""}};
    if (!dl_iterate_phdr(try_object, &search))
        return search.file;
    if (!*search.file.path) {
        pthread_once(&once, find_program);
        search.file.sort = LAM_FILE_PROGRAM;
        search.file.path = program;
    } else if (lam_prefix_is_library(search.file.path)) {
        search.file.sort = LAM_FILE_OURS;
    }
    return search.file;
}

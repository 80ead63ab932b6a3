/* Unwinds threads with libdw. Python's own frames stand in for those of its interpreter. */
#include "tools/lamtrace/stack.h"

#include "liblam/util/array.h"
#include "liblam/util/escape.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"
#include "tools/lamtrace/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_FRAMES = 48 };

struct stack {
    Dwfl *dwfl;
    struct lam_python python;
    uint64_t python_thread;
    bool crashed; /* Until the frames of the signal's handler are past. */
    bool cut;
    int count;
    Dwarf_Addr addresses[MOST_FRAMES]; /* Each within its instruction. */
    FILE *out;
};

/* The stacks of a process, each once. */
struct folded_stacks {
    struct stack *stack;
    struct folded_stack {
        char *text;
        int threads;
    } * items;
    size_t count;
};

static void put_line(const struct stack *stack, char *text)
{
    char *safe = lam_escape(text);
    fprintf(stack->out, "  %s\n", safe);
    free(safe);
    free(text);
}

static const char *path_at(const struct stack *stack, int frame, Dwarf_Addr *start)
{
    Dwfl_Module *module = dwfl_addrmodule(stack->dwfl, stack->addresses[frame]);
    return module ? dwfl_module_info(module, NULL, start, NULL, NULL, NULL, NULL, NULL) : "?";
}

static bool is_ours(const struct stack *stack, int frame)
{
    return frame < stack->count && lam_prefix_is_library(path_at(stack, frame, NULL));
}

static bool is_system(const struct stack *stack, int frame)
{
    const char *file = basename(path_at(stack, frame, NULL));
    return lam_text_after(file, "libc.") || file[0] == '[';
}

static bool is_pythons(const struct stack *stack, int frame)
{
    return strstr(path_at(stack, frame, NULL), "/mpi4py/") ||
           dwfl_addrmodule(stack->dwfl, stack->addresses[frame]) ==
               dwfl_addrmodule(stack->dwfl, stack->python.code_type);
}

static void put_source_line(const struct stack *stack, const struct lam_source_line *line)
{
    char *function = lam_source_readable(line->function ? line->function : "?");
    put_line(stack, lam_format("%s at %s:%d", function, basename(line->path), line->number));
    free(function);
}

/* Returns false after main(). */
static bool put_frame(const struct stack *stack, int frame)
{
    Dwarf_Addr address = stack->addresses[frame], start = address;
    Dwfl_Module *module = dwfl_addrmodule(stack->dwfl, address);
    GElf_Off offset;
    const char *symbol = lam_source_symbol(module, address, &offset);
    const char *file = basename(path_at(stack, frame, &start));
    struct lam_source_line lines[LAM_MOST_INLINED];
    int count = symbol && !is_ours(stack, frame) ? lam_source_lines(module, address, lines) : 0;
    for (int i = 0; i < count; i++)
        put_source_line(stack, &lines[i]);
    if (!symbol) {
        put_line(stack, lam_format("%s+0x%" PRIx64, file, address + 1 - start));
    } else if (is_ours(stack, frame)) {
        put_line(stack, lam_text_copy(symbol + (strncmp(symbol, "PMPI_", 5) == 0)));
    } else if (count == 0) {
        char *function = lam_source_readable(symbol);
        put_line(stack, lam_format("%s+0x%" PRIx64 " in %s", function, offset + 1, file));
        free(function);
    }
    return !symbol || strcmp(symbol, "main") != 0;
}

/* Returns false if the thread is running no Python. */
static bool put_python(const struct stack *stack)
{
    const struct lam_python *python = &stack->python;
    struct lam_python_frame frame = lam_python_innermost(python, stack->python_thread);
    bool any = false;
    for (int count = 0; frame.address && count < MOST_FRAMES; count++) {
        struct lam_python_place place;
        if (lam_python_locate(python, frame, &place)) {
            put_line(stack,
                     lam_format("%s at %s:%d", place.function, basename(place.file), place.line));
            any = true;
        }
        frame = lam_python_caller(python, frame);
    }
    if (any && frame.address)
        fputs("  ...\n", stack->out);
    return any;
}

/* Of Lamina's frames only the MPI call is shown, so that ranks in one call have equal stacks. A
 * thread with no frame of the program's is Lamina's own, and is not shown at all. */
static void put_frames(const struct stack *stack)
{
    int first = 0;
    while (first < stack->count && (is_system(stack, first) || is_ours(stack, first)))
        first++;
    if (first == stack->count)
        return;
    bool goes_on = true;
    for (int frame = first > 0 && is_ours(stack, first - 1) ? first - 1 : 0;
         frame < stack->count && goes_on; frame++) {
        if (stack->python_thread && is_pythons(stack, frame) && put_python(stack))
            return;
        if (!is_ours(stack, frame) || !is_ours(stack, frame + 1))
            goes_on = put_frame(stack, frame);
    }
    /* The unwinder may have stopped short, as it does in code that was made at run time. */
    if (!put_python(stack) && goes_on && stack->cut)
        fputs("  ...\n", stack->out);
}

static int take_frame(Dwfl_Frame *frame, void *argument)
{
    struct stack *stack = argument;
    Dwarf_Addr address;
    bool exact; /* In the first frame, the kernel's frame of a signal, and the one after that. */
    if (!dwfl_frame_pc(frame, &address, &exact))
        return DWARF_CB_ABORT;
    if (stack->crashed && exact && stack->count > 0) {
        stack->crashed = false;
        stack->count = 0;
        return DWARF_CB_OK;
    }
    stack->addresses[stack->count++] = address - !exact;
    stack->cut = stack->count == MOST_FRAMES;
    return stack->cut ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static void fold(struct folded_stacks *all, char *text)
{
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(all->items[i].text, text) == 0) {
            all->items[i].threads++;
            free(text);
            return;
        }
    }
    *LAM_ARRAY_APPEND(all->items, all->count) = (struct folded_stack){text, 1};
}

static int take_thread(Dwfl_Thread *thread, void *argument)
{
    struct folded_stacks *all = argument;
    struct stack *stack = all->stack;
    char *text;
    size_t length;
    stack->count = 0;
    stack->out = open_memstream(&text, &length);
    stack->python_thread = lam_python_find_thread(&stack->python, dwfl_thread_tid(thread));
    dwfl_thread_getframes(thread, take_frame, stack);
    put_frames(stack);
    fclose(stack->out);
    if (length > 0)
        fold(all, text);
    else
        free(text);
    return DWARF_CB_OK;
}

static bool attach(struct stack *stack, pid_t pid)
{
    stack->dwfl = dwfl_begin(&lam_source_callbacks);
    stack->python.pid = pid;
    return dwfl_linux_proc_report(stack->dwfl, pid) == 0 &&
           dwfl_report_end(stack->dwfl, NULL, NULL) == 0 &&
           dwfl_linux_proc_attach(stack->dwfl, pid, false) == 0;
}

void lam_stack_print_all(pid_t pid, struct lam_python python)
{
    struct stack stack = {.python = python};
    struct folded_stacks all = {.stack = &stack};
    if (attach(&stack, pid))
        dwfl_getthreads(stack.dwfl, take_thread, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].threads > 1)
            printf("  %sin %d %sthreads:\n", i ? "and " : "", all.items[i].threads,
                   i ? "other " : "");
        else if (i > 0)
            puts("  and in another thread:");
        fputs(all.items[i].text, stdout);
        free(all.items[i].text);
    }
    puts(all.count ? "" : "  (no stack: a debugger has it, or ptrace is forbidden)\n");
    free(all.items);
    dwfl_end(stack.dwfl);
}

void lam_stack_print_crash(pid_t thread, struct lam_python python)
{
    struct stack stack = {
        .python = python, .python_thread = python.own_thread, .crashed = true, .out = stdout};
    if (attach(&stack, thread)) {
        dwfl_getthread_frames(stack.dwfl, thread, take_frame, &stack);
        put_frames(&stack);
    }
    dwfl_end(stack.dwfl);
}

/* lamtrace: finds source lines and reads stacks, with elfutils' libdw. A daemon runs it. */
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 48 };

static const char usage[] =
    "Usage: lamtrace --place FILE OFFSET | --stack PID | --crashed THREAD\n"
    "Finds source lines and stacks for mpirun and mpitask, which run it on each node.\n";

static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};

struct stack {
    Dwfl *dwfl;
    bool crashed; /* Until the frames of the signal's handler are past. */
    bool cut;
    int count, threads_shown;
    Dwarf_Addr addresses[MOST_FRAMES]; /* Each within its instruction. */
};

static void print_line(const char *indent, char *text)
{
    char *safe = lam_escape(text);
    printf("%s%s\n", indent, safe);
    free(safe);
    free(text);
}

/* NULL if the file was compiled without -g. */
static char *source_line(Dwfl_Module *module, Dwarf_Addr address)
{
    int number = 0;
    Dwfl_Line *line = dwfl_module_getsrc(module, address);
    const char *file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    return file && number > 0 ? lam_format("%s:%d", basename(file), number) : NULL;
}

static const char *function_at(Dwfl_Module *module, Dwarf_Addr address, GElf_Off *offset)
{
    GElf_Sym symbol;
    return module ? dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL) : NULL;
}

static void print_place(const char *path, Dwarf_Addr return_address)
{
    Dwfl *dwfl = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(dwfl, path, path, -1, 0, true);
    if (!module || dwfl_report_end(dwfl, NULL, NULL) != 0)
        lam_command_fail("cannot read %s: %s", path, dwfl_errmsg(-1));
    GElf_Off offset;
    char *line = source_line(module, return_address - 1);
    const char *function = function_at(module, return_address - 1, &offset);
    if (line || function)
        print_line("", line ? line : lam_format("%s+0x%" PRIx64, function, offset + 1));
    dwfl_end(dwfl);
}

static const char *file_at(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Addr *start)
{
    Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
    return module ? basename(dwfl_module_info(module, NULL, start, NULL, NULL, NULL, NULL, NULL))
                  : "?";
}

static bool is_ours(const struct stack *stack, int frame)
{
    return frame < stack->count &&
           lam_prefix_is_library(file_at(stack->dwfl, stack->addresses[frame], NULL));
}

static bool is_system(const struct stack *stack, int frame)
{
    const char *file = file_at(stack->dwfl, stack->addresses[frame], NULL);
    return lam_text_after(file, "libc.") || file[0] == '[';
}

/* Returns false after main(). */
static bool print_frame(const struct stack *stack, int frame)
{
    Dwarf_Addr address = stack->addresses[frame], start = address;
    Dwfl_Module *module = dwfl_addrmodule(stack->dwfl, address);
    GElf_Off offset;
    const char *function = function_at(module, address, &offset);
    const char *file = file_at(stack->dwfl, address, &start);
    char *line = function ? source_line(module, address) : NULL;
    if (function && is_ours(stack, frame))
        print_line("  ", lam_text_copy(function + (strncmp(function, "PMPI_", 5) == 0)));
    else if (line)
        print_line("  ", lam_format("%s at %s", function, line));
    else if (function)
        print_line("  ", lam_format("%s+0x%" PRIx64 " in %s", function, offset + 1, file));
    else
        print_line("  ", lam_format("%s+0x%" PRIx64, file, address + 1 - start));
    free(line);
    return !function || strcmp(function, "main") != 0;
}

/* Of Lamina's frames only the MPI call is shown, so that ranks in one call have equal stacks. A
 * thread with no frame of the program's is Lamina's own, and is not shown at all. */
static void print_frames(struct stack *stack)
{
    int first = 0;
    while (first < stack->count && (is_system(stack, first) || is_ours(stack, first)))
        first++;
    if (first == stack->count)
        return;
    if (stack->threads_shown++ > 0)
        puts("  and in another thread:");
    bool goes_on = true;
    for (int frame = first > 0 && is_ours(stack, first - 1) ? first - 1 : 0;
         frame < stack->count && goes_on; frame++)
        if (!is_ours(stack, frame) || !is_ours(stack, frame + 1))
            goes_on = print_frame(stack, frame);
    if (goes_on && stack->cut)
        puts("  ...");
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

static int take_thread(Dwfl_Thread *thread, void *argument)
{
    struct stack *stack = argument;
    stack->count = 0;
    dwfl_thread_getframes(thread, take_frame, stack);
    print_frames(stack);
    return DWARF_CB_OK;
}

static void print_stack(pid_t pid, bool crashed)
{
    struct stack stack = {dwfl_begin(&callbacks), .crashed = crashed};
    bool attached = dwfl_linux_proc_report(stack.dwfl, pid) == 0 &&
                    dwfl_report_end(stack.dwfl, NULL, NULL) == 0 &&
                    dwfl_linux_proc_attach(stack.dwfl, pid, false) == 0;
    if (attached && crashed) {
        dwfl_getthread_frames(stack.dwfl, pid, take_frame, &stack);
        print_frames(&stack);
    } else if (attached) {
        dwfl_getthreads(stack.dwfl, take_thread, &stack);
    }
    if (!crashed)
        puts(stack.threads_shown ? ""
                                 : "  (no stack: a debugger has it, or ptrace is forbidden)\n");
    dwfl_end(stack.dwfl);
}

static int show_place(struct lam_parser *parser)
{
    const char *path = parser->value;
    if (lam_parser_read_value(parser) < 0)
        return -1;
    print_place(path, strtoull(parser->value, NULL, 16));
    return 0;
}

static int show_thread_or_process(struct lam_parser *parser, bool crashed)
{
    long id;
    if (lam_number_parse(parser->value, crashed ? 1 : 0, INT_MAX, &id, parser->error) < 0)
        return -1;
    print_stack((pid_t)id, crashed);
    return 0;
}

static int show_stacks(struct lam_parser *parser)
{
    return show_thread_or_process(parser, false);
}

static int show_crash(struct lam_parser *parser)
{
    return show_thread_or_process(parser, true);
}

static const struct lam_flag flags[] = {
    {"--place", "FILE OFFSET",
     "print the line of the call that returns to OFFSET, as in heat+0x11a9", .action = show_place},
    {"--stack", "PID", "print the stack of each of a program's threads, and an empty line",
     .action = show_stacks},
    {"--crashed", "THREAD", "print the stack of a thread that is in its signal handler",
     .action = show_crash},
    LAM_HELP_FLAGS,
    {0},
};

int main(int argc, char **argv)
{
    /* libdw would otherwise ask these servers for each file that has no debugging information. */
    unsetenv("DEBUGINFOD_URLS");
    if (argc < 2)
        lam_command_misuse("nothing was asked for");
    lam_flags_parse(argv, usage, flags);
    return EXIT_SUCCESS;
}

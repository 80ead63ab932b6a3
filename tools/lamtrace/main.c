/* lamtrace: finds source lines and reads stacks, with elfutils' libdw. A daemon runs it. */
#include "liblam/util/array.h"
#include "liblam/util/escape.h"
#include "liblam/util/number.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/lamtrace/source.h"
#include "tools/lamtrace/stack.h"
#include "tools/lamtrace/variables.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: lamtrace [--place FILE OFFSETS | [--python WHERE] --stack PID | --crashed THREAD]...\n"
    "Finds source lines and stacks for mpirun and mpitask, which run it on each node.\n";

static struct lam_python python;

/* Reads each file once. Returns NULL for one that cannot be read. */
static Dwfl_Module *module_of(const char *path)
{
    static struct opened_file {
        const char *path;
        Dwfl_Module *module;
    } * files;
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(files[i].path, path) == 0)
            return files[i].module;
    Dwfl *dwfl = dwfl_begin(&lam_source_callbacks);
    Dwfl_Module *module = dwfl_report_elf(dwfl, path, path, -1, 0, true);
    if (!module || dwfl_report_end(dwfl, NULL, NULL) != 0) {
        dwfl_end(dwfl);
        module = NULL;
    }
    *LAM_ARRAY_APPEND(files, count) = (struct opened_file){path, module};
    return module;
}

/* The innermost line that is the user's own, else the innermost of all, else NULL. */
static char *choose_line(Dwfl_Module *module, const char *offsets)
{
    struct lam_source_line lines[LAM_MOST_INLINED], best = {0};
    for (char *end; *offsets; offsets = *end == ',' ? end + 1 : "") {
        int count = lam_source_lines(module, strtoull(offsets, &end, 16) - 1, lines);
        if (count == 0 && !best.path)
            break;
        for (int i = 0; i < count; i++)
            if (!best.path ||
                (lam_source_is_foreign(best.path) && !lam_source_is_foreign(lines[i].path)))
                best = lines[i];
        if (!lam_source_is_foreign(best.path))
            break;
    }
    return best.path ? lam_format("%s:%d", basename(best.path), best.number) : NULL;
}

/* Without source lines, the namespace tells a library's function from the user's. */
static char *choose_function(Dwfl_Module *module, const char *offsets)
{
    static const char *const libraries[] = {"boost::", "MPI::", "std::", NULL};
    char *best = NULL;
    bool is_foreign = true;
    for (char *end; *offsets && is_foreign; offsets = *end == ',' ? end + 1 : "") {
        GElf_Off offset;
        const char *symbol = lam_source_symbol(module, strtoull(offsets, &end, 16) - 1, &offset);
        if (!symbol)
            break;
        char *function = lam_source_readable(symbol);
        is_foreign = lam_text_starts_any(function, libraries);
        if (!best || !is_foreign) {
            free(best);
            best = lam_format("%s+0x%" PRIx64, function, offset + 1);
        }
        free(function);
    }
    return best;
}

static int show_place(struct lam_parser *parser)
{
    Dwfl_Module *module = module_of(parser->value);
    if (lam_parser_read_value(parser) < 0)
        return -1;
    char *text = choose_line(module, parser->value);
    if (!text)
        text = choose_function(module, parser->value);
    char *safe = lam_escape(text ? text : "");
    puts(safe);
    free(safe);
    free(text);
    return 0;
}

static int show_variables(struct lam_parser *parser, void (*print)(Dwfl_Module *, Dwarf_Addr))
{
    Dwfl_Module *module = module_of(parser->value);
    if (lam_parser_read_value(parser) < 0)
        return -1;
    if (module)
        print(module, strtoull(parser->value, NULL, 16));
    return 0;
}

static int show_frame(struct lam_parser *parser)
{
    return show_variables(parser, lam_variables_print_frame);
}

static int show_static(struct lam_parser *parser)
{
    return show_variables(parser, lam_variables_print_static);
}

static int set_python(struct lam_parser *parser)
{
    if (!lam_python_parse(parser->value, &python))
        return lam_error_set(parser->error, "%s does not describe an interpreter", parser->value);
    return 0;
}

static int show_thread_or_process(struct lam_parser *parser, bool crashed)
{
    long id;
    if (lam_number_parse(parser->value, crashed ? 1 : 0, INT_MAX, &id, parser->error) < 0)
        return -1;
    (crashed ? lam_stack_print_crash : lam_stack_print_all)((pid_t)id, python);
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
    {"--place", "FILE OFFSETS",
     "print the line of the call that returns to an offset, as in heat+0x11a9, or an empty line. "
     "Of a list of frames such as 11a9,1230 it takes the first that is not in a library's header",
     .action = show_place},
    {"--frame", "FILE OFFSET",
     "print the variables of the function with the call that returns there", .action = show_frame},
    {"--static", "FILE OFFSET", "print the static variable that lies there", .action = show_static},
    {"--python", "WHERE", "where the next process has its interpreter, as a rank tells its daemon",
     .action = set_python},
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

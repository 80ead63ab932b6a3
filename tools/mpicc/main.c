/* mpicc and its twins: run a C, C++ or Fortran compiler with the flags for this installation. */
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/mpicc/other_abi.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: mpicc [COMPILER ARGUMENTS]\n"
    "   or: mpicxx, mpic++ or mpiCC [COMPILER ARGUMENTS]\n"
    "   or: mpifort, mpif90 or mpif77 [COMPILER ARGUMENTS]\n"
    "These compile and link MPI programs in C, C++ and Fortran.\n"
    "\n"
    "LAMMPICC, LAMMPICXX and LAMMPIF77 name the compiler, with any options (default: cc, c++ and\n"
    "the gfortran that built the modules). So do OMPI_CC, MPICH_CC and their kin.\n"
    "Programs find the library by themselves, with no LD_LIBRARY_PATH.\n"
    "\n"
    "To use a library that was packaged for Open MPI or MPICH, set LAM_WRAPPER_ABI to openmpi or\n"
    "mpich. That MPI's own wrapper then does the work, and the program still runs on Lamina.\n";

#define LIBRARY "mpi_abi"
#define FORTRAN_LIBRARY "mpifort"
#define VERSION_LINE "Lamina " LAM_VERSION

enum { STATUS_NO_COMPILER = 127 };

/* The words of the command that is being put together. */
static const char **command;

/* The name that this command was run by, without the suffix that a package gives it. */
static char *own_name;
static const char *include_directory, *library_directory;
static const char *chosen_compiler; /* By -cc=COMMAND or its kin. */

static void add(const char *word)
{
    lam_texts_append(&command, word);
}

static bool is_cxx(void)
{
    return lam_text_is_one_of(own_name, "mpicxx mpic++ mpiCC");
}

static bool is_fortran(void)
{
    return lam_text_is_one_of(own_name, "mpifort mpif90 mpif77");
}

/* The first that is set of our variable, Open MPI's and MPICH's; or else ours. */
static const char *compiler_variable(void)
{
    static const char *const c[] = {"LAMMPICC", "OMPI_CC", "MPICH_CC", NULL};
    static const char *const cxx[] = {"LAMMPICXX", "OMPI_CXX", "MPICH_CXX", NULL};
    static const char *const fortran[] = {"LAMMPIF77", "OMPI_FC",  "MPICH_FC",  "OMPI_F90",
                                          "MPICH_F90", "OMPI_F77", "MPICH_F77", NULL};
    const char *const *names = is_fortran() ? fortran : is_cxx() ? cxx : c;
    for (const char *const *name = names; *name; name++)
        if (lam_getenv(*name))
            return *name;
    return names[0];
}

/* For messages. */
static const char *compiler_source(void)
{
    if (!chosen_compiler)
        return compiler_variable();
    return is_fortran() ? "-fc=" : is_cxx() ? "-cxx=" : "-cc=";
}

static const char **split(const char *text)
{
    struct lam_error error;
    char **words = lam_words_split(text ? text : "", LAM_WORDS_AT_WORD_START, &error);
    if (!words)
        lam_command_fail("%s: %s", compiler_source(), error.text);
    return (const char **)words;
}

static void add_compiler(void)
{
    const char **words = split(chosen_compiler ? chosen_compiler : getenv(compiler_variable()));
    /* A makefile that sets LAMMPICC=$(CC) under CC=mpicc would have us run ourselves for ever. */
    if (!words[0] || strcmp(basename(words[0]), own_name) == 0 ||
        strcmp(basename(words[0]), program_invocation_short_name) == 0) {
        const char **usual = split(is_fortran() ? LAM_FC : is_cxx() ? "c++" : "cc");
        lam_texts_add_copies(&command, usual);
        lam_texts_add_copies(&command, words + (words[0] != NULL));
        free(usual);
    } else {
        lam_texts_add_copies(&command, words);
    }
    free(words);
}

static void add_compile_flags(void)
{
    add(lam_format("-I%s", include_directory));
    /* With mpif.h a program passes buffers of several types to one procedure, which gfortran has
     * refused since version 10. */
    if (is_fortran())
        add("-fallow-argument-mismatch");
}

static void add_link_flags(void)
{
    add(lam_format("-L%s", library_directory));
    if (strchr(library_directory, ',')) { /* -Wl would split the path there. */
        add("-Xlinker");
        add(lam_format("-rpath=%s", library_directory));
    } else {
        add(lam_format("-Wl,-rpath,%s", library_directory));
    }
    if (is_fortran())
        add("-l" FORTRAN_LIBRARY);
    add("-l" LIBRARY);
    /* Where the libraries that ours needs are, unless they are the system's. */
    const char **link_path = split(LAM_LINK_PATH);
    lam_texts_add_copies(&command, link_path);
    free(link_path);
}

/* Whether the compiler will link. With no file, as in `mpicc -v`, a library would make it try. */
static bool will_link(const char **words, bool only_shown)
{
    bool has_file = false;
    for (; words && *words; words++) {
        if (lam_text_is_one_of(*words, "-c -E -S -M -MM -fsyntax-only"))
            return false;
        has_file = has_file || (*words)[0] != '-' || strcmp(*words, "-") == 0;
    }
    return has_file || only_shown;
}

static int print(void)
{
    char *line = lam_escape_command(command);
    puts(line);
    free(line);
    return fflush(stdout) == 0 ? 0 : 1;
}

static int show_part(const char *part)
{
    if (strcmp(part, "compile") == 0) {
        add_compile_flags();
    } else if (strcmp(part, "link") == 0) {
        add_link_flags();
    } else if (strcmp(part, "command") == 0) {
        add_compiler();
    } else if (lam_text_is_one_of(part, "incdirs libdirs")) {
        add(part[0] == 'i' ? include_directory : library_directory);
    } else if (strcmp(part, "libs") == 0) {
        if (is_fortran())
            add(FORTRAN_LIBRARY);
        add(LIBRARY);
    } else if (strcmp(part, "version") == 0) {
        return puts(VERSION_LINE) < 0;
    } else {
        lam_command_fail("there is no -showme:%s; see --help", part);
    }
    return print();
}

static _Noreturn void run(void)
{
    const char *source = compiler_source();
    /* The command may run us in turn, as "ccache mpicc" does. That one must get the usual compiler.
     */
    unsetenv(compiler_variable());
    execvp(command[0], (char *const *)command);
    lam_command_say("cannot run the compiler %s: %s. Install it, or name another in %s", command[0],
                    strerror(errno), source);
    exit(STATUS_NO_COMPILER);
}

/* Build systems take the first lines of --version for the compiler's, so ours comes last. */
static int show_version(void)
{
    pid_t compiler = fork();
    if (compiler == 0)
        run();
    int status = compiler > 0 ? lam_child_wait(compiler) : EXIT_FAILURE;
    printf("%s (Lamina) %s\n", program_invocation_short_name, LAM_VERSION);
    return status != 0;
}

/* The WHAT of -showme:WHAT, or NULL. */
static const char *part_named(const char *word)
{
    return lam_text_after(word, lam_text_after(word, "--") ? "--showme:" : "-showme:");
}

static bool names_part(const char *word)
{
    return part_named(word) != NULL;
}

static bool names_compiler(const char *word)
{
    return lam_text_matches(word, "-@(cc|cxx|fc|f77|f90)=*");
}

static int choose_compiler(struct lam_parser *parser)
{
    chosen_compiler = strchr(parser->value, '=') + 1;
    return 0;
}

static bool is_lone_help(int argc, char **argv)
{
    return argc == 2 && lam_text_is_one_of(argv[1], "-h -help --help");
}

static bool showing;
static const char **parts, **arguments;

/* The compiler gets every other word, so the rows after ARGUMENTS are only for --help. */
static const struct lam_flag flags[] = {
    {"-show -showme", .help = "print the command instead of running it", .on = &showing},
    {"-compile-info -compile_info -link-info -link_info", .on = &showing},
    {"-showme:WHAT",
     .help = "print only a part: the flags to compile or to link, or the command, incdirs, "
             "libdirs, libs or version",
     .list = &parts, .accepts = names_part},
    {"-cc=COMMAND", .help = "run this compiler; -cxx=, -fc=, -f90= and -f77= are the same",
     .action = choose_compiler, .accepts = names_compiler},
    {"ARGUMENTS", .list = &arguments, .accepts = lam_flags_accept_any},
    {"--version", .help = "print the compiler's version, and then Lamina's"},
    {0},
};

int main(int argc, char **argv)
{
    struct lam_error error;
    struct lam_parser parser = {argv + 1, usage, &error, .table = flags};
    if (is_lone_help(argc, argv))
        lam_flags_show_help(&parser);
    own_name = lam_format("%.*s", (int)strcspn(program_invocation_short_name, "."),
                          program_invocation_short_name);
    lam_other_abi_delegate(is_fortran() ? "mpifort" : is_cxx() ? "mpicxx" : "mpicc", argv);
    if (lam_parser_read(&parser, flags) < 0)
        lam_command_fail("%s", error.text);
    include_directory = lam_prefix_path("include", &error);
    library_directory = lam_prefix_path("lib", &error);
    if (!include_directory || !library_directory)
        lam_command_fail("%s", error.text);

    if (parts)
        return show_part(part_named(*parts));
    add_compiler();
    add_compile_flags(); /* First, so that another MPI's mpi.h cannot come before ours. */
    lam_texts_extend(&command, arguments);
    if (will_link(arguments, showing))
        add_link_flags();

    if (showing)
        return print();
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return show_version();
    run();
}

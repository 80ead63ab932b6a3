/* mpicc and its twins: run a C, C++ or Fortran compiler with the flags for this installation. */
#include "liblam/escape.h"
#include "liblam/memory.h"
#include "liblam/prefix.h"
#include "liblam/words.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: mpicc [COMPILER ARGUMENTS]\n"
    "   or: mpicxx, mpic++ or mpiCC [COMPILER ARGUMENTS]\n"
    "   or: mpifort, mpif90 or mpif77 [COMPILER ARGUMENTS]\n"
    "These compile and link MPI programs in C, C++ and Fortran.\n"
    "\n"
    "  -show, -showme     print the command instead of running it\n"
    "  -showme:compile    print only the flags for compiling\n"
    "  -showme:link       print only the flags for linking\n"
    "  -showme:WHAT       print the command, incdirs, libdirs, libs or version\n"
    "  --version          print the compiler's version, and then Lamina's\n"
    "\n"
    "LAMMPICC, LAMMPICXX and LAMMPIF77 name the compiler, with any options (default: cc, c++ and\n"
    "the gfortran that built the modules).\n"
    "Programs find the library by themselves, with no LD_LIBRARY_PATH.\n";

#define LIBRARY "mpi_abi"
#define FORTRAN_LIBRARY "mpifort"
#define VERSION_LINE "Lamina " LAM_VERSION

enum { STATUS_NO_COMPILER = 127 };

/* A NULL-terminated list of words, which lasts until the process ends. */
struct command {
    const char **words;
    size_t count;
};

/* The name that this command was run by, without the suffix that a package gives it. */
static char *own_name;
static const char *include_directory, *library_directory;

static _Noreturn void fail(int status, const struct lam_error *error)
{
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, lam_escape(error->text));
    exit(status);
}

static void add(struct command *command, const char *word)
{
    command->words = lam_reallocate(command->words, command->count + 2, sizeof *command->words);
    command->words[command->count++] = word;
    command->words[command->count] = NULL;
}

static bool is_one_of(const char *word, const char *const *choices)
{
    while (*choices && strcmp(word, *choices) != 0)
        choices++;
    return *choices;
}

#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

static bool is_cxx(void)
{
    return IS_ONE_OF(own_name, "mpicxx", "mpic++", "mpiCC");
}

static bool is_fortran(void)
{
    return IS_ONE_OF(own_name, "mpifort", "mpif90", "mpif77");
}

static const char *compiler_variable(void)
{
    return is_fortran() ? "LAMMPIF77" : is_cxx() ? "LAMMPICXX" : "LAMMPICC";
}

static char **split(const char *text)
{
    struct lam_error error;
    char **words = lam_words_split(text ? text : "", LAM_WORDS_AT_WORD_START, &error);
    if (!words) {
        lam_error_prefix(&error, "%s", compiler_variable());
        fail(1, &error);
    }
    return words;
}

static void add_all(struct command *command, char **words)
{
    while (*words)
        add(command, *words++);
}

static void add_compiler(struct command *command)
{
    char **words = split(getenv(compiler_variable()));
    /* A makefile that sets LAMMPICC=$(CC) under CC=mpicc would have us run ourselves for ever. */
    if (!words[0] || IS_ONE_OF(basename(words[0]), own_name, program_invocation_short_name)) {
        add_all(command, split(is_fortran() ? LAM_FC : is_cxx() ? "c++" : "cc"));
        words += words[0] != NULL;
    }
    add_all(command, words);
}

static void add_compile_flags(struct command *command)
{
    add(command, lam_format("-I%s", include_directory));
    /* With mpif.h a program passes buffers of several types to one procedure, which gfortran has
     * refused since version 10. */
    if (is_fortran())
        add(command, "-fallow-argument-mismatch");
}

static void add_link_flags(struct command *command)
{
    add(command, lam_format("-L%s", library_directory));
    if (strchr(library_directory, ',')) { /* -Wl would split the path there. */
        add(command, "-Xlinker");
        add(command, lam_format("-rpath=%s", library_directory));
    } else {
        add(command, lam_format("-Wl,-rpath,%s", library_directory));
    }
    if (is_fortran())
        add(command, "-l" FORTRAN_LIBRARY);
    add(command, "-l" LIBRARY);
}

/* Whether the compiler will link. With no file, as in `mpicc -v`, a library would make it try. */
static bool will_link(char **arguments, bool showing)
{
    bool has_file = false;
    for (; *arguments; arguments++) {
        if (IS_ONE_OF(*arguments, "-c", "-E", "-S", "-M", "-MM", "-fsyntax-only"))
            return false;
        has_file = has_file || (*arguments)[0] != '-' || IS_ONE_OF(*arguments, "-");
    }
    return has_file || showing;
}

static int print(const struct command *command)
{
    puts(lam_escape_command(command->words));
    return fflush(stdout) == 0 ? 0 : 1;
}

static int show_part(const char *part)
{
    struct command command = {0};
    if (IS_ONE_OF(part, "compile")) {
        add_compile_flags(&command);
    } else if (IS_ONE_OF(part, "link")) {
        add_link_flags(&command);
    } else if (IS_ONE_OF(part, "command")) {
        add_compiler(&command);
    } else if (IS_ONE_OF(part, "incdirs", "libdirs")) {
        add(&command, part[0] == 'i' ? include_directory : library_directory);
    } else if (IS_ONE_OF(part, "libs")) {
        if (is_fortran())
            add(&command, FORTRAN_LIBRARY);
        add(&command, LIBRARY);
    } else if (IS_ONE_OF(part, "version")) {
        return puts(VERSION_LINE) < 0;
    } else {
        struct lam_error error;
        lam_error_set(&error, "there is no -showme:%s; see --help", part);
        fail(1, &error);
    }
    return print(&command);
}

static _Noreturn void run(const struct command *command)
{
    struct lam_error error;
    execvp(command->words[0], (char *const *)command->words);
    lam_error_set(&error, "cannot run the compiler %s: %s. Install it, or name another in %s",
                  command->words[0], strerror(errno), compiler_variable());
    fail(STATUS_NO_COMPILER, &error);
}

/* Build systems take the first lines of --version for the compiler's, so ours comes last. */
static int show_version(const struct command *command)
{
    int status = 1;
    pid_t compiler = fork();
    if (compiler == 0)
        run(command);
    if (compiler > 0)
        waitpid(compiler, &status, 0);
    printf("%s (Lamina) %s\n", program_invocation_short_name, LAM_VERSION);
    return status != 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && IS_ONE_OF(argv[1], "-h", "-help", "--help"))
        return fputs(usage, stdout) < 0;
    own_name = lam_format("%.*s", (int)strcspn(program_invocation_short_name, "."),
                          program_invocation_short_name);
    struct lam_error error;
    include_directory = lam_prefix_path("include", &error);
    library_directory = lam_prefix_path("lib", &error);
    if (!include_directory || !library_directory)
        fail(1, &error);

    struct command command = {0};
    bool showing = false;
    add_compiler(&command);
    add_compile_flags(&command); /* First, so that another MPI's mpi.h cannot come before ours. */
    for (int i = 1; i < argc; i++) {
        const char *flag = argv[i] + (strncmp(argv[i], "--", 2) == 0);
        if (strncmp(flag, "-showme:", strlen("-showme:")) == 0)
            return show_part(flag + strlen("-showme:"));
        if (IS_ONE_OF(flag, "-show", "-showme", "-compile-info", "-compile_info", "-link-info",
                      "-link_info"))
            showing = true;
        else
            add(&command, argv[i]);
    }
    if (will_link(argv + 1, showing))
        add_link_flags(&command);

    if (showing)
        return print(&command);
    if (argc == 2 && IS_ONE_OF(argv[1], "--version"))
        return show_version(&command);
    run(&command);
}

/* Any words are either refused as mpirun's command line, or yield programs. Words are separated by
 * spaces. Those before the first that starts with a dash are other launchers' variables. */
#include "tests/fuzz/fuzz.h"
#include "tools/mpirun/flags.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf refusal;

/* The build sends exit() here. */
_Noreturn void __wrap_exit(int status);
_Noreturn void __real_exit(int status);
static bool is_parsing;

void __wrap_exit(int status)
{
    if (is_parsing)
        longjmp(refusal, 1);
    __real_exit(status);
}

/* A command that exits frees nothing. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return 1;
}

static void parse(struct lam_options *options, char **words)
{
    struct lam_error error;
    lam_options_parse(options, words);
    if (lam_placement_flags_complete(options, &error) == 0)
        lam_launcher_flags_complete(options, &error);
    assert(options->context_count > 0);
    for (int i = 0; i < options->context_count; i++)
        assert(options->contexts[i].program.arguments[0] &&
               options->contexts[i].program.count >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char text[512], *variables[sizeof text], *words[sizeof text];
    static struct lam_options options;
    if (size >= sizeof text || memchr(data, '/', size)) /* It must open none of the host's files. */
        return -1;
    memcpy(text, data, size);
    text[size] = '\0';
    int variable_count = 0, word_count = 0;
    for (char *rest = text, *word; (word = strsep(&rest, " "));)
        if (word_count == 0 && word[0] != '-' && strchr(word, '='))
            variables[variable_count++] = word;
        else
            words[word_count++] = word;
    variables[variable_count] = words[word_count] = NULL;

    char **own_environment = environ;
    environ = variables;
    options = (struct lam_options){0};
    is_parsing = true;
    if (!setjmp(refusal))
        parse(&options, words);
    is_parsing = false;
    lam_options_destroy(&options);
    environ = own_environment;
    return 0;
}

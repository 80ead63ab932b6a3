/* Puts call sites into words. lamtrace knows the source lines of compiled code, if it is there. */
#include "liblam/protocol/site.h"

#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LOOK_UP_MS = 5000, ANSWER_BYTES = 2048 };

struct place_text {
    char *text; /* NULL if there is no such place. */
    enum { OFFSET, FUNCTION, SOURCE_LINE } precision;
};

static bool is_compiled(const struct lam_site_place *place)
{
    return *place->path && !place->line;
}

static void ask_about(const struct lam_site_place *place, const char ***words)
{
    if (!is_compiled(place))
        return;
    char *offsets = lam_format("%" PRIx64, place->offsets[0]);
    for (int i = 1; i < LAM_SITE_FRAMES && place->offsets[i]; i++) {
        char *longer = lam_format("%s,%" PRIx64, offsets, place->offsets[i]);
        free(offsets);
        offsets = longer;
    }
    lam_texts_extend(words, (const char *[]){lam_text_copy("--place"), lam_text_copy(place->path),
                                             offsets, NULL});
}

void lam_site_ask(const struct lam_site *site, const char ***words)
{
    ask_about(&site->program, words);
    ask_about(&site->library, words);
}

static struct place_text word_place(const struct lam_site_place *place, const char **answers)
{
    if (!*place->path)
        return (struct place_text){0};
    if (place->line)
        return (struct place_text){lam_format("%s:%d", basename(place->path), place->line),
                                   SOURCE_LINE};
    const char *answer = *answers, *end = strchr(answer, '\n');
    if (end)
        *answers = end + 1;
    if (!end || end == answer)
        return (struct place_text){
            lam_format("%s+0x%" PRIx64, basename(place->path), place->offsets[0]), OFFSET};
    char *text = lam_format("%.*s", (int)(end - answer), answer);
    return (struct place_text){text, strstr(text, "+0x") ? FUNCTION : SOURCE_LINE};
}

static char *join(struct place_text program, struct place_text library)
{
    if (!library.text)
        return lam_text_copy(program.text ? program.text : "an unknown place");
    if (program.precision == OFFSET)
        return lam_text_copy(library.text);
    if (program.precision == FUNCTION || library.precision == SOURCE_LINE)
        return lam_format("%s (called from %s)", library.text, program.text);
    int name_length = (int)(strrchr(library.text, '+') - library.text);
    return lam_format("%s (in %.*s)", program.text, name_length, library.text);
}

char *lam_site_put_in_words(const struct lam_site *site, const char **answers)
{
    struct place_text program = word_place(&site->program, answers);
    struct place_text library = word_place(&site->library, answers);
    char *text =
        site->after_script ? lam_text_copy("the end of the script") : join(program, library);
    char *safe = lam_escape(text);
    free(text);
    free(program.text);
    free(library.text);
    return safe;
}

static void run_lamtrace(const char **words, char *answers, size_t room)
{
    int ends[2];
    struct lam_error ignored;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    /* The rank's other variables may load tools that are meant for the program. */
    const char *variables[] = {NULL, NULL};
    for (char **variable = environ; variable && *variable; variable++)
        if (lam_text_after(*variable, "LD_LIBRARY_PATH="))
            variables[0] = *variable;
    pid_t child = lam_child_start_ours(
        words, (struct lam_child){LAM_CHILD_NULL, ends[1], .environment = variables}, &ignored);
    close(ends[1]);
    if (child > 0) {
        /* lamtrace writes all its output at once, as it ends. */
        if (poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, LOOK_UP_MS) > 0)
            (void)!read(ends[0], answers, room - 1);
        else
            kill(child, SIGKILL);
        int status = lam_child_wait(child);
        if (status > 0)
            *answers = '\0';
    }
    close(ends[0]);
}

char *lam_site_look_up(const struct lam_site *site)
{
    char output[ANSWER_BYTES] = "";
    const char **words = NULL, *answers = output;
    lam_texts_add_copy(&words, "lamtrace");
    lam_site_ask(site, &words);
    if (words[1])
        run_lamtrace(words, output, sizeof output);
    lam_texts_destroy(words);
    return lam_site_put_in_words(site, &answers);
}

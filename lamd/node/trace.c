/* Runs lamtrace, for a command's question or for a rank that has crashed. */
#include "lamd/node/trace.h"

#include "liblam/rank/runtime.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/capture.h"
#include "lamd/node/job.h"
#include "lamd/node/rank.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TRACE_LIMIT_S = 30 };

/* The first of `words` is the command's name. `done` must free the context, as a failure does. */
static int start(const char **words, void (*done)(void *context, const char *output), void *context,
                 struct lam_error *error)
{
    struct lam_capture *capture = NULL;
    char *path = lam_prefix_path("bin/lamtrace", error);
    words[0] = path;
    if (path && access(path, X_OK) < 0)
        lam_error_set(error, "Lamina on %s was built without elfutils' libdw, which reads stacks",
                      lam_node_label(lamd.universe.self).text);
    else if (path)
        capture = lam_capture_start(
            (struct lam_capture_request){words, environ, "/", TRACE_LIMIT_S, done, context}, error);
    free(path);
    if (!capture)
        free(context);
    return capture ? 0 : -1;
}

static void answer(void *asker, const char *output)
{
    lam_answer(*(struct lam_asker *)asker, LAM_WIRE(LAM_TEXT(output)));
    free(asker);
}

void lam_trace_serve(struct lam_asker asker, struct lam_wire *question)
{
    struct lam_error error;
    const char **arguments = NULL;
    lam_wire_code_texts(question, &arguments);
    if (question->failed || !arguments[0])
        lam_answer_error(asker, "the question is malformed");
    else if (start(arguments, answer, lam_duplicate(&asker, 1, sizeof asker), &error) < 0)
        lam_answer_error(asker, "%s", error.text);
}

static void let_die(struct lam_rank *rank)
{
    /* Pairs with the rank's load in its signal handler. */
    atomic_store(&lam_rank_page_entry(rank)->may_die, true);
}

static void keep_stack(void *context, const char *output)
{
    struct lam_name *name = context;
    struct lam_rank *rank = lam_node_jobs_find_rank(name->job, name->rank);
    free(name);
    if (!rank)
        return;
    rank->stack = lam_text_copy(output);
    let_die(rank);
}

void lam_trace_crash(struct lam_rank *rank, struct lam_wire *message)
{
    /* The first crash ends a job without --ft, so ranks that crash with it wait to be killed. */
    if (rank->node_job->crashed && !rank->node_job->spec.tolerant)
        return;
    rank->node_job->crashed = true;
    char thread[24];
    snprintf(thread, sizeof thread, "%d", lam_wire_get_int(message));
    struct lam_python python;
    lam_wire_get_raw(message, &python, sizeof python);
    struct lam_python_word where = lam_python_format(&python);
    struct lam_error ignored;
    struct lam_name name = {rank->node_job->id, rank->number};
    if (start((const char *[]){"lamtrace", "--python", where.text, "--crashed", thread, NULL},
              keep_stack, lam_duplicate(&name, 1, sizeof name), &ignored) < 0)
        let_die(rank);
}

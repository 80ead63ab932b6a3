/* Asks the universe for its nodes and jobs each time that Tab is pressed. */
#include "tools/lamsh/complete.h"

#include "liblam/universe/session.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/inspect/inspect.h"
#include "tools/common/universe/connection.h"
#include "tools/lamsh/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <readline/readline.h>

static const char **choices; /* Each is owned, until readline takes it. */

static void offer_jobs(void)
{
    struct lam_inspection inspection = {0};
    lam_inspection_open(&inspection);
    struct lam_task_list tasks = lam_inspection_gather(&inspection, (struct lam_query){0});
    LAM_TASK_LIST_EACH_JOB(job, &tasks)
        lam_texts_append(&choices, lam_format("%d", lam_job_number(job.ranks->task.job)));
    lam_task_list_destroy(&tasks);
    lam_inspection_close(&inspection);
}

static void offer_nodes(void)
{
    struct lam_connection connection;
    struct lam_error ignored;
    char *session = lam_session_path(0);
    int rc = lam_connection_open_session(&connection, session, &ignored);
    free(session);
    if (rc <= 0)
        return;
    for (size_t i = 0; i < connection.map.count; i++)
        lam_texts_append(&choices, lam_format("n%d", connection.map.nodes[i].id));
    lam_connection_close(&connection);
}

static char *next_match(const char *word, int calls_before)
{
    static size_t at;
    if (calls_before == 0)
        at = 0;
    while (choices && choices[at]) {
        char *choice = (char *)choices[at++];
        if (lam_text_after(choice, word))
            return choice;
        free(choice);
    }
    free(choices);
    choices = NULL;
    return NULL;
}

char **lam_complete(const char *word, int start, int end)
{
    (void)end;
    const char *first = rl_line_buffer + strspn(rl_line_buffer, " \t");
    char *name = lam_format("%.*s", (int)strcspn(first, " \t"), first);
    bool wants_command = rl_line_buffer + start <= first || strcmp(name, "help") == 0;
    const struct lam_console_command *command = wants_command ? NULL : lam_console_find(name);
    int takes = command ? command->takes : LAM_TAKES_NOTHING;
    free(name);
    for (command = lam_console_commands; wants_command && command->name; command++)
        lam_texts_add_copy(&choices, command->name);
    if (takes & LAM_TAKES_JOB)
        offer_jobs();
    if (takes & LAM_TAKES_NODE)
        offer_nodes();
    rl_attempted_completion_over = !(takes & LAM_TAKES_FILE);
    return rl_completion_matches(word, next_match);
}

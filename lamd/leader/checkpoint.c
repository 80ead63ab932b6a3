/* Requests for checkpoints that are yet to be answered. */
#include "lamd/leader/checkpoint.h"

#include "liblam/protocol/note.h"
#include "liblam/util/text.h"

#include "lamd/leader/job.h"
#include <stdlib.h>
#include <sysexits.h>

struct checkpoint_request {
    struct lam_list link;
    int64_t ticket;
    struct lam_asker asker;
    struct lam_run *run;
    bool stop;
    char *path; /* Of the checkpoint, once there is one. */
};

static struct lam_list requests = {&requests, &requests};

void lam_checkpoints_serve(struct lam_asker asker, struct lam_wire *question)
{
    static int64_t last_ticket;
    const struct lam_leader_job *job = lam_runs_find_job(lam_wire_get_number(question));
    if (!job) {
        lam_answer(asker, NULL);
        return;
    }
    if (job->spawned || job->run->detached || !job->run->client) {
        lam_answer_error(asker, "only a job whose mpirun started it and waits for it can be saved");
        return;
    }
    struct checkpoint_request *request = lam_allocate(1, sizeof *request);
    *request = (struct checkpoint_request){.ticket = ++last_ticket,
                                           .asker = asker,
                                           .run = job->run,
                                           .stop = lam_wire_get_number(question)};
    lam_list_append(&requests, &request->link);
    lam_leader_note(job, LAM_WIRE(LAM_NUMBER(LAM_NOTE_CHECKPOINT), LAM_NUMBER(request->ticket),
                                  LAM_NUMBER(request->stop)));
}

static void answer(struct checkpoint_request *request, const char *failure)
{
    if (request->path)
        lam_answer(request->asker, LAM_WIRE(LAM_TEXT(request->path)));
    else
        lam_answer_error(request->asker, "%s", failure);
    lam_list_remove(&request->link);
    free(request->path);
    free(request);
}

static void conclude(struct checkpoint_request *request, bool taken, const char *text)
{
    request->path = taken ? lam_text_copy(text) : NULL;
    if (!taken || !request->stop) {
        answer(request, text);
        return;
    }
    /* The answer follows when the job is gone. */
    struct lam_error reason;
    lam_error_set(&reason, "lamcheckpoint has stopped the job. lamrestart resumes it from %s",
                  text);
    lam_run_stop(request->run, EX_TEMPFAIL, reason.text);
}

void lam_checkpoints_take_outcome(struct lam_client *client, struct lam_wire *message)
{
    int64_t ticket = lam_wire_get_number(message);
    bool taken = lam_wire_get_number(message);
    const char *text = lam_wire_get_text(message);
    LAM_LIST_EACH(request, &requests, struct checkpoint_request, link)
        if (request->ticket == ticket && !request->path)
            conclude(request, taken, text);
    (void)client;
}

void lam_checkpoints_lose_run(const struct lam_run *run)
{
    LAM_LIST_EACH(request, &requests, struct checkpoint_request, link)
        if (request->run == run)
            answer(request, "the job ended before the checkpoint");
}

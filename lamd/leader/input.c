/* Asks mpirun for a piece of input once no node job is busy with the last. */
#include "lamd/leader/input.h"

#include <assert.h>

void lam_leader_input_note(struct lam_leader_job *job, int part, bool wants_more)
{
    bool is_news = wants_more || job->parts[part].input == LAM_PART_INPUT_BUSY;
    job->parts[part].input = wants_more ? LAM_PART_INPUT_WANTED : LAM_PART_INPUT_NONE;
    if (!is_news)
        return;
    bool wanted = false;
    for (int i = 0; i < job->node_count; i++) {
        if (job->parts[i].input == LAM_PART_INPUT_BUSY)
            return;
        wanted = wanted || job->parts[i].input == LAM_PART_INPUT_WANTED;
    }
    if (wanted)
        lam_leader_relay(job, LAM_INPUT_WANTED, &(struct lam_wire){0});
}

void lam_leader_input_pass_on(struct lam_client *client, struct lam_wire *request)
{
    assert(!lam_list_empty(&client->run->jobs));
    struct lam_leader_job *job = LAM_CONTAINER(client->run->jobs.next, struct lam_leader_job, link);
    for (int part = 0; part < job->node_count; part++) {
        if (job->parts[part].input != LAM_PART_INPUT_WANTED)
            continue;
        job->parts[part].input = LAM_PART_INPUT_BUSY;
        lam_leader_send(job, part, LAM_TO_NODE_INPUT, LAM_WIRE(LAM_REST(request)));
    }
}

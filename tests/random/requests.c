/* Completes a step's requests by each of the calls that can, also together with the requests of
 * the steps around it, which are of other chapters and communicators. */
#include "tests/random/plan.h"

#include <sched.h>

bool polls_on(int flag)
{
    if (!flag)
        sched_yield();
    return !flag;
}

MPI_Request *new_request(struct step *s)
{
    CHECK(s, s->request_count < MAX_REQUESTS);
    s->is_done[s->request_count] = false;
    s->requests[s->request_count] = MPI_REQUEST_NULL;
    return &s->requests[s->request_count++];
}

static void complete_one(struct step *s, int i)
{
    int way = below(&s->own, 4), flag = 0;
    while (way == 0 && polls_on(flag))
        MPI_Request_get_status(s->requests[i], &flag, MPI_STATUS_IGNORE);
    while (way == 1 && polls_on(flag))
        MPI_Test(&s->requests[i], &flag, &s->statuses[i]);
    if (way != 1)
        MPI_Wait(&s->requests[i], &s->statuses[i]);
    s->is_done[i] = true;
}

/* Requests of several steps, in one array. */
struct mixture {
    int count, own_left;
    MPI_Request requests[MAX_REQUESTS];
    struct step *steps[MAX_REQUESTS];
    int places[MAX_REQUESTS];
};

static void add_requests(struct mixture *mixture, struct step *s)
{
    for (int i = 0; i < s->request_count && mixture->count < MAX_REQUESTS; i++) {
        if (s->is_done[i] || s->requests[i] == MPI_REQUEST_NULL)
            continue;
        mixture->requests[mixture->count] = s->requests[i];
        mixture->steps[mixture->count] = s;
        mixture->places[mixture->count++] = i;
    }
}

static void complete_mixed(struct step *s)
{
    struct mixture mixture = {0};
    add_requests(&mixture, s);
    mixture.own_left = mixture.count;
    for (struct step *outer = s->parent; outer && !outer->hides_requests; outer = outer->parent)
        add_requests(&mixture, outer);

    while (mixture.own_left) {
        int way = below(&s->own, 4), count = 1, indices[MAX_REQUESTS];
        MPI_Status statuses[MAX_REQUESTS];
        if (way == 0)
            MPI_Waitany(mixture.count, mixture.requests, indices, statuses);
        else if (way == 1)
            MPI_Testany(mixture.count, mixture.requests, indices, &count, statuses);
        else if (way == 2)
            MPI_Waitsome(mixture.count, mixture.requests, &count, indices, statuses);
        else
            MPI_Testsome(mixture.count, mixture.requests, &count, indices, statuses);
        CHECK(s, count >= 0);
        polls_on(count);
        for (int k = 0; k < count; k++) {
            CHECK(s, indices[k] >= 0 && indices[k] < mixture.count);
            struct step *owner = mixture.steps[indices[k]];
            int place = mixture.places[indices[k]];
            CHECK(s, !owner->is_done[place]);
            owner->requests[place] = mixture.requests[indices[k]];
            owner->statuses[place] = statuses[k];
            owner->is_done[place] = true;
            mixture.own_left -= owner == s;
        }
    }
}

void complete(struct step *s)
{
    int way = below(&s->own, 5), order[MAX_REQUESTS], flag = 0;
    for (int i = 0; i < s->request_count; i++)
        if (way < 2 && (s->is_done[i] || s->requests[i] == MPI_REQUEST_NULL))
            way = 2; /* The first two would overwrite its status. */

    if (way == 0)
        MPI_Waitall(s->request_count, s->requests, s->statuses);
    while (way == 1 && polls_on(flag))
        MPI_Testall(s->request_count, s->requests, &flag, s->statuses);
    if (way > 2)
        complete_mixed(s);
    shuffle(&s->own, order, s->request_count);
    for (int i = 0; i < s->request_count; i++) {
        if (way == 2 && !s->is_done[order[i]] && s->requests[order[i]] != MPI_REQUEST_NULL)
            complete_one(s, order[i]);
        s->is_done[order[i]] = true;
    }
}

void start_all(struct step *s)
{
    bool together = one_in(&s->own, 2);
    if (together)
        MPI_Startall(s->request_count, s->requests);
    for (int i = 0; i < s->request_count; i++) {
        if (!together)
            MPI_Start(&s->requests[i]);
        s->is_done[i] = false;
    }
}

void forget_requests(struct step *s)
{
    for (int i = 0; i < s->request_count; i++)
        if (s->requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&s->requests[i]);
    s->request_count = 0;
}

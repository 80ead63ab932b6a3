/* A rank that calls the runtime directly. Its arguments are steps, which it takes in turn:
 *
 *   meet                 listens, publishes its address, connects to the next rank, and fences
 *   say TEXT             prints "RANK/SIZE on nNODE: TEXT"
 *   wait                 rank 0 waits for a line of input, and the others for rank 0
 *   spawn HOST K PROGRAM starts K ranks of PROGRAM and one more probe, all with the step "child"
 *   child                prints what a spawned rank knows, and answers its parent
 *   publish, unpublish NAME PORT; lookup NAME; exit STATUS; hang
 *   crowded, address     prints whether the node is crowded, or where this rank listens
 *
 * A step that fails prints "failed: " and the reason, and the next one follows. */
#include "liblam/rank/dynamic.h"
#include "liblam/rank/runtime.h"
#include "liblam/util/memory.h"
#include "liblam/util/network.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct lam_identity *self;
static const char *own_path;
static struct lam_error error;
static bool fenced;

static void note_fence(void)
{
    fenced = true;
}

static int fence(void)
{
    struct pollfd events = {.fd = lam_runtime_descriptor(), .events = POLLIN};
    fenced = events.fd < 0;
    int rc = lam_runtime_fence(&error);
    while (rc == 0 && !fenced && poll(&events, 1, -1) > 0)
        lam_runtime_serve(&(struct lam_runtime_events){.fence_done = note_fence});
    return rc;
}

static int meet(char **words)
{
    (void)words;
    struct sockaddr_storage own;
    union lam_address next;
    struct lam_name peer = {self->name.job, (self->name.rank + 1) % self->size};
    if (lam_runtime_listen(&own, &error) < 0)
        lam_runtime_abort(1, error.text);
    if (lam_runtime_put("address", &own, sizeof next, &error) < 0 ||
        lam_runtime_get(peer, "address", &next, sizeof next, &error) < 0)
        return -1;
    if (connect(socket(next.any.sa_family, SOCK_STREAM, 0), &next.any, lam_address_length(&next)) <
        0)
        lam_runtime_abort(1, "cannot connect to the next rank");
    printf("%d met %s %d\n", self->name.rank, lam_address_format(&next).text,
           lam_address_port(&next));
    return fence();
}

static int say(char **words)
{
    return printf("%d/%d on n%d: %s\n", self->name.rank, self->size, self->node, words[0]);
}

static int wait_for_input(char **words)
{
    (void)words;
    for (int c = 0; self->name.rank == 0 && c != '\n' && c != EOF;)
        c = getchar();
    return fence();
}

static int spawn(char **words)
{
    const struct lam_spawn_program programs[] = {
        {(const char *[]){words[2], "child", NULL}, (int)strtol(words[1], NULL, 10),
         .host = words[0]},
        {(const char *[]){own_path, "child", NULL}, 1, "/", words[0],
         (const char *[]){"EXTRA=x", NULL}},
    };
    char port[24], answer[8];
    uint64_t job;
    snprintf(port, sizeof port, "%" PRIu64, self->name.job);
    if (self->name.rank != 0)
        return 0;
    if (lam_runtime_spawn(programs, LAM_LENGTH(programs), port, &job, &error) < 0 ||
        lam_runtime_get((struct lam_name){job, 0}, "answer", answer, sizeof answer, &error) < 0)
        return -1;
    printf("parent heard %s\n", answer);
    return lam_runtime_put("heard", "", 0, &error);
}

static int child(char **words)
{
    (void)words;
    struct lam_name parent = {strtoull(lam_runtime_parent_port(), NULL, 10), 0};
    char greeting[8];
    if (lam_runtime_get(parent, "greeting", greeting, sizeof greeting, &error) < 0 || fence() < 0)
        return -1;
    printf("child %d/%d of program %d on n%d heard %s, EXTRA=%s\n", self->name.rank, self->size,
           self->appnum, self->node, greeting, getenv("EXTRA") ? getenv("EXTRA") : "");
    if (lam_runtime_put("answer", "thanks", sizeof "thanks", &error) < 0)
        return -1;
    /* Values go with their node job, so we stay until the parent has read ours or has ended. */
    lam_runtime_get(parent, "heard", greeting, sizeof greeting, &error);
    return 0;
}

static int publish(char **words)
{
    return lam_runtime_publish(words[0], words[1], &error);
}

static int unpublish(char **words)
{
    return lam_runtime_unpublish(words[0], words[1], &error);
}

static int lookup(char **words)
{
    char port[LAM_PORT_BYTES];
    return lam_runtime_lookup(words[0], port, &error) < 0 ? -1 : puts(port);
}

static int leave(char **words)
{
    exit((int)strtol(words[0], NULL, 10));
}

static int hang(char **words)
{
    (void)words;
    return pause();
}

static int print_crowding(char **words)
{
    (void)words;
    return printf("%d\n", self->crowded);
}

static int print_address(char **words)
{
    (void)words;
    struct sockaddr_storage own;
    if (lam_runtime_listen(&own, &error) < 0)
        return -1;
    return puts(lam_address_format((union lam_address *)&own).text);
}

static const struct step {
    const char *name;
    int word_count;
    int (*take)(char **words);
} steps[] = {
    {"meet", 0, meet},
    {"say", 1, say},
    {"wait", 0, wait_for_input},
    {"spawn", 3, spawn},
    {"child", 0, child},
    {"publish", 2, publish},
    {"unpublish", 2, unpublish},
    {"lookup", 1, lookup},
    {"exit", 1, leave},
    {"hang", 0, hang},
    {"crowded", 0, print_crowding},
    {"address", 0, print_address},
};

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    own_path = argv[0];
    if (!(self = lam_runtime_join(false, &error)) || lam_runtime_expect_all(&error) < 0 ||
        lam_runtime_put("greeting", "hello", sizeof "hello", &error) < 0 ||
        lam_runtime_commit(&error) < 0)
        lam_runtime_abort(1, error.text);
    for (int next = 1; next < argc;) {
        const struct step *step = steps;
        while (strcmp(step->name, argv[next]) != 0)
            step++;
        if (step->take(&argv[next + 1]) < 0)
            printf("failed: %s\n", error.text);
        next += 1 + step->word_count;
    }
    lam_runtime_set_active(false);
    return 0;
}

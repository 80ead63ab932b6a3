/* A rank with an engine and no MPI. The ranks pass messages round a ring, and then close their
 * engines, open them again and repeat. */
#undef NDEBUG

#include "liblam/util/system.h"
#include "rpi/engine/arena.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/wait.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { GENERATIONS = 3, LONGEST_BYTES = 1 << 20, STALE_TAG = 99 };

static const struct lam_identity *self;
static struct lam_engine only_engine;
static struct lam_siblings siblings = {.engines = {&only_engine}};
static struct lam_engine only_engine = LAM_ENGINE_INITIALIZER(&siblings);
static struct lam_error error;
static bool fence_passed;

static void check(long rc)
{
    if (rc < 0)
        lam_runtime_abort(1, error.text);
}

static void note_fence(void)
{
    fence_passed = true;
}

static void fence(void)
{
    fence_passed = false;
    check(lam_runtime_fence(&error));
    while (!fence_passed) {
        poll(&(struct pollfd){.fd = lam_runtime_descriptor(), .events = POLLIN}, 1, -1);
        lam_runtime_serve(&(struct lam_runtime_events){.fence_done = note_fence});
    }
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    assert(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static bool is_done(void *transfer)
{
    return lam_transfer_done(transfer);
}

static void describe_nothing(const void *about, struct lam_record_wait *record)
{
    (void)about;
    (void)record;
}

static void await(struct lam_engine *engine, struct lam_transfer *transfer)
{
    lam_rpi_wait(engine, &(struct lam_wait){
                             .ready = is_done, .subject = transfer, .describe = describe_nothing});
    assert(transfer->outcome == LAM_SUCCEEDED);
}

/* Every generation uses the same envelopes, so only the data shows where a message has come from.
 */
static char stamp(const struct lam_engine *engine, int rank)
{
    return (char)(1 + rank * GENERATIONS + (int)engine->id.generation);
}

static void pass_messages(struct lam_engine *engine)
{
    static const uint64_t sizes[] = {0, 8, 1000, 64 << 10, LONGEST_BYTES};
    int rank = self->name.rank;
    int next = (rank + 1) % self->size, previous = (rank + self->size - 1) % self->size;
    char *out = lam_allocate(1, LONGEST_BYTES), *in = lam_allocate(1, LONGEST_BYTES);
    memset(out, stamp(engine, rank), LONGEST_BYTES);

    /* Nobody receives this one, and closing must drop it. */
    struct lam_transfer stale = {.envelope = {.rank = rank, .tag = STALE_TAG},
                                 .data = {out, 8, NULL}};
    lam_rpi_send(engine, &stale, next);
    await(engine, &stale);

    for (size_t i = 0; i < 4 * LAM_LENGTH(sizes); i++) {
        uint64_t bytes = sizes[i % LAM_LENGTH(sizes)];
        struct lam_transfer send = {.envelope = {.rank = rank}, .data = {out, bytes, NULL}};
        struct lam_transfer receive = {.envelope = {.rank = previous},
                                       .data = {in, LONGEST_BYTES, NULL}};
        memset(in, 0, bytes);
        lam_rpi_receive(engine, &receive, previous);
        lam_rpi_send(engine, &send, next);
        await(engine, &receive);
        await(engine, &send);
        assert(receive.envelope.length == bytes);
        for (uint64_t at = 0; at < bytes; at += 7)
            assert(in[at] == stamp(engine, previous));
    }
    assert(engine->matching.unexpected.entries == 1);
    free(out);
    free(in);
}

static void use_arena(struct lam_engine *engine)
{
    uint64_t offset = lam_arena_allocate(engine, 1);
    assert((offset != 0) == (engine->shared_memory != NULL));
    if (offset == 0)
        return;
    char *block = lam_arena_address(engine, offset);
    assert(*block == 0);
    *block = 1;
}

static void drive(struct lam_engine *engine)
{
    check(lam_helper_start(engine, NULL, &error));
    pass_messages(engine);
    use_arena(engine);
    lam_rpi_set_presence(engine, LAM_LEAVING);
    lam_rpi_drain(engine);
    lam_helper_stop(engine);
}

static void run_generation(int generation)
{
    lam_engine_reenter(&only_engine);
    check(lam_engine_open(&only_engine, self, 0, &error));
    if (generation == 0)
        check(lam_runtime_commit(&error));
    fence();
    drive(&only_engine);
    fence();
    lam_engine_close(&only_engine);
    lam_engine_leave(&only_engine);
    fence();
}

int main(void)
{
    self = lam_runtime_join(false, &error);
    check(self ? lam_ssi_load(&error) : -1);
    /* The first opening maps the job's memory, and may load a library, for good. */
    run_generation(0);
    int descriptors = count_descriptors();
    for (int generation = 1; generation < GENERATIONS; generation++)
        run_generation(generation);
    assert(count_descriptors() == descriptors);

    for (int row = 0; row < LAM_RECORD_TRANSPORTS; row++) {
        const struct lam_record_traffic *traffic = &self->record->traffic[row];
        if (traffic->received_messages > 0)
            printf("received %d messages by %s\n", (int)traffic->received_messages, traffic->name);
    }
    lam_runtime_set_active(false);
    return 0;
}

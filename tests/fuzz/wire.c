/* Any bytes are either refused, or read as a structure that survives being written and read. */
#include "liblam/protocol/job.h"
#include "liblam/universe/universe.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

/* Each of these reads a structure from `in`, and if that works, writes it to `out`. */

static void copy_job(struct lam_wire *in, struct lam_wire *out)
{
    struct lam_job job = {0};
    lam_job_code(in, &job);
    if (in->failed)
        return;
    assert(lam_job_program_of(&job, job.size - 1) == job.program_count - 1);
    lam_job_code(out, &job);
}

static void copy_universe(struct lam_wire *in, struct lam_wire *out)
{
    struct lam_universe universe = {0};
    lam_universe_code(in, &universe);
    if (in->failed)
        return;
    for (int slot = 0; slot < universe.count; slot++) {
        assert(lam_universe_parent(&universe, slot) < slot);
        assert(lam_universe_next_hop(&universe, slot) < universe.count);
    }
    lam_universe_code(out, &universe);
}

static void check(void (*copy)(struct lam_wire *, struct lam_wire *), const void *data, size_t size)
{
    struct lam_wire in = lam_wire_borrow(data, size), first = {0}, second = {0};
    copy(&in, &first);
    if (!in.failed) {
        struct lam_wire again = lam_wire_borrow(first.bytes, first.length);
        copy(&again, &second);
        assert(!again.failed && second.length == first.length);
        assert(memcmp(first.bytes, second.bytes, first.length) == 0);
        lam_wire_destroy(&again);
    }
    lam_wire_destroy(&second);
    lam_wire_destroy(&first);
    lam_wire_destroy(&in);
}

/* Random bytes seldom get far into a job, so they also serve as changes to a sound one: two bytes
 * of position, then a byte to put there. */
static void check_damaged_job(const uint8_t *data, size_t size)
{
    const char *words[] = {"A=1", "b", NULL};
    struct lam_program programs[] = {{.arguments = words, .count = 1},
                                     {.arguments = words, .exports = words, .count = 2}};
    struct lam_job job = {.program_count = 2,
                          .programs = programs,
                          .size = 3,
                          .nodes = (int[]){0, 1, 1},
                          .environment = words};
    struct lam_wire sound = {0};
    lam_job_code(&sound, &job);
    for (; size >= 3; data += 3, size -= 3)
        sound.bytes[(data[0] << 8 | data[1]) % sound.length] = (char)data[2];
    check(copy_job, sound.bytes, sound.length);
    lam_wire_destroy(&sound);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(copy_job, data, size);
    check(copy_universe, data, size);
    check_damaged_job(data, size % 32);
    return 0;
}

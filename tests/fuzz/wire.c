/* Any bytes are either refused, or read as a structure that survives being written and read. */
#include "liblam/boot/config.h"
#include "liblam/protocol/job.h"
#include "liblam/protocol/profile.h"
#include "liblam/protocol/snapshot.h"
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

static void copy_profile(struct lam_wire *in, struct lam_wire *out)
{
    struct lam_rank_profile profile = {0};
    lam_rank_profile_code(in, &profile);
    if (!in->failed)
        lam_rank_profile_code(out, &profile);
    lam_rank_profile_destroy(&profile);
}

static void copy_snapshot(struct lam_wire *in, struct lam_wire *out)
{
    struct lam_snapshot snapshot = {0};
    lam_snapshot_code(in, &snapshot);
    if (!in->failed)
        lam_snapshot_code(out, &snapshot);
}

static void copy_policy(struct lam_wire *in, struct lam_wire *out)
{
    struct lam_policy policy = {0};
    lam_policy_code(in, &policy, 2);
    if (!in->failed)
        lam_policy_code(out, &policy, 2);
}

static void copy_boot_config(struct lam_wire *in, struct lam_wire *out)
{
    struct lam_boot_config config = {0};
    lam_boot_config_code(in, &config);
    if (!in->failed)
        lam_boot_config_code(out, &config);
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
    damage(sound.bytes, sound.length, data, size);
    check(copy_job, sound.bytes, sound.length);
    lam_wire_destroy(&sound);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check(copy_job, data, size);
    check(copy_universe, data, size);
    check(copy_profile, data, size);
    check(copy_snapshot, data, size);
    check(copy_policy, data, size);
    check(copy_boot_config, data, size);
    check_damaged_job(data, size % 32);
    return 0;
}

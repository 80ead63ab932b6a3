/* A rank's file of a safe-point checkpoint, with its regions, log and facts, is refused or read
 * within its bounds. Its checksums are made right after the damage, so that it gets past them. */
#include "libmpi/cr/entry.h"
#include "libmpi/cr/usage.h"
#include "tests/fuzz/fuzz.h"

/* A process refills each region only once, and only this file can make it forget that. */
#include "libmpi/cr/self.c" // NOLINT(bugprone-suspicious-include)

/* These are the regions of tests/programs/stored_sample.c. */
static void prepare(void)
{
    static const struct lam_identity rank = {.size = 2};
    static char step[4], words[16];
    lam_self = &rank;
    lam_checkpoint_protect("step", step, sizeof step);
    lam_checkpoint_protect("words", words, sizeof words);
}

/* Each checksum covers all that is before it, so the sound sample shows where they are. */
static void mend_checksums(char *damaged, const char *sound, size_t length)
{
    XXH64_state_t before;
    XXH64_reset(&before, 0);
    for (size_t at = 0; at + sizeof(uint64_t) <= length; at++) {
        uint64_t sum = XXH64_digest(&before);
        XXH64_update(&before, sound + at, 1);
        if (memcmp(sound + at, &sum, sizeof sum) != 0)
            continue;
        sum = XXH64(damaged, at, 0);
        memcpy(damaged + at, &sum, sizeof sum);
    }
}

static bool is_read(const char *path)
{
    LAM_LIST_EACH(region, &regions, struct region, link)
        region->refilled = false;
    struct lam_stored *file = lam_stored_open(path);
    free(restore(file));
    for (struct lam_entry entry; lam_entry_get(file, &entry);) {
        assert(entry.rank < lam_self->size && entry.process < lam_self->size);
        assert(entry.kind == LAM_ENTRY_WILDCARD || (entry.rank >= 0 && entry.process >= 0));
        assert(entry.taken <= entry.length);
        free(entry.lineage);
        free(entry.data);
    }
    lam_usage_read(file);
    return lam_stored_close(file, NULL, &(struct lam_error){0}) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return -1;
    if (!lam_self)
        prepare();
    char path[64], sound[4096], damaged[sizeof sound];
    snprintf(path, sizeof path, "tests/stored/version-%d/checkpoint-1/rank-%d",
             1 + data[0] / 2 % LAM_STORED_VERSION, data[0] % 2);
    size_t length = read_sample(path, sound, sizeof sound);
    damage(memcpy(damaged, sound, length), length, data + 1, (size - 1) % 16);
    assert(is_read(file_holding(damaged, length)) == (memcmp(damaged, sound, length) == 0));
    mend_checksums(damaged, sound, length);
    is_read(file_holding(damaged, length));
    return 0;
}

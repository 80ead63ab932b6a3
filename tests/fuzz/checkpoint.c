/* A damaged manifest is refused, or read within its bounds. Its checksum is made right after the
 * damage, or nothing would get past that. */
#include "tests/fuzz/fuzz.h"
#include "tools/mpirun/checkpoint_store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char folder[] = "/tmp/lamina-fuzz-XXXXXX", checkpoint[64], manifest_path[80];

static void remove_folder(void)
{
    unlink(manifest_path);
    rmdir(checkpoint);
    rmdir(folder);
}

/* Its manifest is a link to the file in memory. */
static void make_folder(void)
{
    assert(mkdtemp(folder) && atexit(remove_folder) == 0);
    snprintf(checkpoint, sizeof checkpoint, "%s/checkpoint-1", folder);
    snprintf(manifest_path, sizeof manifest_path, "%s/manifest", checkpoint);
    assert(mkdir(checkpoint, 0700) == 0 && symlink(file_holding("", 0), manifest_path) == 0);
}

static void read_manifest(int version, const uint8_t *data, size_t size)
{
    char path[64], sample[4096];
    snprintf(path, sizeof path, "tests/stored/version-%d/checkpoint-1/manifest", version);
    size_t length = read_sample(path, sample, sizeof sample);
    damage(sample, length, data, size);
    file_sealing(sample, length);

    struct lam_error error;
    struct lam_manifest manifest;
    struct lam_checkpoint_store store = {.path = folder, .highest = 1, .good = 1};
    if (lam_checkpoint_store_read(&store, &manifest, &error) == 0) {
        assert(manifest.size == 0); /* The folder has no rank's file. */
        lam_manifest_destroy(&manifest);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!checkpoint[0])
        make_folder();
    read_manifest(1 + size % LAM_STORED_VERSION, data, size % 32);
    return 0;
}

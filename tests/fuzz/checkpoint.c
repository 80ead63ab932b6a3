/* A damaged manifest is refused, or read within its bounds. Its checksum is made right after the
 * damage, or nothing would get past that. Any damage to the description of an image is refused. */
#include "liblam/image/description.h"
#include "liblam/util/checksum.h"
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

static const char *seal(char *bytes, size_t length)
{
    uint64_t checksum = XXH64(bytes, length - sizeof checksum, 0);
    memcpy(bytes + length - sizeof checksum, &checksum, sizeof checksum);
    return file_holding(bytes, length);
}

static void read_manifest(int version, const uint8_t *data, size_t size)
{
    char path[64], sample[4096];
    snprintf(path, sizeof path, "tests/stored/version-%d/checkpoint-1/manifest", version);
    size_t length = read_sample(path, sample, sizeof sample);
    damage(sample, length, data, size);
    seal(sample, length);

    struct lam_error error;
    struct lam_manifest manifest;
    struct lam_checkpoint_store store = {.path = folder, .highest = 1, .good = 1};
    if (lam_checkpoint_store_read(&store, &manifest, &error) == 0) {
        assert(manifest.size == 0); /* The folder has no rank's file. */
        lam_manifest_destroy(&manifest);
    }
}

static bool opens_as_image(const char *path)
{
    struct lam_error error;
    struct lam_description image;
    int rc = lam_description_open(&image, path, &error);
    lam_description_close(&image);
    return rc == 0;
}

static void read_image(const uint8_t *data, size_t size)
{
    struct {
        struct lam_image_header header;
        struct lam_image_process process;
        struct lam_image_file files[2];
        char texts[16];
        uint64_t checksum;
    } sample = {.header = {.version = LAM_IMAGE_VERSION, .file_count = 2, .text_bytes = 16},
                .texts = "files"};
    memcpy(sample.header.magic, LAM_IMAGE_MAGIC, sizeof sample.header.magic);
    assert(opens_as_image(seal((char *)&sample, sizeof sample)));
    char damaged[sizeof sample];
    damage(memcpy(damaged, &sample, sizeof sample), sizeof sample, data, size);
    if (memcmp(damaged, (char *)&sample, sizeof sample) != 0)
        assert(!opens_as_image(file_holding(damaged, sizeof damaged)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!checkpoint[0])
        make_folder();
    read_manifest(1 + size % LAM_STORED_VERSION, data, size % 32);
    read_image(data, size % 32);
    return 0;
}

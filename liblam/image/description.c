/* Reads the description of an image, and looks after the copies that descriptions name. */
#include "liblam/image/description.h"

#include "liblam/image/references.h"
#include "liblam/image/sums.h"
#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ITEMS = 1 << 20, MOST_TEXT_BYTES = 64 << 20 };

static int read_header(struct lam_description *image, struct lam_image_header *header,
                       struct lam_error *error)
{
    ssize_t count = pread(image->descriptor, header, sizeof *header, 0);
    if (count < 0)
        return lam_error_errno(error, "cannot read %s", image->path);
    if (count < (ssize_t)sizeof *header)
        return lam_error_set(error, "%s is truncated: it has %zd bytes", image->path, count);
    if (memcmp(header->magic, LAM_IMAGE_MAGIC, sizeof header->magic) != 0)
        return lam_error_set(error, "%s is damaged: it does not start as an image does",
                             image->path);
    if (header->version != LAM_IMAGE_VERSION)
        return lam_error_set(error, "%s has format version %ju, but this release reads version %d",
                             image->path, (uintmax_t)header->version, LAM_IMAGE_VERSION);
    if (header->region_count > MOST_ITEMS || header->file_count > MOST_ITEMS ||
        header->descriptor_count > MOST_ITEMS || header->detail_count > MOST_ITEMS ||
        header->text_bytes > MOST_TEXT_BYTES || header->text_bytes % 8 != 0)
        return lam_error_set(error, "%s is damaged in its header", image->path);
    return 0;
}

int lam_description_open(struct lam_description *image, const char *path, struct lam_error *error)
{
    *image = (struct lam_description){.path = path};
    image->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (image->descriptor < 0)
        return lam_error_errno(error, "cannot read %s", path);
    struct lam_image_header header;
    if (read_header(image, &header, error) < 0)
        return -1;

    uint64_t checksum;
    image->bytes =
        sizeof header + sizeof *image->process + header.region_count * sizeof *image->regions +
        header.file_count * sizeof *image->files +
        header.descriptor_count * sizeof *image->descriptors +
        header.detail_count * sizeof *image->details + header.text_bytes + sizeof checksum;
    image->header = lam_allocate(image->bytes, 1);
    image->process = (const void *)(image->header + 1);
    image->regions = (const void *)(image->process + 1);
    image->files = (const void *)(image->regions + header.region_count);
    image->descriptors = (const void *)(image->files + header.file_count);
    image->details = (const void *)(image->descriptors + header.descriptor_count);
    image->texts = (const void *)(image->details + header.detail_count);
    ssize_t count = pread(image->descriptor, image->header, image->bytes, 0);
    if (count < 0)
        return lam_error_errno(error, "cannot read %s", path);
    memcpy(&checksum, image->texts + header.text_bytes, sizeof checksum);
    if ((uint64_t)count < image->bytes ||
        checksum != XXH64(image->header, image->bytes - sizeof checksum, 0))
        return lam_error_set(error, "%s is damaged or truncated: its first checksum is wrong",
                             path);
    if (lam_references_check(image, error) < 0)
        return -1;

    char *absolute = lam_path_absolute(path);
    image->copies = lam_path_join(dirname(absolute), image->texts + image->process->copies);
    free(absolute);
    return 0;
}

void lam_description_close(struct lam_description *image)
{
    if (image->descriptor >= 0)
        close(image->descriptor);
    free(image->header);
    free(image->copies);
}

char *lam_description_copy(const struct lam_description *image, const struct lam_image_file *file)
{
    return lam_format("%s/" LAM_IMAGE_COPY_NAME, image->copies, (uintmax_t)file->checksum,
                      (uintmax_t)file->bytes);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* An output that has no copy of its own may use one that another process has made. */
static int add_needed_names(const char *path, void **names)
{
    struct lam_description image;
    struct lam_error ignored;
    int rc = lam_description_open(&image, path, &ignored);
    for (uint64_t i = 0; rc == 0 && i < image.header->file_count; i++) {
        char *name = lam_format(LAM_IMAGE_COPY_NAME, (uintmax_t)image.files[i].checksum,
                                (uintmax_t)image.files[i].bytes);
        if (*lam_tree_insert(name, names, compare_names) != name)
            free(name);
    }
    lam_description_close(&image);
    return rc;
}

static bool is_name_of_copy(const char *name)
{
    return strspn(name, "0123456789abcdef") == 16 &&
           lam_text_matches(name + 16, "-+([0-9])?(.partial|" LAM_SUM_SUFFIX ")");
}

void lam_image_prune_copies(const char *directory, const char *const *images)
{
    void *needed = NULL;
    while (*images && add_needed_names(*images, &needed) == 0)
        images++;
    DIR *listing = *images ? NULL : opendir(directory);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_name_of_copy(entry->d_name) && !tfind(entry->d_name, &needed, compare_names))
            unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
    tdestroy(needed, free);
}

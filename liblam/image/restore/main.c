/* The restorer: becomes the process that an image holds. liblam/image/image.h has its usage. */
#include "liblam/image/restore/restore.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int read_arguments(struct lam_restore *restore, char **words)
{
    restore->allows_any_clock = words[0] && strcmp(words[0], "--any-clock") == 0;
    words += restore->allows_any_clock;
    if (!words[0] || words[1] || words[0][0] == '-')
        return lam_error_set(&restore->error, "usage: restore [--any-clock] IMAGE");
    restore->path = words[0];
    return 0;
}

static void become(struct lam_restore *restore)
{
#ifdef __x86_64__
    int (*const steps[])(struct lam_restore *) = {
        lam_reopen_make_room,   lam_host_check,     lam_rewind_local_files,
        lam_found_open,         lam_chunks_read,    lam_host_keep_clock,
        lam_reopen_descriptors, lam_rewind_outputs, lam_become_image,
    };
    if (lam_description_open(&restore->image, restore->path, &restore->error) < 0)
        return;
    for (size_t i = 0; steps[i](restore) == 0; i++)
        continue;
#else
    lam_image_check(NULL, &restore->error);
#endif
}

int main(int count, char **words)
{
    static struct lam_restore restore = {.error_descriptor = STDERR_FILENO};
    signal(SIGXFSZ, SIG_IGN);
    if (count > 0 && read_arguments(&restore, words + 1) == 0) {
        become(&restore);
        lam_error_prefix(&restore.error, "cannot restore the process");
    }
    dprintf(restore.error_descriptor, "%s\n", restore.error.text);
    _exit(LAM_IMAGE_REFUSED);
}

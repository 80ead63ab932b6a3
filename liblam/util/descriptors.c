/* Lists this process's descriptors, and explains the loss of one. */
#include "liblam/util/descriptors.h"

#include "liblam/util/array.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int *lam_descriptors_inheritable(size_t *count)
{
    int *descriptors = NULL;
    *count = 0;
    /* The kernel lists them in rising order. */
    DIR *open_ones = opendir("/proc/self/fd");
    for (struct dirent *entry; open_ones && (entry = readdir(open_ones));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC))
            *LAM_ARRAY_APPEND(descriptors, *count) = descriptor;
    }
    if (open_ones)
        closedir(open_ones);
    return descriptors;
}

void lam_descriptors_close_inheritable(void)
{
    size_t count;
    int *descriptors = lam_descriptors_inheritable(&count);
    for (size_t i = 0; i < count; i++)
        close(descriptors[i]);
    free(descriptors);
}

void lam_descriptors_explain(struct lam_error *error)
{
    if (errno == EBADF || errno == ENOTSOCK)
        lam_error_append(error, ". The program must leave the library's descriptors open");
}

void lam_descriptors_give(struct lam_given_descriptor list[LAM_MOST_GIVEN], size_t *count,
                          int descriptor, int number)
{
    struct stat status;
    if (*count < LAM_MOST_GIVEN && fstat(descriptor, &status) == 0 &&
        (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
         isatty(descriptor)))
        list[(*count)++] = (struct lam_given_descriptor){number, S_ISREG(status.st_mode),
                                                         status.st_dev, status.st_ino};
}

/* Looks for the names of the calls in a program's file. */
#include "liblam/protocol/safe_points.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool lam_program_has_safe_points(const char *path)
{
    static const char in_c[] = "MPIX_Checkpoint", in_fortran[] = "mpix_checkpoint";
    int file = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    struct stat status;
    size_t bytes = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *text = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (text == MAP_FAILED)
        return false;
    bool found = memmem(text, bytes, in_c, strlen(in_c)) ||
                 memmem(text, bytes, in_fortran, strlen(in_fortran));
    munmap(text, bytes);
    return found;
}

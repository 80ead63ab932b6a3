/* Opens a file, or else the standard stream that it is. */
#include "tools/common/command/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int lam_output_file_own_stream(const char *path)
{
    struct stat file, stream;
    if (stat(path, &file) < 0)
        return -1;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev &&
            stream.st_ino == file.st_ino && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return descriptor;
    return -1;
}

int lam_output_file_open(const char *path, bool keep)
{
    int stream = lam_output_file_own_stream(path);
    if (stream >= 0)
        return fcntl(stream, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (keep ? 0 : O_TRUNC), 0666);
}

FILE *lam_output_file_create(const char *path)
{
    int file = lam_output_file_open(path, false);
    return file < 0 ? NULL : fdopen(file, "w");
}

/* Reads standard input, and remembers how much one run of the job has taken. */
#include "tools/mpirun/input.h"

#include "liblam/image/plain.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 << 10, MOST_CHECKED_BYTES = 64 << 20 };

static off_t taken_bytes;
static uint64_t start;          /* Where in the input this run began. */
static uint64_t unwanted_bytes; /* Of a pipe: so much is still to come before that place. */
static bool is_resumed;
static struct lam_input_print exhausted; /* The file that /dev/null stands in for. */

static void say_lost(uint64_t bytes)
{
    lam_command_say(
        "the restarted job lacks %ju bytes of its standard input, since only a file can "
        "be read again",
        (uintmax_t)bytes);
}

/* The path of the standard input if that is a file that can be opened again, or NULL. */
static char *find_file(struct stat *status)
{
    bool is_file = fstat(STDIN_FILENO, status) == 0 && S_ISREG(status->st_mode);
    return is_file && status->st_nlink > 0 ? realpath("/proc/self/fd/0", NULL) : NULL;
}

struct lam_input_print lam_input_identify(void)
{
    struct stat status;
    struct lam_input_print print = {0};
    if (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
        lam_plain_pass(STDIN_FILENO, 0, LAM_MIN((uint64_t)status.st_size, MOST_CHECKED_BYTES), -1,
                       &print.checksum) == 0)
        print.bytes = (uint64_t)status.st_size;
    return print;
}

bool lam_input_differs(struct lam_input_print a, struct lam_input_print b)
{
    return a.checksum && b.checksum && (a.bytes != b.bytes || a.checksum != b.checksum);
}

struct lam_input_place lam_input_locate(uint64_t read_bytes)
{
    struct stat status;
    struct lam_input_place place = {find_file(&status), start + read_bytes,
                                    exhausted.checksum ? exhausted : lam_input_identify()};
    if (place.path && place.offset >= (uint64_t)status.st_size) {
        free(place.path);
        return (struct lam_input_place){lam_text_copy("/dev/null"), 0, place.print};
    }
    if (!place.path)
        place.path = lam_text_copy("");
    return place;
}

int lam_input_resume(const struct lam_input_place *place, struct lam_error *error)
{
    if (*place->path) {
        int file = open(place->path, O_RDONLY);
        if (file < 0 || dup2(file, STDIN_FILENO) < 0)
            return lam_error_errno(error, "cannot open the job's standard input, %s", place->path);
        close(file);
    }
    if (lam_input_differs(lam_input_identify(), place->print))
        return lam_error_set(error, "the job's standard input%s%s has changed since the checkpoint",
                             *place->path ? " " : "", place->path);
    exhausted = strcmp(place->path, "/dev/null") == 0 ? place->print : (struct lam_input_print){0};
    uint64_t reached = start - unwanted_bytes + (uint64_t)taken_bytes;
    start = place->offset;
    taken_bytes = 0;
    unwanted_bytes = 0;
    is_resumed = true;
    if (isatty(STDIN_FILENO) || lseek(STDIN_FILENO, (off_t)start, SEEK_SET) >= 0)
        return 0;
    if (reached > start)
        say_lost(reached - start);
    unwanted_bytes = start - LAM_MIN(reached, start);
    start = LAM_MAX(reached, start);
    return 0;
}

void lam_input_rewind(void)
{
    if (is_resumed) {
        is_resumed = false;
        return;
    }
    if (taken_bytes > 0 && lseek(STDIN_FILENO, -taken_bytes, SEEK_CUR) < 0)
        say_lost((uint64_t)taken_bytes);
    taken_bytes = 0;
    off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    start = (uint64_t)LAM_MAX(offset, 0);
}

bool lam_input_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

bool lam_input_forward(struct lam_channel *channel)
{
    static char bytes[PIECE_BYTES];
    ssize_t length = read(STDIN_FILENO, bytes,
                          unwanted_bytes ? LAM_MIN(unwanted_bytes, sizeof bytes) : sizeof bytes);
    if (length < 0 && (errno == EINTR || errno == EAGAIN))
        return false;
    if (length > 0 && unwanted_bytes > 0) {
        unwanted_bytes -= (uint64_t)length;
        return false;
    }
    /* nohup gives a command an input that is open only for writing. */
    if (length < 0 && errno != EBADF)
        lam_command_say("the job's standard input ends here, as it cannot be read: %s",
                        strerror(errno));
    length = LAM_MAX(length, 0);
    /* If the daemon is gone, the next read from it finds that out. */
    struct lam_error ignored;
    lam_channel_send(channel, LAM_INPUT, LAM_WIRE(LAM_BYTES(bytes, length)), &ignored);
    taken_bytes += length;
    return true;
}

/* Reads standard input, and remembers how much one run of the job has taken. */
#include "tools/mpirun/input.h"

#include "liblam/util/memory.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 << 10 };

static off_t taken_bytes;

void lam_input_rewind(void)
{
    if (taken_bytes > 0 && lseek(STDIN_FILENO, -taken_bytes, SEEK_CUR) < 0)
        lam_command_say("the restarted job lacks %jd bytes of its standard input, since only a "
                        "file can be read again",
                        (intmax_t)taken_bytes);
    taken_bytes = 0;
}

bool lam_input_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

bool lam_input_forward(struct lam_channel *channel)
{
    static char bytes[PIECE_BYTES];
    ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);
    if (length < 0 && (errno == EINTR || errno == EAGAIN))
        return false;
    length = LAM_MAX(length, 0); /* Any other failure counts as the end of the input. */
    /* If the daemon is gone, the next read from it finds that out. */
    struct lam_error ignored;
    lam_channel_send(channel, LAM_INPUT, LAM_WIRE(LAM_BYTES(bytes, length)), &ignored);
    taken_bytes += length;
    return true;
}

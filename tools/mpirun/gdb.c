/* Keeps the terminal's settings while gdb has the keys. */
#include "tools/mpirun/gdb.h"

#include "tools/common/command/command.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { USUAL_ROWS = 24, USUAL_COLUMNS = 80 };

static bool running, has_terminal;
static struct termios settings;

void lam_gdb_begin(struct lam_job *job)
{
    if (!job->gdb)
        return;
    lam_command_say("rank %d is under gdb. `run` starts it, Ctrl-C breaks in, and `quit` ends it",
                    job->input_rank);
    running = true;
    has_terminal = isatty(STDOUT_FILENO) && tcgetattr(STDIN_FILENO, &settings) == 0;
    if (!has_terminal)
        return;
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    job->console_rows = size.ws_row ? size.ws_row : USUAL_ROWS;
    job->console_columns = size.ws_col ? size.ws_col : USUAL_COLUMNS;
    /* The other ranks' lines still need their carriage returns. */
    struct termios raw = settings;
    cfmakeraw(&raw);
    raw.c_oflag = settings.c_oflag;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    atexit(lam_gdb_end);
}

bool lam_gdb_is_running(void)
{
    return running;
}

void lam_gdb_end(void)
{
    if (has_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &settings);
    running = has_terminal = false;
}

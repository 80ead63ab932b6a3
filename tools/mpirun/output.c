/* Writes the ranks' output, with labels if asked, and remembers which lines are unfinished. */
#include "tools/mpirun/output.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* For each descriptor, whether a line is unfinished, and who wrote last. */
static struct {
    bool open;
    bool abandoned; /* We wait for its reader no more. */
    int64_t job;
    int rank;
} lines[STDERR_FILENO + 1];

static int write_out(int descriptor, const char *bytes, size_t length, bool (*interrupted)(void))
{
    while (length > 0 && !lines[descriptor].abandoned) {
        ssize_t written = write(descriptor, bytes, length);
        bool moved = written > 0;
        if (written < 0 && errno == EAGAIN)
            moved = poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1) > 0;
        else if (written < 0 && errno != EINTR)
            return -1;
        if (written > 0) {
            bytes += written;
            length -= written;
        }
        lines[descriptor].abandoned = length > 0 && interrupted() && !moved;
    }
    return 0;
}

static struct lam_wire add_labels(int rank, bool continues, const char *bytes, size_t length)
{
    char label[16];
    int label_length = snprintf(label, sizeof label, "[%d] ", rank);
    struct lam_wire text = {0};
    for (const char *end = bytes + length, *next; bytes < end; bytes = next, continues = false) {
        const char *newline = memchr(bytes, '\n', end - bytes);
        next = newline ? newline + 1 : end;
        lam_wire_put_raw(&text, label, continues ? 0 : label_length);
        lam_wire_put_raw(&text, bytes, next - bytes);
    }
    return text;
}

int lam_output_write(struct lam_wire *message, bool label, bool (*interrupted)(void))
{
    int64_t job = lam_wire_get_number(message);
    int rank = lam_wire_get_int(message);
    int descriptor = lam_wire_get_int(message) == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO;
    size_t length;
    const char *bytes = lam_wire_get_bytes(message, &length);
    if (length == 0)
        return 0;
    bool open = lines[descriptor].open;
    bool continues = open && lines[descriptor].job == job && lines[descriptor].rank == rank;
    lines[descriptor].open = bytes[length - 1] != '\n';
    lines[descriptor].job = job;
    lines[descriptor].rank = rank;
    if (!label)
        return write_out(descriptor, bytes, length, interrupted);
    if (open && !continues && write_out(descriptor, "\n", 1, interrupted) < 0)
        return -1;
    struct lam_wire text = add_labels(rank, continues, bytes, length);
    int rc = write_out(descriptor, text.bytes, text.length, interrupted);
    lam_wire_destroy(&text);
    return rc;
}

void lam_output_end_line(void)
{
    bool on_terminal = lines[STDOUT_FILENO].open && isatty(STDOUT_FILENO);
    if (lines[STDERR_FILENO].open || on_terminal)
        fputc('\n', stderr);
    lines[STDERR_FILENO].open = false;
    lines[STDOUT_FILENO].open &= !on_terminal;
}

/* PMI-1, which MPICH's mpiexec and Slurm's pmi2 plugin both answer on the socket PMI_FD. A request
 * and its reply are each a line of NAME=VALUE words:
 *
 *     cmd=get kvsname=JOB key=KEY        cmd=get_result rc=0 value=VALUE
 */
#include "liblam/protocol/job.h"
#include "liblam/rank/pmi.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sched.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Slurm takes requests of 1,024 characters, so a value goes in pieces, of which the last is short.
 * Each is a letter, since no value may be empty, and then hexadecimal digits. */
enum { PIECE_BYTES = 256, LINE_BYTES = 4096 };

static int server = -1;
static int fences = -1; /* Counts those that have ended, whoever read the news. */
static const struct lam_pmi_job *own;
static char line[LINE_BYTES]; /* The latest from the server, after a space. */

static int lost(struct lam_error *error)
{
    return lam_error_set(error, "the launcher has closed its connection");
}

/* Reads no byte past the line, so that poll() stays true. */
static int read_line(struct lam_error *error)
{
    char *end = stpcpy(line, " ");
    while (end[-1] != '\n') {
        ssize_t length = TEMP_FAILURE_RETRY(recv(server, end, line + LINE_BYTES - end, MSG_PEEK));
        if (length <= 0)
            return lost(error);
        const char *newline = memchr(end, '\n', length);
        if ((length = recv(server, end, newline ? newline + 1 - end : length, 0)) <= 0)
            return lost(error);
        end += length;
    }
    end[-1] = '\0';
    return 0;
}

/* The value that follows " NAME=" in the line, until the next call; "" if there is none. */
static const char *field(const char *label)
{
    static char value[LINE_BYTES];
    const char *start = strstr(line, label);
    start = start ? start + strlen(label) : "";
    snprintf(value, sizeof value, "%.*s", (int)strcspn(start, " "), start);
    return value;
}

static bool note_fence(void)
{
    return strcmp(field(" cmd="), "barrier_out") == 0 && eventfd_write(fences, 1) == 0;
}

static int send_line(const char *text, struct lam_error *error)
{
    /* Slurm takes whatever it can read for one request, and a fence leaves one unanswered. */
    for (int unread; ioctl(server, SIOCOUTQ, &unread) == 0 && unread > 0;)
        sched_yield();
    ssize_t length = (ssize_t)strlen(text);
    return TEMP_FAILURE_RETRY(send(server, text, length, MSG_NOSIGNAL)) == length ? 0 : lost(error);
}

static LAM_PRINTF(2, 3) int request(struct lam_error *error, const char *format, ...)
{
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int rc = send_line(text, error);
    while (rc == 0 && (rc = read_line(error)) == 0 && note_fence())
        continue;
    if (rc == 0 && strtol(field(" rc="), NULL, 10) != 0)
        return lam_error_set(error, "the launcher answered %.*s with%.200s",
                             (int)strcspn(text, " \n"), text, line);
    return rc;
}

static int read_variable(const char *name, long least, long most, int *value,
                         struct lam_error *error)
{
    const char *text = getenv(name);
    long number;
    if (lam_number_parse(text ? text : "", least, most, &number, error) < 0)
        return lam_error_prefix(error, "%s", name);
    *value = (int)number;
    return 0;
}

static int watch_server(struct lam_pmi_job *job, struct lam_error *error)
{
    int type;
    if (getsockopt(server, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0)
        return lam_error_set(error,
                             "PMI_FD=%d is not an open socket. A script that starts the program "
                             "must pass that descriptor on",
                             server);
    fcntl(server, F_SETFD, FD_CLOEXEC);
    fcntl(server, F_SETFL, fcntl(server, F_GETFL) & ~O_NONBLOCK);
    struct epoll_event readable = {.events = EPOLLIN};
    if ((fences = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
        (job->descriptor = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(job->descriptor, EPOLL_CTL_ADD, fences, &readable) < 0 ||
        epoll_ctl(job->descriptor, EPOLL_CTL_ADD, server, &readable) < 0)
        return lam_error_errno(error, "cannot watch the launcher");
    return 0;
}

/* A launcher leaves out a layout that is too long for it. Ranks then count as a node each. */
static int read_layout(struct lam_pmi_job *job, struct lam_error *error)
{
    job->nodes = lam_allocate(job->size, sizeof *job->nodes);
    if (request(error, "cmd=get kvsname=%s key=PMI_process_mapping\n", job->name) == 0 &&
        *field(" value="))
        return lam_pmi_parse_mapping(field(" value="), job->size, job->nodes, error);
    for (int rank = 0; rank < job->size; rank++)
        job->nodes[rank] = rank;
    return 0;
}

static int open_job(struct lam_pmi_job *job, struct lam_error *error)
{
    own = job;
    if (read_variable("PMI_FD", 0, INT_MAX, &server, error) < 0 ||
        read_variable("PMI_SIZE", 1, LAM_JOB_RANKS, &job->size, error) < 0 ||
        read_variable("PMI_RANK", 0, job->size - 1, &job->rank, error) < 0 ||
        watch_server(job, error) < 0 ||
        request(error, "cmd=init pmi_version=1 pmi_subversion=1\n") < 0 ||
        request(error, "cmd=get_appnum\n") < 0)
        return -1;
    job->appnum = (int)strtol(field(" appnum="), NULL, 10);
    if (request(error, "cmd=get_my_kvsname\n") < 0)
        return -1;
    snprintf(job->name, sizeof job->name, "%.255s", field(" kvsname="));
    return read_layout(job, error);
}

static int put(const char *key, const void *value, size_t bytes, struct lam_error *error)
{
    for (size_t done = 0; done <= bytes; done += PIECE_BYTES) {
        char digits[2 * PIECE_BYTES + 1];
        sodium_bin2hex(digits, sizeof digits, (const unsigned char *)value + done,
                       LAM_MIN(bytes - done, PIECE_BYTES));
        if (request(error, "cmd=put kvsname=%s key=lam-%d-%zu-%s value=x%s\n", own->name, own->rank,
                    done, key, digits) < 0)
            return -1;
    }
    return 0;
}

static long get(int rank, const char *key, void *value, size_t room, struct lam_error *error)
{
    size_t done = 0;
    for (size_t length = PIECE_BYTES; length == PIECE_BYTES; done += length) {
        unsigned char piece[PIECE_BYTES];
        if (request(error, "cmd=get kvsname=%s key=lam-%d-%zu-%s\n", own->name, rank, done, key) <
            0)
            return -1;
        const char *digits = field(" value=x");
        if (sodium_hex2bin(piece, sizeof piece, digits, strlen(digits), NULL, &length, NULL) < 0)
            return lam_error_set(error, "the launcher's answer is malformed:%.200s", line);
        if (done < room)
            memcpy((char *)value + done, piece, LAM_MIN(length, room - done));
    }
    return (long)done;
}

static int fence(struct lam_error *error)
{
    return send_line("cmd=barrier_in\n", error);
}

static int passed(struct lam_error *error)
{
    while (poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, 0) > 0) {
        if (read_line(error) < 0)
            return -1;
        if (note_fence())
            break;
    }
    return eventfd_read(fences, &(eventfd_t){0}) == 0;
}

static void abort_job(int status, const char *reason)
{
    (void)reason;
    char text[64];
    struct lam_error ignored;
    snprintf(text, sizeof text, "cmd=abort exitcode=%d\n", status);
    send_line(text, &ignored);
}

static void close_job(void)
{
    struct lam_error ignored;
    request(&ignored, "cmd=finalize\n");
}

const struct lam_pmi lam_pmi_1 = {
    .name = "PMI",
    .variable = "PMI_FD",
    .open = open_job,
    .put = put,
    .get = get,
    .fence = fence,
    .passed = passed,
    .abort = abort_job,
    .close = close_job,
};

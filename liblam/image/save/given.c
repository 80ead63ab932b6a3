/* Tells the descriptors that lead to whoever started the process from those that it has opened. */
#include "liblam/image/save/given.h"

#include "liblam/image/save/thread.h"

#include <assert.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Those above the standard streams that the image leaves out. */
static struct left_out {
    int number;
    bool is_output;
} left_out[LAM_MOST_GIVEN];
static size_t left_out_count;

/* Numbers, as in "3, 5". */
enum { LIST_BYTES = LAM_MOST_GIVEN * sizeof ", 2147483647" };
static char parted[LIST_BYTES];

static void add_number(char list[static LIST_BYTES], int number)
{
    sprintf(list + strlen(list), *list ? ", %d" : "%d", number);
}

void lam_given_begin(void)
{
    left_out_count = 0;
    *parted = '\0';
}

const char *lam_given_parted(void)
{
    return parted;
}

static bool may_write(int number)
{
    int flags = fcntl(number, F_GETFL);
    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

static bool takes_output(int number)
{
    struct stat status;
    return may_write(number) && fstat(number, &status) == 0 && !S_ISSOCK(status.st_mode);
}

static bool is_being_read(int number)
{
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next) {
        long call = (long)thread->registers.orig_rax;
        if ((int)thread->registers.rdi == number &&
            (call == SYS_read || call == SYS_readv || call == SYS_recvfrom || call == SYS_recvmsg))
            return true;
    }
    return false;
}

/* With both ends of a pipe, as of make's jobserver, what is in it is not meant as input. */
static bool has_writing_end(const struct lam_image_request *request, const struct stat *status)
{
    for (size_t i = 0; i < request->given_count; i++)
        if (lam_descriptor_is(&request->given[i], status) && may_write(request->given[i].number))
            return true;
    return false;
}

static int leave_out(struct lam_survey *survey, int number, const struct stat *status)
{
    bool is_pipe = S_ISFIFO(status->st_mode), is_output = takes_output(number);
    struct pollfd end = {.fd = number};
    /* All that is left of this input is in the pipe, which can be saved. */
    if (is_pipe && poll(&end, 1, 0) > 0 && (end.revents & POLLHUP))
        return 0;
    int unread = 0;
    if (!is_output && !(is_pipe && has_writing_end(survey->request, status)))
        ioctl(number, FIONREAD, &unread);
    if (unread > 0 || is_being_read(number))
        return lam_error_set(survey->error,
                             "descriptor %d has input from another process. If the program does "
                             "not read that, add %d<&- to the command",
                             number, number);
    assert(left_out_count < LAM_MOST_GIVEN);
    left_out[left_out_count++] = (struct left_out){number, is_output};
    return 1;
}

int lam_given_classify(struct lam_survey *survey, struct lam_image_open *entry,
                       const struct stat *status)
{
    const struct lam_image_request *request = survey->request;
    int number = (int)entry->number;
    /* Two streams may be one pipe or terminal, so a descriptor's own number comes first. */
    const struct lam_given_descriptor *found = NULL;
    for (const struct lam_given_descriptor *given = request->given;
         given < request->given + request->given_count; given++)
        if (lam_descriptor_is(given, status) &&
            (given->number == number || (!found && given->number <= STDERR_FILENO)))
            found = given;
    if (!found)
        return 0;
    if (found->is_jobs_file) {
        /* Processes that inherit it share an offset. Apart, they would write over each other. */
        bool is_at_end = lseek(number, 0, SEEK_CUR) == status->st_size;
        if ((entry->flags & O_ACCMODE) == O_WRONLY && is_at_end)
            entry->flags |= O_APPEND;
        if (number == found->number && number > STDERR_FILENO && !(entry->flags & O_APPEND) &&
            (!is_at_end || may_write(number)))
            add_number(parted, number);
        return 0;
    }
    if (found->number > STDERR_FILENO)
        return leave_out(survey, number, status);
    entry->kind = LAM_DESCRIPTOR_STREAM;
    entry->source = (uint64_t)found->number;
    return 1;
}

static int find_output(const struct lam_image_handover *handover, int number)
{
    for (uint64_t i = 0; i < handover->descriptor_count; i++) {
        const struct lam_image_descriptor *passed = &handover->descriptors[i];
        if (passed->inherited_as == number && takes_output(passed->now))
            return passed->now;
    }
    return -1;
}

const char *lam_given_replace(const struct lam_image_handover *handover)
{
    static char lost[LIST_BYTES];
    *lost = '\0';
    /* It keeps the number taken. It can be neither read nor written, even by way of /dev/fd. */
    int useless = open("/", O_PATH | O_CLOEXEC);
    for (const struct left_out *old = left_out; old < left_out + left_out_count; old++) {
        int new = old->is_output ? find_output(handover, old->number) : -1;
        if (new < 0)
            add_number(lost, old->number);
        dup3(new < 0 ? useless : new, old->number, fcntl(old->number, F_GETFD) ? O_CLOEXEC : 0);
    }
    close(useless);
    return lost;
}

/* A scene of descriptors, and commands that work on files. */
#include "tests/images/subject.h"

#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static bool reads(int descriptor, const char *expected)
{
    char text[64] = "";
    return read(descriptor, text, strlen(expected)) >= 0 && strcmp(text, expected) == 0;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int i = 0; i < 1000; i++)
        count += fcntl(i, F_GETFD) >= 0;
    return count;
}

void scene_descriptors(void)
{
    EXPECT(mkdir("inside", 0700) == 0 && chdir("inside") == 0);
    int scratch = open("scratch", O_RDWR | O_CREAT | O_CLOEXEC, 0600),
        apart = open("scratch", O_RDONLY);
    int twin = dup2(scratch, 200), folder = open("..", O_RDONLY | O_DIRECTORY);
    EXPECT(write(scratch, "abcdef", 6) == 6 && pwrite(scratch, "far", 3, 1 << 30) == 3 &&
           lseek(scratch, 2, SEEK_SET) == 2 && unlink("scratch") == 0);
    int full[2], widowed[2], counter = eventfd(5, EFD_NONBLOCK), epoll = epoll_create1(0);
    EXPECT(pipe2(full, O_NONBLOCK) == 0 && write(full[1], "inside", 6) == 6);
    EXPECT(pipe(widowed) == 0 && write(widowed[1], "last", 4) == 4 && close(widowed[1]) == 0);
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &(struct epoll_event){EPOLLIN, {.u64 = 99}}) ==
           0);
    sigset_t first;
    sigemptyset(&first);
    sigaddset(&first, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &first, NULL);
    int signals = signalfd(-1, &first, 0), random = open("/dev/urandom", O_RDONLY);
    int status = open("/proc/self/stat", O_RDONLY), output = dup(STDOUT_FILENO);
    int count = count_descriptors();

    stand_by();
    EXPECT(count_descriptors() == count && access("../inside", F_OK) == 0);
    EXPECT(reads(scratch, "cd") && reads(twin, "ef") && reads(apart, "ab"));
    EXPECT(fcntl(scratch, F_GETFD) == FD_CLOEXEC && fcntl(twin, F_GETFD) == 0);
    EXPECT(lseek(apart, -3, SEEK_END) == 1 << 30 && reads(apart, "far"));
    EXPECT(faccessat(folder, "inside", F_OK, 0) == 0);
    char text[128];
    EXPECT(reads(full[0], "inside") && read(full[0], text, 1) == -1 && errno == EAGAIN);
    EXPECT(write(full[1], "more", 4) == 4 && reads(full[0], "more"));
    EXPECT(reads(widowed[0], "last") && read(widowed[0], text, 1) == 0);
    struct epoll_event event;
    eventfd_t value;
    EXPECT(epoll_wait(epoll, &event, 1, 0) == 1 && event.data.u64 == 99);
    EXPECT(eventfd_read(counter, &value) == 0 && value == 5 && eventfd_read(counter, &value) == -1);
    EXPECT(raise(SIGUSR1) == 0 &&
           read(signals, text, sizeof text) == sizeof(struct signalfd_siginfo));
    EXPECT(read(random, text, 8) == 8 && read(status, text, 20) == 20 && atoi(text) == getpid());
    EXPECT(write(output, "through a duplicate\n", 20) == 20);
}

static int make_obstacle(const char *kind)
{
    if (strcmp(kind, "socket") == 0)
        return socket(AF_UNIX, SOCK_STREAM, 0);
    if (strcmp(kind, "inotify") == 0)
        return inotify_init();
    if (strcmp(kind, "segment") == 0) {
        int segment = shmget(IPC_PRIVATE, 4096, 0600);
        shmat(segment, NULL, 0);
        return shmctl(segment, IPC_RMID, NULL);
    }
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child;
}

/* To three files, as C, Python and Fortran do. */
/* They work on the file that was opened last, and answer with a line. */
bool obey_file_command(char *line)
{
    static int file;
    static char *mapped;
    char text[64] = "done";
    const char *rest;
    if ((rest = lam_text_after(line, "append-to ")))
        EXPECT((file = open(rest, O_WRONLY | O_CREAT | O_APPEND, 0600)) >= 0);
    else if ((rest = lam_text_after(line, "update ")))
        EXPECT((file = open(rest, O_RDWR | O_CREAT, 0600)) >= 0);
    else if ((rest = lam_text_after(line, "open ")))
        EXPECT((file = open(rest, O_RDONLY | O_NONBLOCK | O_NOCTTY)) >= 0);
    else if ((rest = lam_text_after(line, "write ")))
        EXPECT(write(file, rest, strlen(rest)) == (ssize_t)strlen(rest));
    else if ((rest = lam_text_after(line, "read ")))
        text[read(file, text, (size_t)atoi(rest))] = '\0';
    else if ((rest = lam_text_after(line, "map ")))
        EXPECT((mapped = mmap(NULL, 8192, PROT_READ | PROT_WRITE,
                              *rest == 's' ? MAP_SHARED : MAP_PRIVATE, file, 0)) != MAP_FAILED &&
               close(file) == 0);
    else if (strcmp(line, "peek") == 0)
        snprintf(text, sizeof text, "%s", mapped);
    else if ((rest = lam_text_after(line, "poke ")))
        memcpy(mapped, rest, strlen(rest));
    else if (strcmp(line, "lock") == 0)
        EXPECT(lockf(file, F_TLOCK, 0) == 0 && flock(file, LOCK_EX | LOCK_NB) == 0);
    else if (strcmp(line, "close") == 0)
        EXPECT(close(file) == 0);
    else if ((rest = lam_text_after(line, "make ")))
        EXPECT((file = make_obstacle(rest)) >= 0);
    else
        return false;
    dprintf(STDOUT_FILENO, "%s\n", text);
    return true;
}

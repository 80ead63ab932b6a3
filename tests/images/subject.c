/* A process that saves itself when it is told to. */
#include "tests/images/subject.h"

#include "liblam/image/save/tracer.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct lam_image_request request = {.copies = "copies"};
const struct lam_image_handover *handover;
atomic_bool is_finishing;

static sem_t finish;
static uint64_t reports, last_written, last_total;

void fail(const char *file, int line, const char *condition)
{
    dprintf(STDOUT_FILENO, "%s:%d: expected %s (%m)\n", file, line, condition);
    _exit(1);
}

pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

void join(pthread_t thread)
{
    EXPECT(pthread_join(thread, NULL) == 0);
}

double now_s(void)
{
    struct timespec now;
    EXPECT(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void note_streams(void)
{
    static struct lam_given_descriptor streams[LAM_MOST_GIVEN];
    request.given = streams;
    request.given_count = 0;
    for (int i = 0; i < 3; i++)
        lam_descriptors_give(streams, &request.given_count, i, i);
}

static void note_progress(uint64_t written, uint64_t total, void *context)
{
    EXPECT(context == &reports && written >= last_written && written <= total);
    reports++;
    last_written = written;
    last_total = total;
}

static void save(const char *path)
{
    struct lam_error error;
    struct lam_image_result result;
    request.path = path;
    request.progress = note_progress;
    request.context = &reports;
    reports = last_written = 0;
    int rc = lam_image_stop(&error);
    if (rc == 0) {
        rc = lam_image_check(&request, &error);
        if (rc == 0)
            rc = lam_image_save(&request, &result, &error);
        if (rc == LAM_IMAGE_RESTORED && getenv("LOSES_TRACER"))
            EXPECT(kill(lam_tracer_pid(), SIGKILL) == 0);
        lam_image_continue();
    }
    if (rc == LAM_IMAGE_SAVED) {
        EXPECT(reports > result.seal.bytes >> 23 && last_total == result.seal.bytes &&
               last_written == last_total);
        dprintf(STDOUT_FILENO, "saved %ju:%ju\n", result.seal.bytes, result.seal.checksum);
    } else if (rc == LAM_IMAGE_RESTORED) {
        handover = result.handover;
        note_streams();
        dprintf(STDOUT_FILENO, "restored\n");
    } else {
        dprintf(STDOUT_FILENO, "refused: %s\n", error.text);
    }
}

static void check(void)
{
    struct lam_error error;
    if (lam_image_check(&request, &error) == 0)
        dprintf(STDOUT_FILENO, "fit\n");
    else
        dprintf(STDOUT_FILENO, "refused: %s\n", error.text);
}

static void prune(const char *image)
{
    lam_image_prune_copies(request.copies, (const char *[]){image, NULL});
    dprintf(STDOUT_FILENO, "done\n");
}

static void *obey(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    dprintf(STDOUT_FILENO, "ready\n");
    for (char line[4096];;) {
        size_t length = 0;
        for (;; length++) {
            EXPECT(read(STDIN_FILENO, &line[length], 1) == 1);
            if (line[length] == '\n')
                break;
        }
        line[length] = '\0';
        if (strcmp(line, "finish") == 0)
            break;
        if (lam_text_after(line, "save "))
            save(line + strlen("save "));
        else if (strcmp(line, "check") == 0)
            check();
        else if (lam_text_after(line, "prune "))
            prune(line + strlen("prune "));
        else
            EXPECT(obey_file_command(line));
    }
    is_finishing = true;
    sem_post(&finish);
    return unused;
}

void stand_by(void)
{
    pthread_t thread = start(obey, NULL);
    EXPECT(sem_wait(&finish) == 0);
    join(thread);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"plain", stand_by},        {"threads", scene_threads},
        {"locks", scene_locks},     {"doubts", scene_doubts},
        {"signals", scene_signals}, {"waits", scene_waits},
        {"writes", scene_writes},   {"timers", scene_timers},
        {"memory", scene_memory},   {"descriptors", scene_descriptors},
        {"left", scene_left},       {"churn", scene_churn},
        {"clock", scene_clock},     {"sleeps", scene_sleeps},
    };
    EXPECT(count == 2);
    lam_image_init();
    note_streams();
    sem_init(&finish, 0, 0);
    for (size_t i = 0; i < LAM_LENGTH(scenes); i++)
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            printf("finished\n");
            return 0;
        }
    return 2;
}

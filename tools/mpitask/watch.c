/* mpitask --watch. Each frame shows the difference between two lists of tasks. */
#include "liblam/util/memory.h"
#include "tools/mpitask/mpitask.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    FIRST_INTERVAL_MS = 250,
    SPARE_MS = 4000, /* Ranks go on timing their calls for this long after a frame is due. */
};

/* The other screen, with no cursor and no wrapping of lines; and the way back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

static bool on_screen, takes_keys;
static struct termios usual_mode;
static volatile sig_atomic_t ended;

static void note_end(int signal)
{
    ended = signal;
}

static void leave_screen(void)
{
    if (takes_keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual_mode);
    fputs(LEAVE_SCREEN, stdout);
}

static void enter_screen(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < LAM_LENGTH(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = note_end}, NULL);
    signal(SIGTSTP, SIG_IGN);
    takes_keys = tcgetattr(STDIN_FILENO, &usual_mode) == 0;
    if (takes_keys) {
        struct termios mode = usual_mode;
        mode.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    fputs(ENTER_SCREEN, stdout);
    atexit(leave_screen);
}

/* Returns false if the user quits. Any other key shows the next frame at once. */
static bool pause_for(int ms)
{
    char key = 0;
    struct pollfd keys = {.fd = takes_keys ? STDIN_FILENO : -1, .events = POLLIN};
    if (!ended && poll(&keys, 1, ms) > 0 && read(STDIN_FILENO, &key, 1) <= 0)
        return false;
    return !ended && key != 'q';
}

struct totals {
    double mpi_s, sent_messages, sent_bytes, received_messages, received_bytes;
};

static struct totals totals_of(const struct lam_task *task)
{
    const struct lam_record *record = &task->record;
    int64_t open_ns = record->entered_ns ? task->now_ns - record->entered_ns : 0;
    struct totals totals = {.mpi_s = (double)(record->timed_ns + open_ns) / 1e9};
    for (size_t i = 0; i < LAM_LENGTH(record->traffic); i++) {
        totals.sent_messages += (double)record->traffic[i].sent_messages;
        totals.sent_bytes += (double)record->traffic[i].sent_bytes;
        totals.received_messages += (double)record->traffic[i].received_messages;
        totals.received_bytes += (double)record->traffic[i].received_bytes;
    }
    return totals;
}

static struct lam_cell activity_of(const struct lam_task *task)
{
    const struct lam_record_wait *wait = &task->record.wait;
    if (!lam_task_is_waiting(task))
        return lam_cell_format("<%s>", lam_task_state(task));
    double waited_s = lam_task_waited_s(task);
    return lam_cell_format("%s%s%s%s", lam_cell_name(wait->call).text,
                           wait->peer == LAM_RECORD_NONE ? "" : " ",
                           lam_cell_number(wait->peer_world_rank).text,
                           waited_s >= 1 ? lam_cell_format(" (%.0f s)", waited_s).text : "");
}

static void print_rank(const struct lam_task_report *rank, const struct lam_task_report *before)
{
    const struct lam_task *task = &rank->task;
    printf("%5d %5d %5s ", lam_job_number(task->job), task->rank,
           lam_cell_format("n%d", task->node).text);
    if (before && before->answered && rank->answered) {
        struct totals a = totals_of(&before->task), b = totals_of(task);
        double s = (double)(task->now_ns - before->task.now_ns) / 1e9;
        printf("%5.0f %6s %6s %6s %6s  ", 100 * LAM_MAX(0, LAM_MIN(1, (b.mpi_s - a.mpi_s) / s)),
               lam_cell_amount((b.sent_messages - a.sent_messages) / s).text,
               lam_cell_amount((b.sent_bytes - a.sent_bytes) / s).text,
               lam_cell_amount((b.received_messages - a.received_messages) / s).text,
               lam_cell_amount((b.received_bytes - a.received_bytes) / s).text);
    } else {
        printf("%5s %6s %6s %6s %6s  ", "-", "-", "-", "-", "-");
    }
    lam_table_print_row((const int[]){12, 1, 0},
                        (const char *[]){task->program, activity_of(task).text});
}

static void print_frame(const struct lam_task_list *tasks, const struct lam_task_list *before)
{
    enum { OTHER_LINES = 5 };
    size_t shown = tasks->count;
    struct winsize window;
    if (on_screen && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > OTHER_LINES)
        shown = LAM_MIN(shown, (size_t)window.ws_row - OTHER_LINES);
    printf("%s%zu ranks, %d waiting", on_screen ? CLEAR_SCREEN : "", tasks->count,
           lam_tasks_waiting(tasks));
    if (lam_tasks_quiet_s(tasks) > 0)
        printf("; no message has moved for %.0f s", lam_tasks_quiet_s(tasks));
    printf("%s\n", takes_keys ? ". Press q to quit" : "");
    printf("%23s %13s %13s\n", "", "SENT/s", "RECEIVED/s");
    printf("%5s %5s %5s %5s %6s %6s %6s %6s  %-11s %s\n", "JOB", "RANK", "NODE", "MPI%", "MSGS",
           "BYTES", "MSGS", "BYTES", "PROGRAM", "CALL");
    for (size_t i = 0; i < shown; i++)
        print_rank(&tasks->ranks[i], lam_task_list_find(before, &tasks->ranks[i]));
    if (shown < tasks->count)
        printf("and %zu more, which --rank or --job would bring up", tasks->count - shown);
    putchar('\n');
    fflush(stdout);
}

/* Connects anew each time, since temporary universes come and go. */
static struct lam_task_list gather(struct lam_inspection *inspection, int interval_ms)
{
    lam_inspection_open(inspection);
    struct lam_task_list tasks =
        lam_inspection_gather(inspection, (struct lam_query){.parts = LAM_QUERY_TIMING,
                                                             .timing_ms = interval_ms + SPARE_MS});
    lam_inspection_close(inspection);
    return tasks;
}

void lam_watch_tasks(struct lam_inspection *inspection, int interval_s, int count)
{
    on_screen = count == 0 && isatty(STDOUT_FILENO);
    if (on_screen)
        enter_screen();
    int interval_ms = 1000 * interval_s;
    struct lam_task_list before = gather(inspection, interval_ms);
    for (int frame = 0;
         (count == 0 || frame < count) && pause_for(frame ? interval_ms : FIRST_INTERVAL_MS);
         frame++) {
        struct lam_task_list tasks = gather(inspection, interval_ms);
        print_frame(&tasks, &before);
        lam_task_list_destroy(&before);
        before = tasks;
    }
    lam_task_list_destroy(&before);
}

/* The event loop of a running job. mpirun blocks while its reader is slow, which is what slows the
 * ranks, so signals have handlers that interrupt a write. */
#include "tools/mpirun/watch.h"

#include "liblam/boot/module.h"
#include "liblam/image/image.h"
#include "liblam/protocol/note.h"
#include "liblam/util/memory.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "tools/common/command/command.h"
#include "tools/mpirun/deadlock_monitor.h"
#include "tools/mpirun/findings.h"
#include "tools/mpirun/gdb.h"
#include "tools/mpirun/inheritance.h"
#include "tools/mpirun/input.h"
#include "tools/mpirun/last_look.h"
#include "tools/mpirun/mpir.h"
#include "tools/mpirun/output.h"
#include "tools/mpirun/profile/profile.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXPLAIN_WAIT_MS = 2000,
    KILLING_MS = 1000, /* For the daemons to act when the grace is over. */
    LOOK_AGAIN_MS = 500,
    TIMED_OUT = 124,
    DEADLOCKED = 125,
    GOING_ON = -1,
};

static const int caught_signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
                                     SIGUSR2, SIGTSTP, SIGCONT, SIGALRM};

static struct {
    struct lam_channel *channel;
    const struct lam_job *job;
    const struct lam_watch_options *options;
    int signals[2]; /* A pipe, with a byte for each signal that has come. */
    int ending_signal;
    int64_t ending_ms;   /* When a signal or the time limit last asked for the end; or 0. */
    int64_t deadline_ms; /* Of the time limit, or of the grace after `ending_signal`; or 0. */
    bool wait_explained;
    bool input_wanted;
    bool killing;      /* The grace after `ending_signal` is over. */
    int write_failure; /* An errno. */
    struct lam_error write_error;
    uint64_t job_id;  /* 0 until the job has started. */
    bool has_started; /* In any run so far. */
    bool failed, stopped, rejected;
} watch;

static void tell(enum lam_message_type type, struct lam_wire *message)
{
    /* If the daemon is gone, the next read finds that out. */
    struct lam_error ignored;
    lam_channel_send(watch.channel, type, message, &ignored);
}

static void stop_job(int status, const char *reason, bool with_grace)
{
    tell(LAM_STOP, LAM_WIRE(LAM_NUMBER(status), LAM_TEXT(reason), LAM_NUMBER(with_grace)));
}

static void signal_job(int signal, bool ending)
{
    tell(LAM_SIGNAL, LAM_WIRE(LAM_NUMBER(signal), LAM_NUMBER(ending)));
}

/* A write to a slow reader that starts just after this handler would block with the signal unseen.
 * So an alarm interrupts it, each second until take_signals() has read the byte. */
static void note_signal(int signal)
{
    int saved = errno;
    (void)!write(watch.signals[1], &(char){(char)signal}, 1);
    alarm(1);
    errno = saved;
}

static void catch_signals(int checkpoint_signal)
{
    if (pipe2(watch.signals, O_NONBLOCK | O_CLOEXEC) < 0)
        lam_command_fail("cannot make a pipe: %s", strerror(errno));
    for (size_t i = 0; i < LAM_LENGTH(caught_signals); i++) {
        /* Under nohup a hangup stays ignored. */
        struct sigaction old;
        sigaction(caught_signals[i], NULL, &old);
        if (old.sa_handler != SIG_IGN || caught_signals[i] != SIGHUP)
            sigaction(caught_signals[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
    if (checkpoint_signal)
        sigaction(checkpoint_signal, &(struct sigaction){.sa_handler = note_signal}, NULL);
    /* The time limit needs the alarm, whatever our caller has blocked. */
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
}

static void kill_job(void)
{
    stop_job(128 + watch.ending_signal, "", false);
    watch.killing = true;
}

/* A stopped daemon, or a rank that the kernel cannot kill, must not hold the user's terminal. */
static _Noreturn void exit_without_waiting(void)
{
    lam_command_say("the job is being killed, but some of its ranks may still be there");
    exit(128 + watch.ending_signal);
}

static void check_deadline(void)
{
    if (!watch.deadline_ms || lam_clock_ms() < watch.deadline_ms)
        return;
    watch.deadline_ms = 0;
    struct lam_error reason;
    lam_error_set(&reason, "the job was ended at its time limit of %d s", watch.options->timeout_s);
    if (watch.ending_signal) {
        kill_job();
    } else {
        if (watch.job_id)
            lam_last_look_print(watch.job_id);
        lam_profile_gather_early(watch.job_id);
        watch.ending_ms = lam_clock_ms();
        stop_job(TIMED_OUT, reason.text, true);
    }
}

static void take_ending_signal(int signal)
{
    bool first = !watch.ending_ms;
    if (first)
        lam_profile_gather_early(watch.job_id);
    int64_t now_ms = lam_clock_ms();
    if (!watch.ending_signal) {
        watch.ending_signal = signal;
        watch.deadline_ms = now_ms + 1000 * (int64_t)watch.job->grace_s + KILLING_MS;
    }
    if (!first && now_ms - watch.ending_ms < LAM_SIGNAL_ECHO_MS)
        return;
    watch.ending_ms = now_ms;
    if (first)
        signal_job(signal, true);
    else if (watch.killing)
        exit_without_waiting();
    else
        kill_job();
}

/* Whoever has pressed Ctrl-C should not take the grace for a hang, nor wait for the profile. */
static void explain_wait(void)
{
    if (!watch.ending_ms || watch.killing || watch.wait_explained ||
        lam_clock_ms() - watch.ending_ms < EXPLAIN_WAIT_MS)
        return;
    watch.wait_explained = true;
    lam_output_end_line();
    lam_profile_end_early();
    lam_command_say("the ranks have %d s in all to end. Ctrl-C or another signal kills them now",
                    watch.job->grace_s);
}

static void check_checkpoints(void)
{
    struct lam_error reason;
    int status = lam_checkpoints_take_ending(&reason);
    if (status != 0)
        stop_job(status, reason.text, false);
}

static void take_signal(int signal)
{
    if (signal == SIGALRM) {
        check_checkpoints();
        check_deadline();
    } else if (signal == watch.options->checkpoints.signal) {
        lam_checkpoints_take_signal();
    } else if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGCONT ||
               (signal == SIGINT && lam_gdb_is_running() && !watch.ending_ms)) {
        signal_job(signal, false);
    } else if (signal == SIGTSTP) {
        signal_job(SIGSTOP, false);
        raise(SIGSTOP);
    } else {
        take_ending_signal(signal);
    }
}

/* Once the ranks are being killed, an alarm breaks any later write that blocks. */
static void set_alarm(void)
{
    int64_t left_ms = LAM_MAX(watch.deadline_ms - lam_clock_ms(), 1);
    if (watch.killing)
        alarm(1);
    else
        alarm(watch.deadline_ms ? (left_ms + 999) / 1000 : 0);
}

/* Returns whether the user wants us gone, rather than waiting for whoever reads the output. */
static bool take_signals(void)
{
    /* The pipe is read after each setting, so no handler's alarm is cancelled unanswered. */
    set_alarm();
    for (char signal; read(watch.signals[0], &signal, 1) == 1;) {
        take_signal(signal);
        set_alarm();
    }
    return watch.killing;
}

static void write_output(struct lam_wire *message)
{
    struct lam_error error;
    if (lam_output_write(message, take_signals, &error) == 0 || watch.write_failure)
        return;
    watch.write_failure = errno;
    watch.write_error = error;
    /* The signal that ends the job may have ended our reader too, and the ranks may be saving. */
    take_signals();
    stop_job(EXIT_FAILURE, "", watch.ending_ms != 0);
}

static int report_end(int status, const char *reason)
{
    if (!watch.write_failure && lam_output_close_files(&watch.write_error) < 0)
        watch.write_failure = EIO;
    /* The job may have ended well before it heard of this. */
    if (watch.write_failure && !*reason) {
        /* It needs no message if the reader has closed its pipe early, as head does. */
        if (watch.write_failure == EPIPE)
            return 128 + SIGPIPE;
        lam_command_say("%s", watch.write_error.text);
        return EXIT_FAILURE;
    }
    if (status != 0 && (*reason || watch.ending_signal))
        lam_output_end_line();
    if (status != 0 && watch.ending_signal)
        lam_command_say("the job was ended by %s", lam_signal_describe(watch.ending_signal).text);
    else if (*reason)
        lam_command_say("%s", reason);
    return status;
}

static void monitor(uint64_t job, const struct lam_job *description)
{
    lam_deadlock_monitor_add(watch.options->session, job, description,
                             watch.options->on_deadlock != LAM_DEADLOCK_OFF,
                             watch.options->standstill_s);
}

static void remark(const char *text)
{
    lam_output_end_line();
    lam_command_say("%s", text);
}

static void take_deadlock(void)
{
    struct lam_hang_report report = lam_deadlock_monitor_take_report();
    /* A rank that outlives an ending signal may well wait for one that did not. */
    if (!report.text || watch.ending_ms) {
        free(report.text);
        return;
    }
    remark(report.text);
    free(report.text);
    if (!report.proved) {
        lam_command_say("the job goes on. mpitask --stack shows where each thread is");
        return;
    }
    if (watch.options->on_deadlock == LAM_DEADLOCK_ABORT) {
        lam_profile_gather_early(watch.job_id);
        stop_job(DEADLOCKED, "the job was ended because of the deadlock", false);
    } else {
        lam_command_say("the job is left as it is, for mpitask or a debugger. Ctrl-C ends it");
    }
}

static void report_death(uint64_t job, const char *text)
{
    lam_checkpoints_note_death(job);
    remark(text);
}

static void end_round(void)
{
    lam_output_end_line();
    lam_profile_end_round();
}

static void take_note(struct lam_wire *note)
{
    uint64_t job = lam_wire_get_number(note);
    int kind = lam_wire_get_int(note);
    if (kind == LAM_NOTE_SPAWNED)
        monitor(job, NULL);
    else if (kind == LAM_NOTE_FINDING || kind == LAM_NOTE_LEAK)
        lam_findings_take(note, watch.options->session, kind == LAM_NOTE_LEAK);
    else if (kind == LAM_NOTE_DEATH)
        report_death(job, lam_wire_get_text(note));
    else if (kind == LAM_NOTE_REMARK)
        remark(lam_wire_get_text(note));
    else if (kind == LAM_NOTE_NOT_INHERITED)
        lam_inheritance_take_note(note);
    else if (kind == LAM_NOTE_PROFILE)
        lam_profile_take(note);
    else if (kind == LAM_NOTE_NEXT_ROUND)
        end_round();
    else if (kind == LAM_NOTE_CHECKPOINT)
        lam_checkpoints_take_request(&watch.options->checkpoints, watch.channel, note);
    else if (kind == LAM_NOTE_REJECTION)
        watch.rejected = true;
}

/* Returns the exit status, or GOING_ON. */
static int take_message(int type, struct lam_wire *message)
{
    if (type == LAM_OUTPUT) {
        write_output(message);
    } else if (type == LAM_INPUT_WANTED) {
        watch.input_wanted = true;
    } else if (type == LAM_RANK_ENDED && watch.options->rank_ended) {
        struct lam_rank_end end;
        uint64_t job = lam_wire_get_number(message);
        lam_wire_get_raw(message, &end, sizeof end);
        if (job == watch.job_id && end.rank == watch.job->input_rank)
            lam_gdb_end();
        watch.options->rank_ended(&end);
    } else if (type == LAM_NOTE) {
        take_note(message);
    } else if (type == LAM_STARTED) {
        uint64_t job = lam_wire_get_number(message);
        watch.has_started = true;
        watch.job_id = job;
        monitor(job, watch.job);
        lam_checkpoints_begin(&watch.options->checkpoints, watch.options->session, job, watch.job);
        if (watch.options->started)
            watch.options->started();
        return watch.job->detached ? 0 : GOING_ON;
    } else if (type == LAM_ENDED) {
        int status = lam_wire_get_int(message);
        const char *reason = lam_wire_get_text(message);
        watch.stopped = lam_wire_get_number(message);
        if (watch.job->images && status == LAM_IMAGE_REFUSED && !lam_checkpoints_has_thawed()) {
            watch.rejected = true;
            watch.stopped = false;
            return report_end(EXIT_FAILURE, reason);
        }
        return report_end(status, reason);
    }
    return GOING_ON;
}

static int receive(void)
{
    struct lam_wire message;
    struct lam_error error;
    int type = lam_channel_receive(watch.channel, &message, &error);
    if (type < 0)
        return watch.channel->lost ? LAM_WATCH_LOST : report_end(EXIT_FAILURE, error.text);
    int status = take_message(type, &message);
    lam_wire_destroy(&message);
    return status;
}

int lam_watch_job(struct lam_channel *channel, struct lam_job *job,
                  const struct lam_watch_options *options)
{
    assert(options->session);
    if (!watch.options)
        catch_signals(options->checkpoints.signal);
    watch.channel = channel;
    job->grace_s = (int)lam_boot_settings.grace_s;
    watch.job = job;
    watch.options = options;
    watch.input_wanted = watch.failed = watch.rejected = false;
    watch.job_id = 0;
    job->held = lam_mpir_is_wanted() && !job->detached && !job->adopted;
    lam_gdb_begin(job);
    lam_input_rewind();
    if (options->timeout_s && !watch.deadline_ms)
        watch.deadline_ms = lam_clock_ms() + 1000 * (int64_t)options->timeout_s;
    struct lam_wire description = {0};
    struct lam_error error;
    lam_job_code(&description, job);
    if (lam_channel_send(channel, LAM_RUN, &description, &error) < 0 && !channel->lost)
        return report_end(EXIT_FAILURE, error.text);
    take_signals();

    int status = GOING_ON;
    while (status == GOING_ON) {
        bool held_back = watch.input_wanted && lam_input_in_background();
        int timeout_ms = lam_deadlock_monitor_start_if_due();
        enum { SIGNALS, INPUT, DAEMON, DEADLOCK };
        struct pollfd ready[] = {
            [SIGNALS] = {.fd = watch.signals[0], .events = POLLIN},
            [INPUT] = {.fd = watch.input_wanted && !held_back ? STDIN_FILENO : -1,
                       .events = POLLIN},
            [DAEMON] = {.fd = channel->socket, .events = POLLIN},
            [DEADLOCK] = {.fd = lam_deadlock_monitor_descriptor(), .events = POLLIN},
        };
        poll(ready, LAM_LENGTH(ready), held_back || watch.ending_ms ? LOOK_AGAIN_MS : timeout_ms);
        if (ready[SIGNALS].revents)
            take_signals();
        if (ready[INPUT].revents && !lam_input_in_background() && lam_input_forward(channel))
            watch.input_wanted = false;
        if (ready[DEADLOCK].revents)
            take_deadlock();
        if (ready[DAEMON].revents)
            status = receive();
        else
            explain_wait();
    }
    lam_gdb_end();
    lam_checkpoints_end();
    watch.failed = status != 0;
    return status;
}

enum lam_ending lam_watch_ending(void)
{
    bool failed = watch.failed && (watch.has_started || watch.channel->lost);
    watch.failed = false;
    if (!failed || watch.stopped || watch.ending_ms || watch.write_failure)
        return LAM_ENDING_FINAL;
    return watch.rejected ? LAM_ENDING_REJECTED : LAM_ENDING_FAILED;
}

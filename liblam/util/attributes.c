/* Reads, compares and changes a process's attributes. */
#include "liblam/util/attributes.h"

#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    IO_PRIORITY_OF_PROCESS = 1,
    IO_CLASS_SHIFT = 13,
    PRIORITY_SHIFT = 8,
    PROC_FILE_BYTES = 16384
};
enum { MEMORY_NODES = LAM_MEMORY_NODE_WORDS * sizeof(unsigned long) * CHAR_BIT };

/* What the functions for one attribute work on. */
struct probe {
    const char *source;          /* From the attribute's row. */
    const char *status;          /* For reading: /proc/self/status. */
    unsigned long *memory_nodes; /* Read and set with the NUMA policy. */
};

static bool resets_on_fork(void)
{
    int policy = sched_getscheduler(0);
    return policy >= 0 && (policy & SCHED_RESET_ON_FORK);
}

static int64_t read_nice(const struct probe *probe)
{
    (void)probe;
    int nice = getpriority(PRIO_PROCESS, 0);
    return nice < 0 && resets_on_fork() ? 0 : nice;
}

static long set_nice(const struct probe *probe, int64_t value)
{
    (void)probe;
    return setpriority(PRIO_PROCESS, 0, (int)value);
}

static int64_t read_policy(const struct probe *probe)
{
    (void)probe;
    struct sched_param parameters = {0};
    sched_getparam(0, &parameters);
    if (parameters.sched_priority > 0 && resets_on_fork())
        return SCHED_OTHER;
    return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) | parameters.sched_priority
                                                                << PRIORITY_SHIFT;
}

static long set_policy(const struct probe *probe, int64_t value)
{
    (void)probe;
    struct sched_param parameters = {.sched_priority = (int)(value >> PRIORITY_SHIFT)};
    return sched_setscheduler(0, (uint8_t)value, &parameters);
}

static int64_t read_io_priority(const struct probe *probe)
{
    (void)probe;
    long priority = syscall(SYS_ioprio_get, IO_PRIORITY_OF_PROCESS, 0);
    return priority >> IO_CLASS_SHIFT > 0 ? priority : 0;
}

static long set_io_priority(const struct probe *probe, int64_t value)
{
    (void)probe;
    return syscall(SYS_ioprio_set, IO_PRIORITY_OF_PROCESS, 0, value);
}

static int64_t read_slack(const struct probe *probe)
{
    (void)probe;
    return syscall(SYS_prctl, PR_GET_TIMERSLACK, 0L, 0L, 0L, 0L);
}

static long set_slack(const struct probe *probe, int64_t value)
{
    (void)probe;
    return prctl(PR_SET_TIMERSLACK, value, 0L, 0L, 0L);
}

static int64_t read_personality(const struct probe *probe)
{
    (void)probe;
    return personality(UINT32_MAX);
}

static long set_personality(const struct probe *probe, int64_t value)
{
    (void)probe;
    return personality(value);
}

static int64_t read_huge_pages(const struct probe *probe)
{
    (void)probe;
    return prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L);
}

static long set_huge_pages(const struct probe *probe, int64_t value)
{
    (void)probe;
    /* The lowest bit disables them, and the others are flags. */
    return prctl(PR_SET_THP_DISABLE, value & 1, value & ~1L, 0L, 0L);
}

static int64_t read_no_new_privs(const struct probe *probe)
{
    (void)probe;
    return prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L);
}

static long set_no_new_privs(const struct probe *probe, int64_t value)
{
    (void)probe;
    return prctl(PR_SET_NO_NEW_PRIVS, value, 0L, 0L, 0L);
}

static int64_t read_memory_policy(const struct probe *probe)
{
    int mode = 0;
    syscall(SYS_get_mempolicy, &mode, probe->memory_nodes, (long)MEMORY_NODES, NULL, 0L);
    uint64_t nodes = XXH64(probe->memory_nodes, MEMORY_NODES / CHAR_BIT, 0);
    return (int64_t)(nodes << 32 | (uint32_t)mode);
}

static long set_memory_policy(const struct probe *probe, int64_t value)
{
    return syscall(SYS_set_mempolicy, (int)value, probe->memory_nodes, MEMORY_NODES + 1L);
}

static int64_t read_in_base(const char *path, int base)
{
    char text[32];
    lam_file_read(path, text, sizeof text);
    return strtoll(text, NULL, base);
}

static int64_t read_decimal(const struct probe *probe)
{
    return read_in_base(probe->source, 10);
}

static int64_t read_hexadecimal(const struct probe *probe)
{
    return read_in_base(probe->source, 16);
}

static long write_decimal(const struct probe *probe, int64_t value)
{
    int file = open(probe->source, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    int rc = dprintf(file, "%lld", (long long)value);
    close(file);
    return rc;
}

static int64_t read_text(const struct probe *probe)
{
    char text[PATH_MAX];
    lam_file_read(probe->source, text, sizeof text);
    return (int64_t)XXH64(text, strlen(text), 0);
}

/* All the lines of the status that start so. */
static int64_t read_status(const struct probe *probe)
{
    uint64_t sum = 0;
    for (const char *line = probe->status; (line = strstr(line, probe->source)); line++)
        sum = XXH64(line, strcspn(line + 1, "\n") + 1, sum);
    return (int64_t)sum;
}

static int64_t read_identity(const struct probe *probe)
{
    struct stat status = {0};
    stat(probe->source, &status);
    return (int64_t)XXH64(&status.st_ino, sizeof status.st_ino, status.st_dev);
}

static bool sets_a_limit(const char *cgroup)
{
    static const char *const files[] = {"memory.max", "memory.high", "cpu.max", "cpuset.cpus",
                                        "io.max"};
    bool found = false;
    for (size_t i = 0; i < LAM_LENGTH(files) && !found; i++) {
        char *path = lam_format("/sys/fs/cgroup%s/%s", cgroup, files[i]), value[8];
        found = lam_file_read(path, value, sizeof value) > 1 && !lam_text_after(value, "max");
        free(path);
    }
    return found;
}

/* systemd gives each login and each terminal a cgroup. Those count only where they limit us. */
static int64_t read_cgroups(const struct probe *probe)
{
    char text[PROC_FILE_BYTES], *rest = text;
    lam_file_read(probe->source, text, sizeof text);
    uint64_t sum = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *login = strstr(line, ":/user.slice");
        for (char *last; login && (last = strrchr(login, '/')) && !sets_a_limit(login + 1);)
            *last = '\0';
        sum = XXH64(line, strlen(line), sum);
    }
    return (int64_t)sum;
}

/* They are set in this order. */
static const struct attribute {
    const char *name;
    int64_t (*read)(const struct probe *probe);
    long (*set)(const struct probe *probe, int64_t value); /* NULL: only a real child has it. */
    const char *source;
    bool portable; /* It means the same on another machine. */
} table[] = {
    {"nice value", read_nice, set_nice, .portable = true},
    {"scheduling policy", read_policy, set_policy, .portable = true},
    {"timer slack", read_slack, set_slack, .portable = true},
    {"I/O priority", read_io_priority, set_io_priority, .portable = true},
    {"personality", read_personality, set_personality, .portable = true},
    {"oom_score_adj", read_decimal, write_decimal, "/proc/self/oom_score_adj", true},
    {"coredump_filter", read_hexadecimal, write_decimal, "/proc/self/coredump_filter", true},
    {"setting for transparent huge pages", read_huge_pages, set_huge_pages, .portable = true},
    {"no_new_privs", read_no_new_privs, set_no_new_privs, .portable = false},
    {"NUMA policy", read_memory_policy, set_memory_policy, .portable = false},
    {"group id", read_status, .source = "\nGid:"},
    {"groups", read_status, .source = "\nGroups:"},
    {"capabilities", read_status, .source = "\nCap"},
    {"seccomp filters", read_status, .source = "\nSeccomp"},
    {"security label", read_text, .source = "/proc/self/attr/current"},
    {"cgroup", read_cgroups, .source = "/proc/self/cgroup"},
    {"root directory", read_identity, .source = "/"},
    {"mount namespace", read_identity, .source = "/proc/self/ns/mnt"},
    {"network namespace", read_identity, .source = "/proc/self/ns/net"},
    {"IPC namespace", read_identity, .source = "/proc/self/ns/ipc"},
    {"PID namespace", read_identity, .source = "/proc/self/ns/pid"},
    {"user namespace", read_identity, .source = "/proc/self/ns/user"},
    {"UTS namespace", read_identity, .source = "/proc/self/ns/uts"},
    {"cgroup namespace", read_identity, .source = "/proc/self/ns/cgroup"},
    {"time namespace", read_identity, .source = "/proc/self/ns/time"},
};
static_assert(LAM_LENGTH(table) == LAM_ATTRIBUTES, "a value for each attribute");

/* The flag of bash's ulimit for each limit. */
static const char limit_flags[RLIM_NLIMITS] = {
    [RLIMIT_CPU] = 't',      [RLIMIT_FSIZE] = 'f', [RLIMIT_DATA] = 'd',   [RLIMIT_STACK] = 's',
    [RLIMIT_CORE] = 'c',     [RLIMIT_RSS] = 'm',   [RLIMIT_NPROC] = 'u',  [RLIMIT_NOFILE] = 'n',
    [RLIMIT_MEMLOCK] = 'l',  [RLIMIT_AS] = 'v',    [RLIMIT_LOCKS] = 'x',  [RLIMIT_SIGPENDING] = 'i',
    [RLIMIT_MSGQUEUE] = 'q', [RLIMIT_NICE] = 'e',  [RLIMIT_RTPRIO] = 'r', [RLIMIT_RTTIME] = 'R',
};

static lam_attribute_set bit(int index)
{
    return (lam_attribute_set)1 << index;
}

static void read_values(struct lam_attributes *attributes)
{
    char status[PROC_FILE_BYTES];
    lam_file_read("/proc/self/status", status, sizeof status);
    for (int i = 0; i < LAM_ATTRIBUTES; i++)
        attributes->values[i] =
            table[i].read(&(struct probe){table[i].source, status, attributes->memory_nodes});
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &attributes->limits[resource]);
}

void lam_attributes_read(struct lam_attributes *attributes)
{
    memset(attributes, 0, sizeof *attributes);
    read_values(attributes);
    sigprocmask(SIG_BLOCK, NULL, &attributes->blocked);
    /* A shell has whatever it starts in the background ignore SIGINT and SIGQUIT. mpirun heeds them
     * all the same, and passes them on, so the ranks must hear them too. */
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (number != SIGINT && number != SIGQUIT && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler == SIG_IGN)
            sigaddset(&attributes->ignored, number);
    }
}

/* Another machine need only allow what is in force, and not what follows from a memory's size. */
static rlim_t least_hard_limit(const struct lam_attributes *wanted, int resource, bool same_machine)
{
    if (same_machine)
        return wanted->limits[resource].rlim_max;
    bool follows_memory = resource == RLIMIT_NPROC || resource == RLIMIT_SIGPENDING;
    return follows_memory ? 0 : wanted->limits[resource].rlim_cur;
}

lam_attribute_set lam_attributes_compare(const struct lam_attributes *wanted, bool same_machine)
{
    struct lam_attributes own = {0};
    read_values(&own);
    lam_attribute_set set = 0;
    for (int i = 0; i < LAM_ATTRIBUTES; i++)
        if ((same_machine || table[i].portable) && own.values[i] != wanted->values[i])
            set |= bit(i);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        if (own.limits[resource].rlim_max < least_hard_limit(wanted, resource, same_machine))
            set |= bit(LAM_ATTRIBUTES + resource);
    return set;
}

lam_attribute_set lam_attributes_apply(const struct lam_attributes *wanted, lam_attribute_set set)
{
    for (int i = 0; i < LAM_ATTRIBUTES; i++) {
        struct probe probe = {table[i].source, NULL, (unsigned long *)wanted->memory_nodes};
        if ((set & bit(i)) && table[i].set && table[i].set(&probe, wanted->values[i]) >= 0)
            set &= ~bit(i);
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        lam_attribute_set limit = bit(LAM_ATTRIBUTES + resource);
        rlim_t hard = wanted->limits[resource].rlim_max;
        if ((set & limit) && setrlimit(resource, &(struct rlimit){hard, hard}) == 0)
            set &= ~limit;
    }
    return set;
}

void lam_attributes_apply_limits(const struct lam_attributes *wanted,
                                 const rlim_t soft[RLIM_NLIMITS])
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit old, new;
        if (getrlimit(resource, &old) < 0)
            continue;
        new.rlim_max = LAM_MIN(wanted->limits[resource].rlim_max, old.rlim_max);
        new.rlim_cur = LAM_MIN(soft[resource], new.rlim_max);
        if (new.rlim_cur != old.rlim_cur || new.rlim_max != old.rlim_max)
            setrlimit(resource, &new);
    }
}

void lam_attributes_apply_signals(const struct lam_attributes *wanted)
{
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&wanted->ignored, number) > 0)
            signal(number, SIG_IGN);
    sigprocmask(SIG_SETMASK, &wanted->blocked, NULL);
}

char *lam_attributes_describe(lam_attribute_set set)
{
    struct lam_error list = {""};
    for (int i = 0; i < LAM_ATTRIBUTES + RLIM_NLIMITS; i++) {
        const char *comma = *list.text ? ", " : "";
        if (!(set & bit(i)))
            continue;
        if (i < LAM_ATTRIBUTES)
            lam_error_append(&list, "%s%s", comma, table[i].name);
        else
            lam_error_append(&list, "%sulimit -%c", comma, limit_flags[i - LAM_ATTRIBUTES]);
    }
    return lam_text_copy(list.text);
}

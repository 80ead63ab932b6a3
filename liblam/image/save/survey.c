/* The survey's thread and its tables, and the facts about the process as a whole. */
#include "liblam/image/save/survey.h"

#include "liblam/image/plain.h"
#include "liblam/image/processor.h"
#include "liblam/image/save/tracer.h"
#include "liblam/util/memory.h"
#include "liblam/util/system_call.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

struct run {
    int (*work)(struct lam_survey *survey);
    struct lam_survey *survey;
    int rc;
};

static int run_work(void *argument)
{
    struct run *run = argument;
    run->rc = run->work(run->survey);
    return 0;
}

int lam_survey_run(int (*work)(struct lam_survey *survey), const struct lam_image_request *request,
                   struct lam_error *error)
{
    struct lam_survey *survey = mmap(NULL, sizeof *survey, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (survey == MAP_FAILED)
        return lam_plain_errno(error, "cannot allocate %zu MiB", sizeof *survey >> 20);
    survey->request = request;
    survey->error = error;
    struct run run = {work, survey, -1};
    uint64_t all = UINT64_MAX, blocked;
    LAM_SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &blocked, sizeof all);
    if (lam_plain_run_apart(run_work, &run, survey->stack + sizeof survey->stack) < 0)
        lam_plain_errno(error, "cannot start a thread");
    LAM_SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof all);
    munmap(survey, sizeof *survey);
    return run.rc;
}

int lam_survey_has_room(struct lam_survey *survey, uint64_t count, int most, const char *things)
{
    if (count >= (uint64_t)most)
        return lam_error_set(survey->error, "it has more than %d %s", most, things);
    return 0;
}

int lam_survey_text(struct lam_survey *survey, const void *text, size_t bytes, uint64_t *offset)
{
    *offset = survey->header.text_bytes;
    if (lam_survey_has_room(survey, *offset + bytes, LAM_MOST_TEXT_BYTES, "bytes of paths") < 0)
        return -1;
    memcpy(survey->texts + *offset, text, bytes);
    survey->header.text_bytes += (bytes + 8) / 8 * 8;
    return 0;
}

uint64_t lam_survey_find_file(const struct lam_survey *survey, const struct stat *status)
{
    for (uint64_t i = survey->header.file_count; i-- > 0;)
        if (survey->sources[i].inode == status->st_ino &&
            survey->sources[i].device == status->st_dev)
            return i;
    return LAM_IMAGE_NONE;
}

int lam_survey_file(struct lam_survey *survey, enum lam_image_file_kind kind, const char *path,
                    const struct stat *status, uint64_t *index)
{
    if ((*index = lam_survey_find_file(survey, status)) != LAM_IMAGE_NONE) {
        if (kind == LAM_FILE_OUTPUT)
            survey->files[*index].kind = kind;
        return 0;
    }
    if (lam_survey_has_room(survey, survey->header.file_count, LAM_MOST_FILES, "files") < 0)
        return -1;
    *index = survey->header.file_count++;
    survey->sources[*index] = (struct lam_file_source){
        .device = status->st_dev, .inode = status->st_ino, .descriptor = -1};
    survey->files[*index] = (struct lam_image_file){.kind = kind,
                                                    .mode = status->st_mode,
                                                    .bytes = (uint64_t)status->st_size,
                                                    .modified_ns = lam_ns_of(status->st_mtim)};
    return lam_survey_text(survey, path, strlen(path), &survey->files[*index].path);
}

static int refuse_child(struct lam_survey *survey, pid_t child)
{
    struct lam_proc name;
    lam_proc_open(&name, "/proc/%d/comm", child);
    lam_error_set(survey->error, "it has a child process, %s (pid %d)", lam_proc_field(&name, ""),
                  child);
    lam_proc_close(&name);
    return -1;
}

int lam_survey_children(struct lam_survey *survey)
{
    struct lam_proc tasks, children;
    lam_proc_open(&tasks, "/proc/self/task");
    pid_t child = 0;
    for (int id; !child && (id = lam_proc_entry(&tasks)) >= 0;) {
        lam_proc_open(&children, "/proc/self/task/%d/children", id);
        char *list = lam_proc_line(&children);
        while (list && (child = (pid_t)strtol(list, &list, 10)) && child == lam_tracer_pid())
            continue;
        lam_proc_close(&children);
    }
    lam_proc_close(&tasks);
    return child ? refuse_child(survey, child) : 0;
}

static void read_layout(struct lam_image_process *process)
{
    /* The fields of /proc/self/stat, in the order of struct prctl_mm_map. It lacks the break. */
    static const int fields[] = {26, 27, 45, 46, 47, 0, 28, 48, 49, 50, 51};
    uint64_t values[52] = {(uint64_t)LAM_SYSTEM_CALL(SYS_brk, 0)};
    struct lam_proc stat;
    lam_proc_open(&stat, "/proc/self/stat");
    ssize_t bytes = read(stat.descriptor, stat.buffer, sizeof stat.buffer - 1);
    stat.buffer[LAM_MAX(bytes, 0)] = '\0';
    const char *rest = strrchr(stat.buffer, ')');
    for (size_t field = 3; rest && field < LAM_LENGTH(values); field++)
        if ((rest = strchr(rest + 1, ' ')))
            values[field] = strtoull(rest, NULL, 10);
    for (size_t i = 0; i < LAM_LENGTH(fields); i++)
        process->layout[i] = values[fields[i]];
    lam_proc_close(&stat);

    lam_proc_open(&stat, "/proc/self/auxv");
    bytes = read(stat.descriptor, process->auxv, sizeof process->auxv);
    process->auxv_bytes = (uint64_t)LAM_MAX(bytes, 0);
    lam_proc_close(&stat);
}

static uint64_t limit_of(int resource)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

int lam_survey_process(struct lam_survey *survey)
{
    unsigned size;
    if (prctl(PR_SET_MM, PR_SET_MM_MAP_SIZE, &size, 0, 0) < 0)
        return lam_error_set(survey->error, "this kernel lacks CONFIG_CHECKPOINT_RESTORE");
    struct lam_image_process *process = &survey->process;
    lam_processor_describe(process->processor);
    if (!process->processor[LAM_XCR0])
        return lam_error_set(survey->error, "this processor lacks XSAVE");
    read_layout(process);
    process->monotonic_ns = (uint64_t)lam_ns_on(CLOCK_MONOTONIC);
    process->boottime_ns = (uint64_t)lam_ns_on(CLOCK_BOOTTIME);
    process->stack_limit = limit_of(RLIMIT_STACK);
    process->descriptor_limit = limit_of(RLIMIT_NOFILE);
    struct stat program;
    process->program = stat("/proc/self/exe", &program) < 0
                           ? LAM_IMAGE_NONE
                           : lam_survey_find_file(survey, &program);

    char directory[PATH_MAX];
    if (syscall(SYS_getcwd, directory, sizeof directory) < 0)
        return lam_plain_errno(survey->error, "its working directory cannot be named");
    return lam_survey_text(survey, directory, strlen(directory), &process->directory);
}

/* Collects the last steps, and takes them. */
#include "liblam/image/restore/plan.h"

#include "liblam/util/array.h"

#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

enum { PARKING_BYTES = 1 << 20, DATA_OFFSET = 256 << 10 };

struct lam_last_step {
    uint64_t call[7]; /* The last step has -1, the entry's argument, and the entry. */
    int64_t least;
    uint64_t excuse, excuse_bytes;
};
_Static_assert(sizeof(struct lam_last_step) == 80 && LAM_IMAGE_REFUSED == 78,
               "as in the instructions");

typedef void taker(const struct lam_last_step *steps, uint64_t stack, int error_descriptor);
extern const char lam_plan_code[], lam_plan_code_end[];

__asm__(".pushsection .rodata\n"
        "lam_plan_code:\n"
        "    mov %rdi, %rbx\n"
        "    mov %rsi, %rsp\n"
        "    mov %edx, %r12d\n"
        "1:  mov 0(%rbx), %rax\n"
        "    mov 8(%rbx), %rdi\n"
        "    mov 16(%rbx), %rsi\n"
        "    mov 24(%rbx), %rdx\n"
        "    mov 32(%rbx), %r10\n"
        "    mov 40(%rbx), %r8\n"
        "    mov 48(%rbx), %r9\n"
        "    test %rax, %rax\n"
        "    jns 2f\n"
        "    call *%rsi\n"
        "2:  syscall\n"
        "    cmp 56(%rbx), %rax\n"
        "    jl 3f\n"
        "    add $80, %rbx\n"
        "    jmp 1b\n"
        "3:  mov $1, %eax\n" /* write() */
        "    mov %r12d, %edi\n"
        "    mov 64(%rbx), %rsi\n"
        "    mov 72(%rbx), %rdx\n"
        "    syscall\n"
        "    mov $231, %eax\n" /* exit_group() */
        "    mov $78, %edi\n"
        "    syscall\n"
        "lam_plan_code_end:\n"
        ".popsection\n");

void lam_plan_start(struct lam_last_steps *plan, uint64_t place)
{
    *plan = (struct lam_last_steps){.parking = place, .start = place + PARKING_BYTES};
}

uint64_t lam_plan_limit(const struct lam_last_steps *plan)
{
    return plan->start + (UINT64_C(64) << 30);
}

uint64_t lam_plan_data(struct lam_last_steps *plan, const void *bytes, size_t length)
{
    size_t offset = plan->data_bytes;
    plan->data_bytes += (length + 15) / 16 * 16;
    plan->data = lam_reallocate(plan->data, plan->data_bytes + 1, 1);
    if (length)
        memcpy(plan->data + offset, bytes, length);
    return plan->start + DATA_OFFSET + offset;
}

void lam_plan_excuse(struct lam_last_steps *plan, const char *format, ...)
{
    struct lam_error excuse;
    va_list values;
    va_start(values, format);
    lam_error_vset(&excuse, format, values);
    va_end(values);
    lam_error_set(&excuse, "cannot restore the process: %s\n", excuse.text);
    plan->excuse_bytes = strlen(excuse.text);
    plan->excuse = lam_plan_data(plan, excuse.text, plan->excuse_bytes);
}

void lam_plan_step(struct lam_last_steps *plan, int64_t least, const uint64_t call[7])
{
    struct lam_last_step *step = LAM_ARRAY_APPEND(plan->steps, plan->step_count);
    *step = (struct lam_last_step){
        .least = least, .excuse = plan->excuse, .excuse_bytes = plan->excuse_bytes};
    memcpy(step->call, call, sizeof step->call);
}

/* The kernel would go on writing to where the restorer's thread had its area. */
static int unregister_rseq(void)
{
#if __has_include(<sys/rseq.h>)
    char *thread;
    __asm__("mov %%fs:0, %0" : "=r"(thread));
    /* The kernel wants the size again, and glibc tells only how much of that is in use. */
    for (unsigned bytes = 32; __rseq_size && bytes <= LAM_IMAGE_PAGE; bytes++)
        if (syscall(SYS_rseq, thread + __rseq_offset, bytes, RSEQ_FLAG_UNREGISTER, RSEQ_SIG) == 0)
            return 0;
    return __rseq_size ? -1 : 0;
#else
    return 0;
#endif
}

int lam_plan_run(struct lam_last_steps *plan, struct lam_restore *restore, uint64_t handover)
{
    struct lam_image_arrival arrival = {.handover = (const void *)handover,
                                        .error_descriptor = restore->error_descriptor};
    size_t bytes = DATA_OFFSET + plan->data_bytes + sizeof arrival +
                   (plan->step_count + 1) * sizeof *plan->steps;
    arrival.remains = (struct lam_image_range){(void *)plan->start, bytes};
    LAM_PLAN(plan, 0, UINT64_MAX, lam_plan_data(plan, &arrival, sizeof arrival),
             restore->image.process->entry);

    char *room = mmap((void *)plan->start, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    if (room == MAP_FAILED)
        return lam_error_errno(&restore->error, "cannot allocate %zu bytes", bytes);
    char *steps = room + DATA_OFFSET + plan->data_bytes;
    memcpy(room, lam_plan_code, (size_t)(lam_plan_code_end - lam_plan_code));
    memcpy(room + DATA_OFFSET, plan->data, plan->data_bytes);
    memcpy(steps, plan->steps, plan->step_count * sizeof *plan->steps);
    const uint64_t all = UINT64_MAX;
    if (mprotect(room, LAM_IMAGE_PAGE, PROT_READ | PROT_EXEC) < 0 || unregister_rseq() < 0 ||
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all) < 0)
        return lam_error_errno(&restore->error, "cannot prepare to replace the restorer's memory");
    ((taker *)room)((const void *)steps, plan->start + DATA_OFFSET, restore->error_descriptor);
    return -1;
}

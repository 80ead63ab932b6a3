/* Finishes the system calls that stopping a thread has cut short. */
#include "liblam/image/save/calls.h"

#include "liblam/image/format.h"
#include "liblam/image/plain.h"
#include "liblam/util/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* What the kernel leaves in rax of a call that it will restart. No program sees them. */
enum { RESTART_SYS = -512, RESTART_NO_HANDLER = -514, RESTART_BLOCK = -516 };

enum { ARGUMENTS = 5, MOST_VECTORS = 16, RED_ZONE_BYTES = 128, INSTRUCTION_BYTES = 2 };
enum { EPOLL_PWAIT2 = 441 }; /* Older headers lack it. */

enum rest { NOTHING, MILLISECONDS, TIMESPEC, BYTES, VECTORS };

static const struct form {
    long number;
    enum rest rest; /* What must shrink when the call goes on. */
    int argument;   /* Which one has that. A count follows a buffer. */
    int remainder;  /* Which one, if not 0, may point to the time that the kernel says is left. */
} forms[] = {
    {SYS_nanosleep, TIMESPEC, 0, 1},
    {SYS_clock_nanosleep, TIMESPEC, 2, 3},
    {SYS_poll, MILLISECONDS, 2, 0},
    {SYS_futex, TIMESPEC, 3, 0},
    {SYS_epoll_wait, MILLISECONDS, 3, 0},
    {SYS_epoll_pwait, MILLISECONDS, 3, 0},
    {EPOLL_PWAIT2, TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, TIMESPEC, 2, 0},
    {SYS_semtimedop, TIMESPEC, 3, 0},
    {SYS_io_getevents, TIMESPEC, 4, 0},
    {SYS_write, BYTES, 1, 0},
    {SYS_sendto, BYTES, 1, 0},
    {SYS_getrandom, BYTES, 0, 0},
    {SYS_writev, VECTORS, 1, 0},
    {.number = SYS_semop},
    {.number = SYS_read},
    {.number = SYS_readv},
    {.number = SYS_recvfrom},
    {.number = SYS_recvmsg},
    {.number = SYS_sendmsg},
    {.number = SYS_accept},
    {.number = SYS_accept4},
    {.number = SYS_restart_syscall},
};

/* It lies on the thread's stack, below the red zone. The instructions know its layout. */
struct frame {
    uint64_t arguments[ARGUMENTS];
    uint64_t done_bytes;
    int64_t number, deadline_ns;
    struct timespec timeout;
    struct iovec vectors[MOST_VECTORS];
    uint64_t flags, return_address;
};
_Static_assert(offsetof(struct frame, done_bytes) == 40 && offsetof(struct frame, flags) == 336 &&
                   sizeof(struct frame) + RED_ZONE_BYTES == 480,
               "the instructions have these numbers");

/* A system call may change rcx and r11, and nothing else but rax. */
__asm__(".pushsection .text\n"
        ".globl lam_syscall_instruction\n"
        ".hidden lam_syscall_instruction\n"
        ".type lam_syscall_instruction, @function\n"
        "lam_syscall_instruction:\n"
        "    .cfi_startproc\n"
        "    .cfi_def_cfa_offset 480\n"
        "    .cfi_offset %rip, -136\n"
        "    syscall\n"
        "    mov 40(%rsp), %rcx\n" /* Bytes that are done count, even if the rest has failed. */
        "    jrcxz 2f\n"
        "    test %rax, %rax\n"
        "    js 1f\n"
        "    add %rax, %rcx\n"
        "1:  mov %rcx, %rax\n"
        "2:  mov 0(%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    mov 16(%rsp), %rdx\n"
        "    mov 24(%rsp), %r10\n"
        "    mov 32(%rsp), %r8\n"
        "    add $336, %rsp\n"
        "    .cfi_def_cfa_offset 144\n"
        "    popfq\n"
        "    .cfi_def_cfa_offset 136\n"
        "    ret $128\n"
        "    .cfi_endproc\n"
        ".size lam_syscall_instruction, . - lam_syscall_instruction\n"
        ".popsection\n");

static unsigned long long *argument(struct user_regs_struct *registers, int index)
{
    unsigned long long *all[ARGUMENTS] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                          &registers->r10, &registers->r8};
    return all[index];
}

static const struct form *form_of(long number)
{
    for (size_t i = 0; i < LAM_LENGTH(forms); i++)
        if (forms[i].number == number)
            return &forms[i];
    return NULL;
}

/* How many bytes the call was to move, or 0 if it cannot go on from the middle. */
static uint64_t wanted_bytes(const struct form *form, struct user_regs_struct registers)
{
    if (form->rest != BYTES && form->rest != VECTORS)
        return 0;
    uint64_t count = *argument(&registers, form->argument + 1), bytes = 0;
    if (form->rest == BYTES)
        return count > INT32_MAX / 2 ? 0 : count; /* The kernel itself cuts one near 2 GiB. */
    const struct iovec *vectors = (const void *)*argument(&registers, form->argument);
    for (uint64_t i = 0; count <= MOST_VECTORS && i < count; i++)
        bytes += vectors[i].iov_len;
    return bytes;
}

static bool will_restart(long result)
{
    return result <= RESTART_SYS && result >= RESTART_BLOCK;
}

bool lam_syscall_is_waiting(const struct user_regs_struct *registers)
{
    long result = (long)registers->rax;
    const struct form *form = form_of((long)registers->orig_rax);
    if ((long)registers->orig_rax < 0)
        return false;
    return will_restart(result) ||
           (form && (result == -EINTR ||
                     (result > 0 && (uint64_t)result < wanted_bytes(form, *registers))));
}

enum timing { RELATIVE, UNTIL_MONOTONIC, UNTIL_OTHER };

static enum timing timing_of(long number, const struct user_regs_struct *registers)
{
    int second = (int)registers->rsi;
    if (number == SYS_clock_nanosleep && (second & TIMER_ABSTIME))
        return (int)registers->rdi == CLOCK_MONOTONIC ? UNTIL_MONOTONIC : UNTIL_OTHER;
    if (number != SYS_futex || (second & FUTEX_CMD_MASK) == FUTEX_WAIT)
        return RELATIVE;
    return (second & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT_BITSET ? UNTIL_MONOTONIC : UNTIL_OTHER;
}

/* The kernel does not tell when a call began, so one with no remainder gets its whole time. */
static int64_t deadline_of(const struct form *form, struct user_regs_struct *registers)
{
    uint64_t timeout = *argument(registers, form->argument);
    if (form->rest == MILLISECONDS && (int)timeout >= 0)
        return lam_ns_on(CLOCK_MONOTONIC) + (int)timeout * INT64_C(1000000);
    enum timing timing = timing_of(form->number, registers);
    if (form->rest != TIMESPEC || !timeout || timing == UNTIL_OTHER)
        return 0;
    if (timing == UNTIL_MONOTONIC)
        return lam_ns_of(*(const struct timespec *)timeout);
    if (form->remainder && *argument(registers, form->remainder))
        timeout = *argument(registers, form->remainder);
    return lam_ns_on(CLOCK_MONOTONIC) + lam_ns_of(*(const struct timespec *)timeout);
}

/* For a thread that is still in the call that an earlier stop has cut short. */
static void leave_frame(struct lam_syscall *call, struct user_regs_struct *registers)
{
    const struct frame *frame = (const void *)registers->rsp;
    call->number = frame->number;
    call->done_bytes += frame->done_bytes;
    call->deadline_ns = frame->deadline_ns;
    for (int i = 0; i < ARGUMENTS; i++)
        *argument(registers, i) = frame->arguments[i];
    registers->rip = frame->return_address;
    registers->rsp += sizeof *frame + RED_ZONE_BYTES;
}

/* After SIGSTOP or a debugger, the kernel no longer says which call it has restarted. The code
 * mostly does: it has loaded the number just before. */
static long restarted_number(const struct user_regs_struct *registers)
{
    static const int32_t numbers[] = {SYS_poll, SYS_nanosleep, SYS_clock_nanosleep, SYS_futex};
    enum { MOVE_TO_EAX = 0xb8, NEAR_BYTES = 32 };
    for (size_t back = INSTRUCTION_BYTES + 1 + sizeof *numbers;
         back <= LAM_MIN(NEAR_BYTES, registers->rip % LAM_IMAGE_PAGE); back++) {
        const unsigned char *code = (const unsigned char *)registers->rip - back;
        for (size_t i = 0; i < LAM_LENGTH(numbers); i++)
            if (code[0] == MOVE_TO_EAX && memcmp(code + 1, &numbers[i], sizeof *numbers) == 0)
                return numbers[i];
    }
    return SYS_restart_syscall;
}

struct lam_syscall lam_syscall_take(struct user_regs_struct *registers)
{
    long result = (long)registers->rax;
    struct lam_syscall call = {.unfinished = true, .number = (long)registers->orig_rax};
    if (registers->rip == (uintptr_t)lam_syscall_instruction) {
        call.kernel_has_deadline = result == SYS_restart_syscall;
        leave_frame(&call, registers);
        return call;
    }
    bool needs_no_help =
        will_restart(result) && result != RESTART_BLOCK && call.number != SYS_clock_nanosleep;
    if (!lam_syscall_is_waiting(registers) || needs_no_help)
        return (struct lam_syscall){0};
    call.kernel_has_deadline = result == RESTART_BLOCK;
    call.done_bytes = result > 0 ? (uint64_t)result : 0;
    if (registers->rip == (uintptr_t)lam_syscall_instruction + INSTRUCTION_BYTES) {
        leave_frame(&call, registers);
        return call;
    }
    if (call.number == SYS_restart_syscall)
        call.number = restarted_number(registers);
    if (form_of(call.number))
        call.deadline_ns = deadline_of(form_of(call.number), registers);
    return call;
}

bool lam_syscall_is_known(const struct lam_syscall *call)
{
    return !call->unfinished || (form_of(call->number) && call->number != SYS_restart_syscall);
}

void lam_syscall_move(struct lam_syscall *call, int64_t elapsed_ns)
{
    call->kernel_has_deadline = false;
    if (call->deadline_ns)
        call->deadline_ns = LAM_MAX(call->deadline_ns + elapsed_ns, 1);
}

static void shorten_time(const struct form *form, struct frame *frame,
                         struct user_regs_struct *registers)
{
    int64_t left_ns = frame->deadline_ns - lam_ns_on(CLOCK_MONOTONIC);
    left_ns = LAM_MAX(left_ns, 0);
    bool is_relative = timing_of(form->number, registers) == RELATIVE;
    frame->timeout = lam_timespec_of(is_relative ? left_ns : frame->deadline_ns);
    *argument(registers, form->argument) = form->rest == TIMESPEC
                                               ? (uintptr_t)&frame->timeout
                                               : (uint64_t)(left_ns + 999999) / 1000000;
}

static void skip_bytes(const struct form *form, struct frame *frame,
                       struct user_regs_struct *registers)
{
    unsigned long long *buffer = argument(registers, form->argument);
    unsigned long long *count = argument(registers, form->argument + 1);
    uint64_t skip = frame->done_bytes;
    if (form->rest == BYTES) {
        *buffer += skip;
        *count -= skip;
        return;
    }
    for (uint64_t i = 0; i < *count; i++) {
        struct iovec whole = ((const struct iovec *)*buffer)[i];
        size_t part = LAM_MIN(skip, whole.iov_len);
        frame->vectors[i] = (struct iovec){(char *)whole.iov_base + part, whole.iov_len - part};
        skip -= part;
    }
    *buffer = (uintptr_t)frame->vectors;
}

void lam_syscall_resume(const struct lam_syscall *call, struct user_regs_struct *registers)
{
    if (!call->unfinished)
        return;
    struct frame *frame = (struct frame *)(registers->rsp - RED_ZONE_BYTES) - 1;
    *frame = (struct frame){.done_bytes = call->done_bytes,
                            .number = call->number,
                            .deadline_ns = call->deadline_ns,
                            .flags = registers->eflags,
                            .return_address = registers->rip};
    for (int i = 0; i < ARGUMENTS; i++)
        frame->arguments[i] = *argument(registers, i);
    if (call->deadline_ns)
        shorten_time(form_of(call->number), frame, registers);
    if (call->done_bytes)
        skip_bytes(form_of(call->number), frame, registers);
    /* The kernel steps back to the instruction, unless a signal of the program's ends the call. */
    registers->rsp = (uintptr_t)frame;
    registers->rip = (uintptr_t)lam_syscall_instruction + INSTRUCTION_BYTES;
    registers->orig_rax = (uint64_t)call->number;
    registers->rax = (uint64_t)(call->kernel_has_deadline ? RESTART_BLOCK : RESTART_NO_HANDLER);
}

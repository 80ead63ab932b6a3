/* Whether this processor and this kernel can run the image, and what its clock needs. */
#include "liblam/image/plain.h"
#include "liblam/image/processor.h"
#include "liblam/image/restore/restore.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What programs and libraries look for, with the names of /proc/cpuinfo. */
static const char *const features[LAM_XCR0][32] = {
    [LAM_CPUID_1_ECX] = {[0] = "pni",
                         [1] = "pclmulqdq",
                         [9] = "ssse3",
                         [12] = "fma",
                         [13] = "cx16",
                         [19] = "sse4_1",
                         [20] = "sse4_2",
                         [22] = "movbe",
                         [23] = "popcnt",
                         [25] = "aes",
                         [26] = "xsave",
                         [28] = "avx",
                         [29] = "f16c",
                         [30] = "rdrand"},
    [LAM_CPUID_7_EBX] = {[3] = "bmi1",
                         [5] = "avx2",
                         [8] = "bmi2",
                         [11] = "rtm",
                         [16] = "avx512f",
                         [17] = "avx512dq",
                         [18] = "rdseed",
                         [19] = "adx",
                         [21] = "avx512ifma",
                         [23] = "clflushopt",
                         [24] = "clwb",
                         [28] = "avx512cd",
                         [29] = "sha_ni",
                         [30] = "avx512bw",
                         [31] = "avx512vl"},
    [LAM_CPUID_7_ECX] = {[1] = "avx512vbmi",
                         [5] = "waitpkg",
                         [6] = "avx512_vbmi2",
                         [8] = "gfni",
                         [9] = "vaes",
                         [10] = "vpclmulqdq",
                         [11] = "avx512_vnni",
                         [12] = "avx512_bitalg",
                         [14] = "avx512_vpopcntdq",
                         [22] = "rdpid"},
    [LAM_CPUID_7_EDX] = {[8] = "avx512_vp2intersect",
                         [22] = "amx_bf16",
                         [23] = "avx512_fp16",
                         [24] = "amx_tile",
                         [25] = "amx_int8"},
    [LAM_CPUID_7_1_EAX] = {[4] = "avx_vnni", [5] = "avx512_bf16"},
    [LAM_CPUID_13_1_EAX] = {[1] = "xsavec"},
    [LAM_CPUID_EXTENDED_1_ECX] = {[5] = "abm", [6] = "sse4a", [11] = "xop", [16] = "fma4"},
};

enum { AVX_REGISTERS = 0x04, AVX512_REGISTERS = 0xe0, NEW_TIME_NAMESPACE = 0x80 };

static const char *widest_registers(uint64_t enabled)
{
    return enabled & AVX512_REGISTERS ? "AVX-512" : enabled & AVX_REGISTERS ? "AVX" : "SSE";
}

static int check_processor(const uint64_t *saved, struct lam_error *error)
{
    uint64_t here[LAM_IMAGE_PROCESSOR_WORDS];
    lam_processor_describe(here);
    int rc = 0;
    lam_error_set(error, "it was saved on a processor with instructions that this one lacks:");
    for (int word = 0; word < LAM_XCR0; word++)
        for (int bit = 0; bit < 32; bit++)
            if (features[word][bit] && (saved[word] & ~here[word]) >> bit & 1)
                rc = lam_error_append(error, " %s", features[word][bit]);
    /* Wider ones will not do either: the dynamic loader has measured the room that they need. */
    if (rc == 0 && (saved[LAM_XCR0] ^ here[LAM_XCR0]) & (AVX_REGISTERS | AVX512_REGISTERS))
        rc = lam_error_set(error,
                           "it was saved on a processor with %s registers, and this has %s ones",
                           widest_registers(saved[LAM_XCR0]), widest_registers(here[LAM_XCR0]));
    return rc;
}

int lam_host_check(struct lam_restore *restore)
{
    unsigned size;
    if (prctl(PR_SET_MM, PR_SET_MM_MAP_SIZE, &size, 0, 0) < 0)
        return lam_error_set(&restore->error, "this kernel lacks CONFIG_CHECKPOINT_RESTORE");
    char scope[8];
    if (lam_file_read("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) > 0 &&
        atoi(scope) > (geteuid() == 0 ? 2 : 1))
        return lam_error_set(&restore->error, "kernel.yama.ptrace_scope is %d, and must be 0 or 1",
                             atoi(scope));
    return check_processor(restore->image.process->processor, &restore->error);
}

static LAM_PRINTF(2, 3) int write_setting(const char *path, const char *format, ...)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return -1;
    va_list values;
    va_start(values, format);
    int rc = vdprintf(descriptor, format, values);
    va_end(values);
    close(descriptor);
    return rc < 0 ? -1 : 0;
}

/* Without privilege, a time namespace needs a user namespace, in which the user stays who they are.
 */
static int enter_user_namespace(void)
{
    unsigned user = geteuid(), group = getegid();
    return unshare(CLONE_NEWUSER) < 0 || write_setting("/proc/self/setgroups", "deny") < 0 ||
                   write_setting("/proc/self/uid_map", "%u %u 1", user, user) < 0 ||
                   write_setting("/proc/self/gid_map", "%u %u 1", group, group) < 0
               ? -1
               : 0;
}

static int drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return (int)syscall(SYS_capset, &header, none);
}

static int advance(const char *clock, int64_t behind_ns)
{
    const char *offsets = "/proc/self/timens_offsets";
    struct lam_proc list;
    lam_proc_open(&list, "%s", offsets);
    long long offset_s = atoll(lam_proc_field(&list, clock));
    lam_proc_close(&list);
    /* One second makes up for rounding down, and one for the nanoseconds of the old offset. */
    return behind_ns <= 0 ? 0
                          : write_setting(offsets, "%s %lld 0", clock,
                                          offset_s + behind_ns / LAM_NS_PER_S + 2);
}

static int enter_time_namespace(int64_t monotonic_behind_ns, int64_t boottime_behind_ns)
{
    bool is_privileged = unshare(NEW_TIME_NAMESPACE) == 0;
    if ((!is_privileged && (enter_user_namespace() < 0 || unshare(NEW_TIME_NAMESPACE) < 0)) ||
        advance("monotonic", monotonic_behind_ns) < 0 ||
        advance("boottime", boottime_behind_ns) < 0)
        return -1;
    int space = open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC);
    if (space < 0 || setns(space, NEW_TIME_NAMESPACE) < 0)
        return -1;
    close(space);
    return is_privileged ? 0 : drop_capabilities();
}

/* The program has times of these clocks in its memory. If they went back, a sleep of one second
 * could last for months. */
int lam_host_keep_clock(struct lam_restore *restore)
{
    const struct lam_image_process *process = restore->image.process;
    int64_t monotonic_behind_ns = (int64_t)process->monotonic_ns - lam_ns_on(CLOCK_MONOTONIC);
    int64_t boottime_behind_ns = (int64_t)process->boottime_ns - lam_ns_on(CLOCK_BOOTTIME);
    int64_t behind_ns = LAM_MAX(monotonic_behind_ns, boottime_behind_ns);
    if (restore->allows_any_clock || behind_ns <= 0 ||
        enter_time_namespace(monotonic_behind_ns, boottime_behind_ns) == 0)
        return 0;
    return lam_error_set(
        &restore->error,
        "its monotonic clock would go back by %jd seconds, since this host started "
        "later, and the host gives no time namespace: %s. "
        "-ssi cr_any_clock 1 allows that",
        (intmax_t)(behind_ns / LAM_NS_PER_S), strerror(errno));
}

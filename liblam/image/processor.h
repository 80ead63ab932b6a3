/* What an x86-64 processor can do. Libraries choose their routines by this as they start. */
#pragma once

#include "liblam/image/format.h"

#include <cpuid.h>

/* Each word is a register of one leaf of CPUID, but for the last. */
enum lam_processor_word {
    LAM_CPUID_1_ECX,
    LAM_CPUID_7_EBX,
    LAM_CPUID_7_ECX,
    LAM_CPUID_7_EDX,
    LAM_CPUID_7_1_EAX,
    LAM_CPUID_13_1_EAX,
    LAM_CPUID_EXTENDED_1_ECX,
    LAM_XCR0, /* Which registers the kernel has enabled. */
};

struct lam_cpuid {
    unsigned eax, ebx, ecx, edx;
};

/* Zeros for a leaf that the processor lacks. */
static inline struct lam_cpuid lam_cpuid(unsigned leaf, unsigned subleaf)
{
    struct lam_cpuid answer = {0};
    __get_cpuid_count(leaf, subleaf, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
    return answer;
}

static inline void lam_processor_describe(uint64_t words[LAM_IMAGE_PROCESSOR_WORDS])
{
    struct lam_cpuid seventh = lam_cpuid(7, 0);
    words[LAM_CPUID_1_ECX] = lam_cpuid(1, 0).ecx;
    words[LAM_CPUID_7_EBX] = seventh.ebx;
    words[LAM_CPUID_7_ECX] = seventh.ecx;
    words[LAM_CPUID_7_EDX] = seventh.edx;
    words[LAM_CPUID_7_1_EAX] = lam_cpuid(7, 1).eax;
    words[LAM_CPUID_13_1_EAX] = lam_cpuid(13, 1).eax;
    words[LAM_CPUID_EXTENDED_1_ECX] = lam_cpuid(0x80000001, 0).ecx;
    uint32_t enabled = 0;
    if (words[LAM_CPUID_1_ECX] & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
    words[LAM_XCR0] = enabled;
}

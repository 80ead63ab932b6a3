/* Copies between spans of memory, and between streams of data. */
#include "rpi/transport/data.h"

#include "liblam/util/memory.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { PAGE_BYTES = 4 << 10, LINE_BYTES = 64 };

/* Small enough to stay in the first-level cache. */
enum { STAGED_BYTES = 8 << 10 };

#ifdef __x86_64__

/* On AMD processors, glibc 2.36 copies from 2 KiB up to the size of the second-level cache with
 * `rep movsb`. A loop is as fast at any alignment, and a tenth faster from another core's cache. */
enum { VECTOR_COPY_BYTES = 2 << 10, STRING_COPY_BYTES = 512 << 10 };

bool lam_string_copy_stalls(uintptr_t to, uintptr_t from)
{
    uintptr_t ahead = (to - from) % PAGE_BYTES;
    return ahead > 0 && ahead < 32 && __builtin_cpu_is("amd");
}

/* The bytes from an address to the next start of a cache line. */
static size_t bytes_to_line(const char *address)
{
    return -(uintptr_t)address % LINE_BYTES;
}

static __attribute__((target("avx2"))) void copy_by_vectors(char *to, const char *from,
                                                            size_t bytes)
{
    enum { VECTORS = 4, STEP = VECTORS * sizeof(__m256i) };
    memcpy(to, from, LINE_BYTES);
    for (size_t at = bytes_to_line(to); at + STEP < bytes; at += STEP) {
        __m256i vectors[VECTORS];
#pragma GCC unroll 4
        for (int i = 0; i < VECTORS; i++)
            vectors[i] = _mm256_loadu_si256((const __m256i_u *)(from + at) + i);
#pragma GCC unroll 4
        for (int i = 0; i < VECTORS; i++)
            _mm256_store_si256((__m256i *)(to + at) + i, vectors[i]);
    }
    memcpy(to + bytes - STEP, from + bytes - STEP, STEP);
}

void lam_copy_long(void *to, const void *from, size_t bytes)
{
    if (bytes > VECTOR_COPY_BYTES && bytes <= STRING_COPY_BYTES && __builtin_cpu_is("amd") &&
        __builtin_cpu_supports("avx2"))
        copy_by_vectors(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

static void store_past_cache(char *to, const char *from, size_t bytes)
{
    enum { VECTORS = LINE_BYTES / sizeof(__m128i) };
    size_t at = LAM_MIN(bytes_to_line(to), bytes);
    memcpy(to, from, at);
    for (; at + LINE_BYTES <= bytes; at += LINE_BYTES)
#pragma GCC unroll 4
        for (int i = 0; i < VECTORS; i++)
            _mm_stream_si128((__m128i *)(to + at) + i,
                             _mm_loadu_si128((const __m128i_u *)(from + at) + i));
    memcpy(to + at, from + at, bytes - at);
}

/* A release does not order such stores. */
static void finish_stores(void)
{
    _mm_sfence();
}

#else

bool lam_string_copy_stalls(uintptr_t to, uintptr_t from)
{
    (void)to, (void)from;
    return false;
}

void lam_copy_long(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void store_past_cache(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void finish_stores(void)
{
}

#endif

void lam_copy_past_cache(void *to, const void *from, size_t bytes)
{
    store_past_cache(to, from, bytes);
    finish_stores();
}

void lam_data_read_past_cache(const struct lam_data *data, uint64_t offset, void *to, size_t bytes)
{
    if (!data->layout) {
        lam_copy_past_cache(to, (const char *)data->base + offset, bytes);
        return;
    }
    char staged[STAGED_BYTES];
    for (size_t at = 0; at < bytes; at += sizeof staged) {
        size_t piece = LAM_MIN(sizeof staged, bytes - at);
        lam_data_read(data, offset + at, staged, piece);
        store_past_cache((char *)to + at, staged, piece);
    }
    finish_stores();
}

void lam_data_copy(const struct lam_data *to, const struct lam_data *from, uint64_t bytes)
{
    if (!from->layout) {
        lam_data_write(to, 0, from->base, bytes);
    } else if (!to->layout) {
        lam_data_read(from, 0, to->base, bytes);
    } else if (bytes <= STAGED_BYTES || !to->layout->device || !from->layout->device ||
               !to->layout->device->ops->copy(to, from, bytes)) {
        char staged[STAGED_BYTES];
        for (uint64_t offset = 0; offset < bytes; offset += sizeof staged) {
            size_t piece = LAM_MIN(sizeof staged, bytes - offset);
            lam_data_read(from, offset, staged, piece);
            lam_data_write(to, offset, staged, piece);
        }
    }
}

static void pack_part(const struct lam_layout *layout, const void *whole, uint64_t offset, void *to,
                      size_t bytes)
{
    lam_data_read(whole, ((const struct lam_excerpt *)layout)->offset + offset, to, bytes);
}

static void unpack_part(const struct lam_layout *layout, void *whole, uint64_t offset,
                        const void *from, size_t bytes)
{
    lam_data_write(whole, ((const struct lam_excerpt *)layout)->offset + offset, from, bytes);
}

struct lam_data lam_data_part(const struct lam_data *whole, uint64_t offset, uint64_t bytes,
                              struct lam_excerpt *part)
{
    if (!whole->layout)
        return (struct lam_data){(char *)whole->base + offset, bytes, NULL};
    *part = (struct lam_excerpt){{pack_part, unpack_part, NULL}, offset};
    return (struct lam_data){(void *)whole, bytes, &part->layout};
}

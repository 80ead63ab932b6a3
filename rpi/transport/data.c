/* Copies between spans of memory, and between streams of data. */
#include "rpi/transport/data.h"

#include "liblam/util/memory.h"

/* On AMD processors, glibc 2.36 copies from 2 KiB up to the size of the second-level cache with
 * `rep movsb`. */
enum { VECTOR_COPY_BYTES = 2 << 10, STRING_COPY_BYTES = 512 << 10, PAGE_BYTES = 4 << 10 };

static bool is_amd(void)
{
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

bool lam_string_copy_stalls(uintptr_t to, uintptr_t from)
{
    uintptr_t ahead = (to - from) % PAGE_BYTES;
    return ahead > 0 && ahead < 32 && is_amd();
}

static bool stalls_memcpy(const void *to, const void *from, size_t bytes)
{
    return bytes > VECTOR_COPY_BYTES && bytes <= STRING_COPY_BYTES &&
           lam_string_copy_stalls((uintptr_t)to, (uintptr_t)from);
}

static __attribute__((noinline)) void copy_in_pieces(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += VECTOR_COPY_BYTES)
        memcpy(to + at, from + at, LAM_MIN(bytes - at, (size_t)VECTOR_COPY_BYTES));
}

void lam_copy_long(void *to, const void *from, size_t bytes)
{
    if (LAM_UNLIKELY(stalls_memcpy(to, from, bytes)))
        copy_in_pieces(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

void lam_data_copy(const struct lam_data *to, const struct lam_data *from, uint64_t bytes)
{
    if (!from->layout) {
        lam_data_write(to, 0, from->base, bytes);
    } else if (!to->layout) {
        lam_data_read(from, 0, to->base, bytes);
    } else {
        char staged[8192]; /* Small enough to stay in the first-level cache. */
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
    *part = (struct lam_excerpt){{pack_part, unpack_part}, offset};
    return (struct lam_data){(void *)whole, bytes, &part->layout};
}

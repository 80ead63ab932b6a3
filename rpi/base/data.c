/* Copies between two streams of data. */
#include "rpi/data.h"

#include "liblam/memory.h"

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

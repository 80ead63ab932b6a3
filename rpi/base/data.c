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

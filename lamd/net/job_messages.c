/* Reads notices, which travel both ways between a leader and its node jobs. */
#include "lamd/net/job_messages.h"

#include "liblam/util/memory.h"

struct lam_audience lam_notice_read(struct lam_wire *message, struct lam_notice *notice)
{
    size_t bytes;
    lam_wire_get_raw(message, notice, sizeof *notice);
    const void *spans = lam_wire_get_bytes(message, &bytes);
    size_t count = bytes / sizeof(struct lam_members);
    return (struct lam_audience){lam_duplicate(spans, count, sizeof(struct lam_members)), count};
}

long lam_audience_find(struct lam_audience audience, struct lam_name process)
{
    long before = 0;
    for (size_t i = 0; i < audience.count; i++) {
        const struct lam_members *span = &audience.spans[i];
        if (span->job == process.job && process.rank >= span->first &&
            process.rank - span->first < span->count)
            return before + process.rank - span->first;
        before += span->count;
    }
    return -1;
}

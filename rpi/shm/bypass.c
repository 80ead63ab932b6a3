/* Plans the probes, and counts their votes. */
#include "rpi/shm/bypass.h"

#include "liblam/util/memory.h"

/* The sum of the votes stays within this, so one accident changes nothing, and three votes do. */
enum { MOST_VOTES = 2 };

/* Cells between probes, while the votes agree and while they do not. They are odd, so that probes
 * fall on all parts of the messages. */
enum { SETTLED_CELLS = 511, UNSETTLED_CELLS = 15 };

/* Traffic to main memory also slows the node's other ranks, so it must gain this much. */
static const float BYPASS_HANDICAP = 1.15F;

struct lam_filling lam_bypass_choose(struct lam_bypass_writer *writer)
{
    bool bypasses = writer->votes > 0;
    if (writer->probing) {
        writer->probing = false;
        return (struct lam_filling){.bypasses = true, .probe = LAM_PROBE_ENDS};
    }
    bool settled = writer->votes == MOST_VOTES || writer->votes == -MOST_VOTES;
    if (++writer->cells < (settled ? SETTLED_CELLS : UNSETTLED_CELLS))
        return (struct lam_filling){.bypasses = bypasses};
    writer->cells = 0;
    writer->probing = true;
    return (struct lam_filling){.probe = LAM_PROBE_BEGINS};
}

void lam_bypass_note(struct lam_bypass_reader *reader, struct lam_filling filling, uint32_t bytes,
                     int64_t ns)
{
    float price = (float)(ns + filling.ns) / (float)bytes;
    if (filling.probe == LAM_PROBE_BEGINS)
        reader->first_price = price;
    else if (BYPASS_HANDICAP * price < reader->first_price)
        reader->votes = LAM_MIN(reader->votes + 1, MOST_VOTES);
    else
        reader->votes = LAM_MAX(reader->votes - 1, -MOST_VOTES);
}

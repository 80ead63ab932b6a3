/* A snapshot on the wire. */
#include "liblam/protocol/snapshot.h"

#include <stdlib.h>

#define CODE(items, count) \
    snapshot->items =      \
        lam_wire_code_items(wire, snapshot->items, &snapshot->count, sizeof *snapshot->items)

void lam_snapshot_code(struct lam_wire *wire, struct lam_snapshot *snapshot)
{
    lam_wire_code_raw(wire, &snapshot->standing, sizeof snapshot->standing);
    CODE(waits, wait_count);
    CODE(needs, need_count);
    CODE(spans, span_count);
    CODE(flows, flow_count);
    CODE(tallies, tally_count);
    CODE(members, member_count);
    CODE(messages, message_count);
    CODE(requests, request_count);
    CODE(epochs, epoch_count);
    if (wire->reading)
        snapshot->contents = (char *)lam_wire_get_bytes(wire, &snapshot->content_bytes);
    else
        lam_wire_put_bytes(wire, snapshot->contents, snapshot->content_bytes);
}

void lam_snapshot_destroy(struct lam_snapshot *snapshot)
{
    free(snapshot->waits);
    free(snapshot->needs);
    free(snapshot->spans);
    free(snapshot->flows);
    free(snapshot->tallies);
    free(snapshot->members);
    free(snapshot->messages);
    free(snapshot->requests);
    free(snapshot->epochs);
    free(snapshot->contents);
}

/* Packs from one layout and unpacks into another, in between sending the packed bytes. */
#include "tests/random/data.h"

void step_packing(struct step *s)
{
    const struct base *base = pick_base(&s->all, FLOATING);
    int length = pick_length(s, base->size, 1), to, from;
    bool is_external = one_in(&s->all, 3), unpacks = one_in(&s->own, 2);
    pick_partners(s, &to, &from);
    describe(s, "%d %s%s", length, base->name, is_external ? ", in external32" : "");
    struct buffer *data = buffer_holding(s, base, length, (struct data){.from = s->me});
    struct buffer *room = pick_buffer(s, base, length);
    MPI_Count bytes, end = 0, position = 0;
    if (is_external)
        MPI_Pack_external_size_c("external32", data->count, data->type, &bytes);
    else
        MPI_Pack_size_c(data->count, data->type, s->comm, &bytes);
    CHECK_EQ(s, bytes, (long)length * base->size);

    char *packed = scratch(s, bytes, 1), *arrived = scratch(s, bytes, 1);
    if (is_external)
        MPI_Pack_external_c("external32", ARGUMENTS(data), packed, bytes, &end);
    else
        MPI_Pack_c(ARGUMENTS(data), packed, bytes, &end, s->comm);
    CHECK_EQ(s, end, bytes);
    MPI_Datatype type = is_external ? MPI_BYTE : MPI_PACKED;
    MPI_Isend_c(packed, bytes, type, to, s->tag, s->comm, new_request(s));
    if (is_external || unpacks)
        MPI_Irecv_c(arrived, bytes, type, from, s->tag, s->comm, new_request(s));
    else
        MPI_Irecv(ARGUMENTS(room), from, s->tag, s->comm, new_request(s));
    complete(s);
    if (from == MPI_PROC_NULL)
        return;

    if (is_external)
        MPI_Unpack_external_c("external32", arrived, bytes, &position, ARGUMENTS(room));
    else if (unpacks)
        MPI_Unpack_c(arrived, bytes, &position, ARGUMENTS(room), s->comm);
    receives(s, room, 0, length, (struct data){.from = first_peer(s, s->me) + from});
}

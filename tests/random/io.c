/* Steps that write a file through views in one way, and read it back in another. */
#include "tests/random/data.h"

#include <fcntl.h>
#include <unistd.h>

enum way { AT, POINTER, AT_ALL, ALL, I_AT, I_POINTER, I_AT_ALL, I_ALL, SPLIT, ORDERED, WAYS };

/* The file is a row of tiles, which belong to the members in turn. With ORDERED it has each
 * member's data in one piece. */
struct file {
    char name[MAX_NAME];
    MPI_File handle;
    const struct base *base;
    const struct layout *tile;
    const char *representation;
    MPI_Offset start;
    int length;
    bool is_ordered;
};

static MPI_Info pick_hints(struct step *s)
{
    MPI_Info info;
    char number[16];
    MPI_Info_create(&info);
    snprintf(number, sizeof number, "%d", 4096 << below(&s->all, 8));
    if (one_in(&s->all, 2))
        MPI_Info_set(info, "cb_buffer_size", number);
    snprintf(number, sizeof number, "%d", 1 + below(&s->all, s->members));
    if (one_in(&s->all, 2))
        MPI_Info_set(info, "cb_nodes", number);
    if (one_in(&s->all, 2))
        MPI_Info_set(info, "collective_buffering", "true");
    return info;
}

static void view_as(struct step *s, const struct file *f, int member)
{
    MPI_Datatype type = f->base->type;
    MPI_Aint tile_bytes = (f->tile->lower + f->tile->extent) * f->base->size;
    if (!f->is_ordered) {
        MPI_Type_create_resized(f->tile->type, 0, s->members * tile_bytes, &type);
        keep_type(s, type);
    }
    MPI_File_set_view(f->handle, f->start + (f->is_ordered ? 0 : member * tile_bytes),
                      f->base->type, type, f->representation, MPI_INFO_NULL);
}

#define ACCESS(name, ...) \
    (writes ? MPI_File_write##name(file, __VA_ARGS__) : MPI_File_read##name(file, __VA_ARGS__))
#define START(name, ...)                                               \
    (writes ? MPI_File_iwrite##name(file, __VA_ARGS__, new_request(s)) \
            : MPI_File_iread##name(file, __VA_ARGS__, new_request(s)))

static void transfer(struct step *s, const struct file *f, enum way way, bool writes,
                     MPI_Offset offset, const struct buffer *b)
{
    MPI_File file = f->handle;
    MPI_Status *status = s->statuses;
    if (way < SPLIT && way % 2)
        MPI_File_seek(file, offset, MPI_SEEK_SET);
    if (way == AT)
        ACCESS(_at, offset, ARGUMENTS(b), status);
    else if (way == POINTER)
        ACCESS(, ARGUMENTS(b), status);
    else if (way == AT_ALL)
        ACCESS(_at_all, offset, ARGUMENTS(b), status);
    else if (way == ALL)
        ACCESS(_all, ARGUMENTS(b), status);
    else if (way == I_AT)
        START(_at, offset, ARGUMENTS(b));
    else if (way == I_POINTER)
        START(, ARGUMENTS(b));
    else if (way == I_AT_ALL)
        START(_at_all, offset, ARGUMENTS(b));
    else if (way == I_ALL)
        START(_all, ARGUMENTS(b));
    else if (way == SPLIT)
        ACCESS(_at_all_begin, offset, ARGUMENTS(b));
    else
        ACCESS(_ordered, ARGUMENTS(b), status);
    if (!writes && one_in(&s->own, 2))
        free_types(s);
    meanwhile(s);
    if (way == SPLIT)
        ACCESS(_at_all_end, b->at, status);
    complete(s);
    forget_requests(s);
    int count;
    MPI_Get_count(status, f->base->type, &count);
    CHECK_EQ(s, count, (long)b->count * b->layout->length);
}

/* Some members have less to write than others, or nothing. */
static int length_of(const struct step *s, const struct file *f, int member)
{
    uint64_t dice = mix(s->seed, member);
    return one_in(&dice, 3) ? below(&dice, 3) * f->length / 3 : f->length;
}

static long ordered_offset(const struct step *s, const struct file *f, int member)
{
    long offset = 0;
    for (int i = 0; i < member && f->is_ordered; i++)
        offset += length_of(s, f, i);
    return offset;
}

/* Reads this member's data without MPI, since a view may be wrong in the same way twice. */
static void check_bytes(struct step *s, const struct file *f)
{
    int descriptor = open(f->name, O_RDONLY), size = f->base->size;
    long bytes = lseek(descriptor, 0, SEEK_END), tile = f->tile->lower + f->tile->extent;
    CHECK(s, descriptor >= 0);
    char *content = scratch(s, bytes, 1);
    CHECK_EQ(s, pread(descriptor, content, bytes, 0), bytes);
    close(descriptor);
    long first = ordered_offset(s, f, s->me), length = length_of(s, f, s->me);
    for (long i = 0; i < length; i++) {
        long in_tiles = (i / f->tile->length * s->members + s->me) * tile +
                        f->tile->offsets[i % f->tile->length];
        long at = f->start + (f->is_ordered ? first + i : in_tiles) * size;
        CHECK(s, at + size <= bytes);
        CHECK_EQ(s, load(f->base, content + at),
                 value_of(s, f->base, (struct data){.from = s->me}, i));
    }
}

void step_file(struct step *s)
{
    struct file f = {.base = pick_base(&s->all, FLOATING)};
    enum way write_way = below(&s->all, WAYS);
    f.is_ordered = write_way == ORDERED;
    enum way read_way = below(&s->all, f.is_ordered ? WAYS : ORDERED);
    f.representation = one_in(&s->all, 5) ? "external32" : "native";
    f.length = pick_length(s, f.base->size, s->members) % 40000;
    f.start = 8 * below(&s->all, 600);
    int tile = 1 + below(&s->all, one_in(&s->all, 2) ? 30 : f.length + 1);
    f.tile = pick_layout(s, &s->all, f.base, tile, one_in(&s->all, 2) ? PLAIN : ASCENDING);
    bool is_atomic = one_in(&s->all, 6);
    describe(s, "%d %s in tiles of %d, %s, written in way %d and read in way %d", f.length,
             f.base->name, tile, f.representation, write_way, read_way);
    name_uniquely(s, f.name);
    MPI_Info hints = pick_hints(s);
    MPI_File_open(s->comm, f.name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  hints, &f.handle);
    MPI_Info_free(&hints);
    MPI_File_set_atomicity(f.handle, is_atomic);

    view_as(s, &f, s->me);
    transfer(s, &f, write_way, true, 0,
             buffer_holding(s, f.base, length_of(s, &f, s->me), (struct data){.from = s->me}));
    if (!is_atomic)
        MPI_File_sync(f.handle);
    MPI_Barrier(s->comm);
    if (!is_atomic)
        MPI_File_sync(f.handle);
    if (strcmp(f.representation, "native") == 0)
        check_bytes(s, &f);

    int shift = below(&s->all, s->members);
    int writer = read_way == ORDERED ? s->me : (s->me + shift) % s->members;
    int length = length_of(s, &f, writer);
    int skip = read_way == ORDERED || one_in(&s->own, 2) ? 0 : below(&s->own, length + 1);
    view_as(s, &f, writer);
    transfer(
        s, &f, read_way, false, ordered_offset(s, &f, writer) + skip,
        buffer_receiving(s, f.base, length - skip, (struct data){.from = writer, .skip = skip}));
    MPI_File_close(&f.handle);
}

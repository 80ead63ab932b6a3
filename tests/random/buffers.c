/* Makes, fills and checks buffers. */
#include "tests/random/data.h"

#define MARGIN 32
#define UNTOUCHED 0xA5

/* What holds() and its kin were told, for later rounds. */
struct run {
    enum { HOLDS, RECEIVES, ANYTHING } verb;
    struct buffer *buffer;
    long first, length;
    struct data data;
    struct run *next;
};

uint64_t value_of(const struct step *s, const struct base *base, struct data data, long element)
{
    uint64_t name = s->seed + ((uint64_t)data.key << 40) + ((uint64_t)s->round << 30);
    uint64_t value = mix(name + data.from, data.skip + element) & base->mask;
    for (int i = 1; i <= data.more; i++)
        value = combine(base, data.op, value,
                        mix(name + data.from + i, data.skip + element) & base->mask);
    return value;
}

struct buffer *buffer_of(struct step *s, const struct layout *layout, int count)
{
    int unit = layout->base->extent;
    size_t before = MARGIN + (one_in(&s->own, 2) ? 0 : below(&s->own, 16) * unit);
    struct buffer *buffer = scratch(s, 1, sizeof *buffer);
    *buffer = (struct buffer){.count = count,
                              .type = layout->type,
                              .layout = layout,
                              .bytes = before + count * layout->extent * unit + MARGIN,
                              .source = below(&s->own, 3),
                              .next = s->buffers};
    s->buffers = buffer;
    size_t rounded = (buffer->bytes + 15) / 16 * 16;
    if (buffer->source == FROM_STACK && rounded <= s->stack_left) {
        s->stack_left -= rounded;
        buffer->memory = s->stack + s->stack_left;
    } else if (buffer->source == FROM_MALLOC) {
        buffer->memory = malloc(buffer->bytes);
    } else {
        buffer->source = FROM_MPI;
        MPI_Alloc_mem((MPI_Aint)buffer->bytes, MPI_INFO_NULL, &buffer->memory);
    }
    buffer->twin = malloc(buffer->bytes);
    CHECK(s, buffer->memory && buffer->twin);
    memset(buffer->memory, UNTOUCHED, buffer->bytes);
    memset(buffer->twin, UNTOUCHED, buffer->bytes);
    buffer->at = buffer->memory + before - layout->lower * unit;
    return buffer;
}

struct buffer *pick_buffer(struct step *s, const struct base *base, int length)
{
    struct layout *layout = pick_divisor(s, &s->own, base, length, ANY_SHAPE);
    return buffer_of(s, layout, length / layout->length);
}

struct buffer *buffer_holding(struct step *s, const struct base *base, int length, struct data data)
{
    struct buffer *buffer = pick_buffer(s, base, length);
    holds(s, buffer, 0, length, data);
    return buffer;
}

struct buffer *buffer_receiving(struct step *s, const struct base *base, int length,
                                struct data data)
{
    struct buffer *buffer = pick_buffer(s, base, length);
    receives(s, buffer, 0, length, data);
    return buffer;
}

static long byte_of(const struct buffer *buffer, long element)
{
    return buffer->at - buffer->memory +
           offset_of(buffer->layout, element) * buffer->layout->base->extent;
}

void receives_value(struct buffer *buffer, long element, uint64_t value)
{
    store(buffer->layout->base, buffer->twin + byte_of(buffer, element), value);
}

static void apply(const struct step *s, const struct run *run)
{
    struct buffer *buffer = run->buffer;
    const struct base *base = buffer->layout->base;
    for (long i = 0; i < run->length && run->verb != ANYTHING; i++) {
        long byte = byte_of(buffer, run->first + i);
        uint64_t value = value_of(s, base, run->data, i);
        store(base, buffer->twin + byte, value);
        if (run->verb == HOLDS)
            store(base, buffer->memory + byte, value);
    }
}

static void add_run(struct step *s, struct run described)
{
    struct run *run = scratch(s, 1, sizeof *run);
    *run = described;
    *(s->runs ? &s->last_run->next : &s->runs) = run;
    s->last_run = run;
    apply(s, run);
}

void holds(struct step *s, struct buffer *buffer, long first, long length, struct data data)
{
    add_run(s, (struct run){HOLDS, buffer, first, length, data, NULL});
}

void receives(struct step *s, struct buffer *buffer, long first, long length, struct data data)
{
    add_run(s, (struct run){RECEIVES, buffer, first, length, data, NULL});
}

void receives_anything(struct step *s, struct buffer *buffer, long first, long length)
{
    add_run(s, (struct run){.verb = ANYTHING, .buffer = buffer, .first = first, .length = length});
}

static void check_buffer(const struct step *s, const struct buffer *buffer)
{
    if (memcmp(buffer->memory, buffer->twin, buffer->bytes) == 0)
        return;
    size_t first = 0, wrong = 0;
    for (size_t i = buffer->bytes; i-- > 0;)
        if (buffer->memory[i] != buffer->twin[i]) {
            first = i;
            wrong++;
        }
    const struct layout *layout = buffer->layout;
    fail(s,
         "%zu bytes are wrong in a buffer of %d times %d %s with an extent of %ld. Byte %ld is "
         "0x%02hhx, not 0x%02hhx (0x%02x is untouched)",
         wrong, buffer->count, layout->length, layout->base->name, layout->extent,
         (long)(buffer->memory + first - buffer->at), buffer->memory[first], buffer->twin[first],
         UNTOUCHED);
}

void check_buffers(struct step *s)
{
    for (const struct run *run = s->runs; run; run = run->next)
        for (long i = 0; run->verb == ANYTHING && i < run->length; i++) {
            long byte = byte_of(run->buffer, run->first + i);
            memcpy(run->buffer->twin + byte, run->buffer->memory + byte,
                   run->buffer->layout->base->extent);
        }
    for (const struct buffer *buffer = s->buffers; buffer; buffer = buffer->next)
        check_buffer(s, buffer);
}

void next_round(struct step *s)
{
    check_buffers(s);
    s->round++;
    for (const struct run *run = s->runs; run; run = run->next)
        apply(s, run);
}

void free_buffers(struct step *s)
{
    for (; s->buffers; s->buffers = s->buffers->next) {
        if (s->buffers->source == FROM_MALLOC)
            free(s->buffers->memory);
        else if (s->buffers->source == FROM_MPI)
            MPI_Free_mem(s->buffers->memory);
        free(s->buffers->twin);
    }
    s->runs = NULL;
}

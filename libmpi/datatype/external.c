/* Converts to and from external32. */
#include "libmpi/datatype/external.h"

#include "libmpi/datatype/forms.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "conversion reverses the bytes");

/* One number: a basic element, or half of a complex one. */
struct number {
    const struct lam_type *type;
    size_t bytes, external_bytes;
};

static void reverse(unsigned char *to, const unsigned char *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        to[i] = from[bytes - 1 - i];
}

/* The byte that extends an integer whose highest byte is `top`. */
static unsigned char extension(const struct lam_type *type, unsigned char top)
{
    return type->class == LAM_CLASS_SIGNED && top >= 0x80 ? 0xff : 0;
}

static int encode(struct number number, const unsigned char *memory, unsigned char *external)
{
    if (number.type->form == LAM_FORM_LONG_DOUBLE) {
        long double value;
        memcpy(&value, memory, sizeof value);
        lam_quad quad = value;
        reverse(external, (const unsigned char *)&quad, sizeof quad);
        return MPI_SUCCESS;
    }
    reverse(external, memory, number.external_bytes);
    for (size_t i = number.external_bytes; i < number.bytes; i++) {
        if (memory[i] != extension(number.type, external[0]))
            return lam_fail(MPI_ERR_CONVERSION,
                            "a value of %s does not fit in the %zu bytes that external32 gives it",
                            number.type->name, number.external_bytes);
    }
    return MPI_SUCCESS;
}

static void decode(struct number number, unsigned char *memory, const unsigned char *external)
{
    reverse(memory, external, number.external_bytes);
    for (size_t i = number.external_bytes; i < number.bytes; i++)
        memory[i] = extension(number.type, external[0]);
    if (number.type->form == LAM_FORM_LONG_DOUBLE) {
        lam_quad quad;
        memcpy(&quad, memory, sizeof quad);
        union {
            unsigned char bytes[sizeof(long double)];
            long double value;
        } padded = {{0}};
        padded.value = (long double)quad;
        memcpy(memory, padded.bytes, sizeof padded);
    }
}

struct conversion {
    bool encoding;
    unsigned char *external; /* The next byte. */
    int rc;
};

static void convert_basic(struct conversion *conversion, unsigned char *memory, int64_t count,
                          const struct lam_type *type)
{
    int64_t parts = type->class == LAM_CLASS_COMPLEX ? 2 : 1;
    struct number number = {type, (size_t)(type->size / parts),
                            (size_t)(type->external_size / parts)};
    for (int64_t i = 0; i < count * parts && conversion->rc == MPI_SUCCESS; i++) {
        if (conversion->encoding)
            conversion->rc = encode(number, memory, conversion->external);
        else
            decode(number, memory, conversion->external);
        memory += number.bytes;
        conversion->external += number.external_bytes;
    }
}

static void convert(struct conversion *conversion, unsigned char *memory, int64_t count,
                    const struct lam_type *type)
{
    const struct lam_shape *shape = &type->shape;
    if (type->size == 0)
        return;
    if (!shape->blocks) {
        convert_basic(conversion, memory, count, type);
        return;
    }
    for (int64_t item = 0; item < count; item++, memory = lam_address_plus(memory, type->extent)) {
        for (int64_t repeat = 0; repeat < shape->repeats; repeat++) {
            for (int64_t i = 0; i < shape->block_count; i++) {
                const struct lam_block *block = &shape->blocks[i];
                convert(conversion,
                        lam_address_plus(memory, repeat * shape->stride + block->displacement),
                        block->length, block->type);
            }
        }
    }
}

int lam_external_encode(struct lam_buffer data, void *to)
{
    struct conversion conversion = {true, to, MPI_SUCCESS};
    convert(&conversion, data.base, data.count, data.type);
    return conversion.rc;
}

void lam_external_decode(const void *from, struct lam_buffer room)
{
    struct conversion conversion = {false, (unsigned char *)from, MPI_SUCCESS};
    convert(&conversion, room.base, room.count, room.type);
}

/* Hashes type signatures. A sequence is hashed as the digits of a number, so that sequences can be
 * joined and repeated without being spelt out. */
#include "libmpi/check/signature.h"

#include <stdio.h>

struct sequence {
    uint64_t value, scale; /* The scale is the base to the power of the length. */
};

static const uint64_t base = 0x9e3779b97f4a7c15U;
static const struct sequence empty = {0, 1};

static struct sequence join(struct sequence a, struct sequence b)
{
    return (struct sequence){a.value * b.scale + b.value, a.scale * b.scale};
}

static struct sequence repeat(struct sequence part, int64_t times)
{
    struct sequence whole = empty;
    for (; times > 0; times /= 2, part = join(part, part))
        if (times % 2)
            whole = join(whole, part);
    return whole;
}

/* Types that are held alike in memory, such as MPI_LONG and MPI_INT64_T, have the same digit. */
static uint64_t digit_of(const struct lam_type *basic)
{
    if (basic->class == LAM_CLASS_OTHER)
        return basic->basic + 1U;
    return (uint64_t)basic->class << 16 | (uint64_t)basic->form << 8;
}

static struct sequence of_items(const struct lam_type *type, int64_t bytes);

static struct sequence of_blocks(const struct lam_shape *shape, int64_t bytes)
{
    struct sequence whole = empty;
    for (const struct lam_block *block = shape->blocks; bytes > 0; block++) {
        int64_t taken = LAM_MIN(bytes, block->length * block->type->size);
        whole = join(whole, of_items(block->type, taken));
        bytes -= taken;
    }
    return whole;
}

static struct sequence of_items(const struct lam_type *type, int64_t bytes)
{
    if (bytes == 0 || type->size == 0)
        return empty;
    if (!type->shape.blocks)
        return repeat((struct sequence){digit_of(type), base}, (bytes - 1) / type->size + 1);
    int64_t round_bytes = type->size / type->shape.repeats, rounds = bytes / round_bytes;
    struct sequence round = rounds > 0 ? of_blocks(&type->shape, round_bytes) : empty;
    return join(repeat(round, rounds), of_blocks(&type->shape, bytes % round_bytes));
}

uint64_t lam_signature_hash(const struct lam_type *type, int64_t bytes)
{
    if (type->uniform == lam_type_of(LAM_ID_BYTE) || type->uniform == lam_type_of(LAM_ID_PACKED))
        return 0;
    return of_items(type, bytes).value;
}

struct lam_amount lam_amount_of(const struct lam_type *type, int64_t bytes)
{
    return (struct lam_amount){bytes, lam_signature_hash(type, bytes), type->basic};
}

struct lam_amount_words lam_amount_words(struct lam_amount amount)
{
    struct lam_amount_words words = {"nothing"};
    const struct lam_type *basic = lam_type_of_basic((uint8_t)amount.basic);
    bool mixed = amount.signature && basic == lam_type_of(LAM_ID_BYTE);
    if (mixed || amount.bytes % basic->size != 0)
        snprintf(words.text, sizeof words.text, "%jd bytes of %.24s", (intmax_t)amount.bytes,
                 mixed ? "a derived type" : basic->name);
    else if (amount.bytes > 0)
        snprintf(words.text, sizeof words.text, "%jd %.31s", (intmax_t)(amount.bytes / basic->size),
                 basic->name);
    return words;
}

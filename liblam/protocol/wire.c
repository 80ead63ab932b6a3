/* Writes and reads the fields of a message. */
#include "liblam/protocol/wire.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct lam_wire_block {
    struct lam_wire_block *next;
    max_align_t items[];
};

/* No item takes fewer bytes on the wire, which bounds what a false count can make us allocate. */
enum { SMALLEST_ITEM = 4 };

struct lam_wire lam_wire_borrow(const void *bytes, size_t length)
{
    return (struct lam_wire){.bytes = (char *)bytes, .length = length, .reading = true};
}

struct lam_wire lam_wire_copy(const struct lam_wire *wire)
{
    struct lam_wire copy = {.reading = true};
    lam_wire_put_rest(&copy, wire);
    return copy;
}

void lam_wire_destroy(struct lam_wire *wire)
{
    if (!wire)
        return;
    while (wire->blocks) {
        struct lam_wire_block *block = wire->blocks;
        wire->blocks = block->next;
        free(block);
    }
    if (wire->room)
        free(wire->bytes);
    *wire = (struct lam_wire){0};
}

void lam_wire_put_raw(struct lam_wire *wire, const void *bytes, size_t length)
{
    assert(wire->room > 0 || !wire->bytes); /* Borrowed bytes cannot grow. */
    if (length == 0)
        return;
    if (wire->length + length > wire->room) {
        wire->room = LAM_MAX(wire->length + length, 2 * wire->room + 64);
        wire->bytes = lam_reallocate(wire->bytes, wire->room, 1);
    }
    memcpy(wire->bytes + wire->length, bytes, length);
    wire->length += length;
}

void lam_wire_put_number(struct lam_wire *wire, int64_t number)
{
    lam_wire_put_raw(wire, &number, sizeof number);
}

void lam_wire_put_bytes(struct lam_wire *wire, const void *bytes, size_t length)
{
    lam_wire_put_number(wire, (int64_t)length);
    lam_wire_put_raw(wire, bytes, length);
}

void lam_wire_put_text(struct lam_wire *wire, const char *text)
{
    if (!text)
        text = "";
    lam_wire_put_bytes(wire, text, strlen(text) + 1);
}

void lam_wire_put_rest(struct lam_wire *wire, const struct lam_wire *other)
{
    if (other && other->at < other->length)
        lam_wire_put_raw(wire, other->bytes + other->at, other->length - other->at);
}

struct lam_wire *lam_wire_put_fields(struct lam_wire *wire, const struct lam_field *fields)
{
    for (const struct lam_field *field = fields; field->kind; field++) {
        if (field->kind == LAM_FIELD_RAW)
            lam_wire_put_raw(wire, field->data, (size_t)field->number);
        else if (field->kind == LAM_FIELD_NUMBER)
            lam_wire_put_number(wire, field->number);
        else if (field->kind == LAM_FIELD_BYTES)
            lam_wire_put_bytes(wire, field->data, (size_t)field->number);
        else if (field->kind == LAM_FIELD_TEXT)
            lam_wire_put_text(wire, field->data);
        else
            lam_wire_put_rest(wire, field->data);
    }
    return wire;
}

bool lam_wire_has_more(const struct lam_wire *wire)
{
    return wire->at < wire->length && !wire->failed;
}

/* The next `length` bytes, or NULL if the message has fewer. */
static const char *take(struct lam_wire *wire, size_t length)
{
    if (wire->failed || length > wire->length - wire->at) {
        wire->failed = true;
        return NULL;
    }
    wire->at += length;
    return length ? wire->bytes + wire->at - length : "";
}

void lam_wire_get_raw(struct lam_wire *wire, void *bytes, size_t length)
{
    const char *source = take(wire, length);
    if (source)
        memcpy(bytes, source, length);
    else
        memset(bytes, 0, length);
}

int64_t lam_wire_get_number(struct lam_wire *wire)
{
    int64_t number;
    lam_wire_get_raw(wire, &number, sizeof number);
    return number;
}

int lam_wire_get_int(struct lam_wire *wire)
{
    int64_t number = lam_wire_get_number(wire);
    if (number >= INT_MIN && number <= INT_MAX)
        return (int)number;
    wire->failed = true;
    return 0;
}

const void *lam_wire_get_bytes(struct lam_wire *wire, size_t *length)
{
    size_t claimed = (size_t)lam_wire_get_number(wire);
    const char *bytes = take(wire, claimed);
    *length = bytes ? claimed : 0;
    return bytes ? bytes : "";
}

const char *lam_wire_get_text(struct lam_wire *wire)
{
    size_t length;
    const char *text = lam_wire_get_bytes(wire, &length);
    if (length > 0 && text[length - 1] == '\0')
        return text;
    wire->failed = true;
    return "";
}

struct lam_wire lam_wire_get_reader(struct lam_wire *wire)
{
    size_t length;
    const void *bytes = lam_wire_get_bytes(wire, &length);
    return lam_wire_borrow(bytes, length);
}

void lam_wire_code_raw(struct lam_wire *wire, void *bytes, size_t length)
{
    if (wire->reading)
        lam_wire_get_raw(wire, bytes, length);
    else
        lam_wire_put_raw(wire, bytes, length);
}

void lam_wire_code_int(struct lam_wire *wire, int *number)
{
    if (wire->reading)
        *number = lam_wire_get_int(wire);
    else
        lam_wire_put_number(wire, *number);
}

void lam_wire_code_bool(struct lam_wire *wire, bool *flag)
{
    if (wire->reading)
        *flag = lam_wire_get_number(wire) != 0;
    else
        lam_wire_put_number(wire, *flag);
}

void lam_wire_code_text(struct lam_wire *wire, const char **text)
{
    if (wire->reading)
        *text = lam_wire_get_text(wire);
    else
        lam_wire_put_text(wire, *text);
}

void lam_wire_code_texts(struct lam_wire *wire, const char ***texts)
{
    int count = wire->reading ? 0 : (int)lam_texts_count(*texts);
    *texts = lam_wire_code_array(wire, *texts, &count, sizeof **texts);
    for (int i = 0; i < count; i++)
        lam_wire_code_text(wire, &(*texts)[i]);
}

void *lam_wire_code_array(struct lam_wire *wire, void *items, int *count, size_t item_bytes)
{
    lam_wire_code_int(wire, count);
    if (!wire->reading)
        return items;
    if (*count < 0 || (size_t)*count > (wire->length - wire->at) / SMALLEST_ITEM) {
        wire->failed = true;
        *count = 0;
    }
    struct lam_wire_block *block = lam_allocate(1, sizeof *block + (*count + 1) * item_bytes);
    block->next = wire->blocks;
    wire->blocks = block;
    return block->items;
}

void *lam_wire_code_items(struct lam_wire *wire, void *items, int *count, size_t item_bytes)
{
    items = lam_wire_code_array(wire, items, count, item_bytes);
    if (*count > 0)
        lam_wire_code_raw(wire, items, *count * item_bytes);
    return items;
}

/* The codec for everything that commands, ranks and daemons say to each other.
 *
 * Both ends have one byte order and word size (see struct lam_greeting), so values are stored as
 * they lie in memory. A number takes 8 bytes. A run of bytes is a number, its length, and then the
 * bytes; a text is a run that ends with its NUL.
 *
 * Reading never fails on the spot: past the end, or at a malformed value, it sets `failed` and
 * yields zeros and empty texts. So read a whole message, then check `failed` once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* {0} is an empty message, ready for writing. */
struct lam_wire {
    char *bytes;
    size_t length;
    size_t room; /* 0 if the bytes are borrowed. */
    size_t at;   /* Where reading goes on. */
    bool reading, failed;
    struct lam_wire_block *blocks; /* The arrays that reading has allocated. */
};

/* Precedes each message on a connection. */
struct lam_wire_header {
    uint32_t length; /* Of the message alone. */
    uint32_t type;   /* enum lam_message_type */
};

enum { LAM_WIRE_MAX = 16 << 20 };

/* A reader of bytes that stay the caller's. */
struct lam_wire lam_wire_borrow(const void *bytes, size_t length);

/* A reader with its own copy of what `wire` has not yet read. */
struct lam_wire lam_wire_copy(const struct lam_wire *wire);

/* Frees the bytes and all that was read from them, and leaves an empty message. Takes NULL too. */
void lam_wire_destroy(struct lam_wire *wire);

void lam_wire_put_raw(struct lam_wire *wire, const void *bytes, size_t length);
void lam_wire_put_number(struct lam_wire *wire, int64_t number);
void lam_wire_put_bytes(struct lam_wire *wire, const void *bytes, size_t length);
void lam_wire_put_text(struct lam_wire *wire, const char *text); /* NULL is sent as "". */

/* Appends what `other` has not yet read. NULL is an empty message. */
void lam_wire_put_rest(struct lam_wire *wire, const struct lam_wire *other);

/* A whole message as one expression, with a field for each of the five calls above:
 *
 *     lam_link_send(link, LAM_ENDED, LAM_WIRE(LAM_NUMBER(status), LAM_TEXT(reason)));
 *
 * The pointer holds until the end of the block, by when the message must be sent or destroyed. */
#define LAM_WIRE(...) \
    lam_wire_put_fields(&(struct lam_wire){0}, (const struct lam_field[]){__VA_ARGS__, {0}})
#define LAM_RAW(object) ((struct lam_field){LAM_FIELD_RAW, &(object), sizeof(object)})
#define LAM_NUMBER(number) ((struct lam_field){LAM_FIELD_NUMBER, NULL, (int64_t)(number)})
#define LAM_BYTES(bytes, length) ((struct lam_field){LAM_FIELD_BYTES, bytes, (int64_t)(length)})
#define LAM_TEXT(text) ((struct lam_field){LAM_FIELD_TEXT, text, 0})
#define LAM_REST(other) ((struct lam_field){LAM_FIELD_REST, other, 0})

struct lam_field {
    enum {
        LAM_FIELD_RAW = 1,
        LAM_FIELD_NUMBER,
        LAM_FIELD_BYTES,
        LAM_FIELD_TEXT,
        LAM_FIELD_REST
    } kind;
    const void *data;
    int64_t number; /* Or the length. */
};

/* Appends a list of fields that ends with {0}, and returns `wire`. */
struct lam_wire *lam_wire_put_fields(struct lam_wire *wire, const struct lam_field *fields);

/* Whether there is more to read. */
bool lam_wire_has_more(const struct lam_wire *wire);

/* Bytes and texts are returned in place, and last as long as the message. */
void lam_wire_get_raw(struct lam_wire *wire, void *bytes, size_t length);
int64_t lam_wire_get_number(struct lam_wire *wire);
int lam_wire_get_int(struct lam_wire *wire);
const void *lam_wire_get_bytes(struct lam_wire *wire, size_t *length);
const char *lam_wire_get_text(struct lam_wire *wire);
struct lam_wire lam_wire_get_reader(struct lam_wire *wire); /* Of a run of bytes. */

/* These write if the message is being written and read if it is being read, so that one function
 * describes a structure in both directions. */
void lam_wire_code_raw(struct lam_wire *wire, void *bytes, size_t length);
void lam_wire_code_int(struct lam_wire *wire, int *number);
void lam_wire_code_bool(struct lam_wire *wire, bool *flag);
void lam_wire_code_text(struct lam_wire *wire, const char **text);
void lam_wire_code_texts(struct lam_wire *wire, const char ***texts); /* A NULL ends the list. */

/* Codes `count`, and returns the array whose items the caller then codes: `items` when writing, and
 * when reading, zeroed room for one more than `count`, which the message owns. */
void *lam_wire_code_array(struct lam_wire *wire, void *items, int *count, size_t item_bytes);

/* The same, and codes the items too, as they lie in memory. */
void *lam_wire_code_items(struct lam_wire *wire, void *items, int *count, size_t item_bytes);

/* Decodes a message's data. */
#include "tools/mpimsg/contents.h"

#include "liblam/util/memory.h"
#include "tools/common/format/table.h"

#include <inttypes.h>
#include <string.h>

enum { ITEMS_PER_LINE = 8 };

union item {
    unsigned char bytes[LAM_ITEM_BYTES];
    uint8_t bits8;
    uint16_t bits16;
    uint32_t bits32;
    uint64_t bits64;
    float single;
    double real;
};

static struct lam_cell format_integer(const union item *item, size_t size, bool is_signed)
{
    uint64_t bits = size == 1   ? item->bits8
                    : size == 2 ? item->bits16
                    : size == 4 ? item->bits32
                                : item->bits64;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (is_signed)
        return lam_cell_format("%" PRId64, (int64_t)((bits ^ sign) - sign));
    return lam_cell_format("%" PRIu64, bits);
}

static struct lam_cell format_item(const struct lam_snapshot *snapshot, int64_t index)
{
    const struct lam_record_message *message = snapshot->messages;
    size_t size = message->bytes / message->count;
    union item item;
    memcpy(&item, snapshot->contents + index * size, size);
    struct lam_cell cell;
    switch (message->notation) {
    case LAM_AS_SIGNED:
    case LAM_AS_UNSIGNED:
        return format_integer(&item, size, message->notation == LAM_AS_SIGNED);
    case LAM_AS_REAL:
        return size == sizeof(float) ? lam_cell_format("%.7g", item.single)
                                     : lam_cell_format("%.15g", item.real);
    case LAM_AS_TEXT:
        return lam_cell_format(item.bits8 >= ' ' && item.bits8 <= '~' ? "%c" : "\\x%02x",
                               item.bits8);
    default:
        for (size_t i = 0; i < size; i++)
            sprintf(cell.text + 2 * i, "%02x", item.bytes[i]);
        return cell;
    }
}

static int64_t items_at_hand(const struct lam_snapshot *snapshot, int64_t limit)
{
    const struct lam_record_message *message = snapshot->messages;
    if (message->count == 0)
        return 0;
    return LAM_MIN(limit, (int64_t)(snapshot->content_bytes / (message->bytes / message->count)));
}

json_t *lam_contents_list(const struct lam_snapshot *snapshot, int64_t limit)
{
    int notation = snapshot->messages->notation;
    int64_t count = items_at_hand(snapshot, limit);
    if (count == 0 && snapshot->messages->count > 0)
        return json_null();
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        /* What JSON has no number for, such as nan, stays a string. */
        struct lam_cell item = format_item(snapshot, i);
        bool is_number = notation != LAM_AS_TEXT && notation != LAM_AS_BYTES;
        json_t *number = is_number ? json_loads(item.text, JSON_DECODE_ANY, NULL) : NULL;
        json_array_append_new(list, number ? number : json_string(item.text));
    }
    return list;
}

void lam_contents_print(const struct lam_snapshot *snapshot, int64_t limit)
{
    int64_t count = items_at_hand(snapshot, limit), all = snapshot->messages->count;
    bool is_text = snapshot->messages->notation == LAM_AS_TEXT;
    int per_line = is_text ? ITEMS_PER_LINE * ITEMS_PER_LINE : ITEMS_PER_LINE;
    for (int64_t i = 0; i < count; i++) {
        if (i % per_line == 0)
            printf("%8" PRId64 ":", i);
        printf("%s%s", is_text && i % per_line ? "" : " ", format_item(snapshot, i).text);
        if (i % per_line == per_line - 1 || i == count - 1)
            putchar('\n');
    }
    if (count == 0 && all > 0)
        puts("    Its data is still with the sender, which waits for a receive.");
    else if (count < all)
        printf("    and %" PRId64 " more; -e sets how many are shown\n", all - count);
}

/* What a link of the tcp RPI keeps for resending. */
#include "rpi/tcp/outbox.h"

#include "unit.h"

enum { STREAM_BYTES = 1 << 20, PARTS_MAX = 1024 };

static char stream[STREAM_BYTES], lent[STREAM_BYTES];
static struct lam_tcp_blocks blocks;
static struct lam_outbox outbox;

static int set_up(void **state __attribute__((unused)))
{
    for (size_t i = 0; i < STREAM_BYTES; i++)
        stream[i] = lent[i] = (char)(i * 31 + i / 251);
    lam_outbox_create(&outbox, &blocks);
    return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
    lam_outbox_clear(&outbox);
    lam_tcp_blocks_trim(&blocks);
    return 0;
}

static void copy(size_t count)
{
    lam_outbox_copy(&outbox, &(struct lam_data){.base = stream}, outbox.end, count);
}

static void borrow(size_t count, bool ends_loan)
{
    lam_outbox_borrow(&outbox, lent + outbox.end, count, ends_loan);
}

static void assert_holds_stream_from(uint64_t position)
{
    struct iovec parts[PARTS_MAX];
    int count = lam_outbox_gather(&outbox, position, parts, PARTS_MAX);
    for (int i = 0; i < count; position += parts[i++].iov_len)
        assert_int_equal(memcmp(parts[i].iov_base, stream + position, parts[i].iov_len), 0);
    assert_int_equal(position, outbox.end);
}

UNIT_TEST(it_can_resend_from_any_byte_that_is_not_acknowledged)
{
    static const size_t counts[] = {1, 48, 975, 1024, 1025, 65535, 65536, 65537, 200000};
    for (size_t i = 0; i < LAM_LENGTH(counts); i++) {
        uint64_t start = outbox.end;
        copy(counts[i]);
        borrow(counts[i], false);
        for (uint64_t at = start + counts[i] - 1; at <= start + counts[i] + 1; at++)
            assert_holds_stream_from(at);
        lam_outbox_acknowledge(&outbox, start + 1 + (i % 3) * (2 * counts[i] - 1) / 2);
        assert_holds_stream_from(outbox.acknowledged);
    }
}

UNIT_TEST(a_loan_ends_with_its_last_byte)
{
    copy(48);
    borrow(1000, false);
    copy(48);
    borrow(1000, true);
    assert_int_equal(lam_outbox_copied_bytes(&outbox), 96);
    assert_int_equal(lam_outbox_acknowledge(&outbox, 500), 0);
    assert_int_equal(lam_outbox_copied_bytes(&outbox), 48);
    assert_int_equal(lam_outbox_acknowledge(&outbox, outbox.end - 1), 0);
    assert_int_equal(lam_outbox_acknowledge(&outbox, outbox.end), 1);
    assert_int_equal(outbox.borrowed_bytes, 0);
}

UNIT_TEST(copied_loans_no_longer_need_their_memory)
{
    for (int loan = 0; loan < 2; loan++) {
        copy(48);
        borrow(100000, true);
    }
    copy(10);
    lam_outbox_acknowledge(&outbox, 777);
    assert_int_equal(lam_outbox_copy_loans(&outbox), 2);
    memset(lent, 0, sizeof lent);
    copy(10);
    assert_holds_stream_from(777);
    assert_int_equal(lam_outbox_copied_bytes(&outbox), outbox.end - 777);
    assert_int_equal(lam_outbox_acknowledge(&outbox, outbox.end), 0);
}

#define WITH_OUTBOX(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_OUTBOX(it_can_resend_from_any_byte_that_is_not_acknowledged),
        WITH_OUTBOX(a_loan_ends_with_its_last_byte),
        WITH_OUTBOX(copied_loans_no_longer_need_their_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

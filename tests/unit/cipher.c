/* The sealed records of the tcp RPI. */
#include "rpi/tcp/cipher.h"

#include "unit.h"

static const char text[] = "a record of some length";
static const unsigned char key[LAM_KEY_BYTES] = {1, 2, 3};

struct sealed {
    char bytes[sizeof text + LAM_CIPHER_OVERHEAD_BYTES];
    char slack[256]; /* A changed length leads here. */
};

static struct sealed seal(bool aes, uint64_t count, int records)
{
    struct lam_cipher cipher;
    struct sealed record = {0};
    lam_cipher_create(&cipher, key, aes);
    cipher.count = count;
    for (int i = 0; i < records; i++)
        lam_cipher_seal(&cipher, record.bytes, text, sizeof text);
    lam_cipher_destroy(&cipher);
    return record;
}

static bool opens(struct sealed record, bool aes, uint64_t count)
{
    struct lam_cipher cipher;
    char opened[sizeof record] = {0}, zeros[sizeof record] = {0};
    lam_cipher_create(&cipher, key, aes);
    cipher.count = count;
    bool genuine = lam_cipher_open(&cipher, opened, record.bytes);
    assert_memory_equal(opened, genuine ? text : zeros, genuine ? sizeof text : sizeof zeros);
    lam_cipher_destroy(&cipher);
    return genuine;
}

UNIT_TEST(a_record_opens_only_in_its_turn_and_with_its_cipher)
{
    for (int aes = 0; aes < 2; aes++) {
        struct sealed second = seal(aes, 0, 2);
        assert_true(opens(second, aes, 1));
        assert_false(opens(second, aes, 0));
        assert_false(opens(second, aes, 2));
        assert_false(opens(second, !aes, 1));
    }
}

UNIT_TEST(a_change_to_any_byte_leaves_nothing_behind)
{
    for (int aes = 0; aes < 2; aes++) {
        for (size_t at = 0; at < sizeof text + LAM_CIPHER_OVERHEAD_BYTES; at++) {
            struct sealed record = seal(aes, 0, 1);
            record.bytes[at] ^= 1;
            if (lam_cipher_length(record.bytes) < sizeof record.slack)
                assert_false(opens(record, aes, 0));
        }
    }
}

UNIT_TEST(a_key_that_is_used_up_gives_way_to_another)
{
    struct sealed renewed = seal(true, LAM_CIPHER_RECORDS_PER_KEY - 1, 2);
    assert_true(opens(renewed, true, LAM_CIPHER_RECORDS_PER_KEY));
    assert_false(opens(renewed, true, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_opens_only_in_its_turn_and_with_its_cipher),
        cmocka_unit_test(a_change_to_any_byte_leaves_nothing_behind),
        cmocka_unit_test(a_key_that_is_used_up_gives_way_to_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

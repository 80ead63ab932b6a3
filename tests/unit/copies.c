/* The library's own loops for long copies, at every alignment. */
#include "rpi/transport/data.h"
#include "tests/unit/unit.h"

enum { LINE = 64, LONGEST = 20000, GUARD = 0xa5 };

static _Alignas(LINE) unsigned char source[LONGEST + LINE], target[LONGEST + 2 * LINE],
    expected[sizeof target];

static void check(void (*copy)(void *to, const void *from, size_t bytes))
{
    static const size_t lengths[] = {0, 1, 63, 64, 65, 2048, 2049, 2176, 4095, 8193, LONGEST};
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (unsigned char)(i + i / 251);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        for (size_t to = 0; to < LINE; to++) {
            size_t from = to * 7 % LINE;
            memset(target, GUARD, sizeof target);
            memset(expected, GUARD, sizeof expected);
            memcpy(expected + to, source + from, lengths[i]);
            copy(target + to, source + from, lengths[i]);
            assert_int_equal(memcmp(target, expected, sizeof target), 0);
        }
    }
}

static void pack(const struct lam_layout *layout, const void *base, uint64_t offset, void *to,
                 size_t bytes)
{
    (void)layout;
    memcpy(to, (const char *)base + offset, bytes);
}

static void pack_past_cache(void *to, const void *from, size_t bytes)
{
    struct lam_data data = {(void *)from, bytes, &(struct lam_layout){.pack = pack}};
    lam_data_read_past_cache(&data, 0, to, bytes / 3);
    lam_data_read_past_cache(&data, bytes / 3, (char *)to + bytes / 3, bytes - bytes / 3);
}

UNIT_TEST(a_long_copy_changes_only_its_target)
{
    check(lam_copy_long);
}

UNIT_TEST(so_does_one_past_the_cache)
{
    check(lam_copy_past_cache);
    check(pack_past_cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_copy_changes_only_its_target),
        cmocka_unit_test(so_does_one_past_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

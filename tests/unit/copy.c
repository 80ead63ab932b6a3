/* Copying a span, at each length and distance where the method changes. */
#include "liblam/util/memory.h"
#include "rpi/transport/data.h"
#include "tests/unit/unit.h"

enum { PAGE = 4096, MOST = 512 << 10, GUARD = 0xff };

static _Alignas(PAGE) unsigned char source[MOST + PAGE], target[MOST + 3 * PAGE];

UNIT_TEST(a_copy_writes_its_bytes_and_no_others)
{
    static const size_t lengths[] = {0,    1,    3,    4,    7,    8,        16,   17,      2047,
                                     2048, 2049, 4095, 4096, 4097, MOST - 1, MOST, MOST + 1};
    static const size_t distances[] = {0, 1, 16, 31, 32, PAGE - 1};
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (unsigned char)(i % 251);
    for (size_t i = 0; i < LAM_LENGTH(lengths); i++) {
        for (size_t j = 0; j < LAM_LENGTH(distances); j++) {
            unsigned char *to = target + PAGE + distances[j];
            memset(target, GUARD, sizeof target);
            lam_copy(to, source, lengths[i]);
            assert_memory_equal(to, source, lengths[i]);
            assert_int_equal(to[-1], GUARD);
            assert_int_equal(to[lengths[i]], GUARD);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_writes_its_bytes_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

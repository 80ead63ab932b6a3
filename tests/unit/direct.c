/* Which messages the kernel copies. The process reads from itself. */
#include "rpi/shm/direct.h"
#include "rpi/transport/data.h"
#include "tests/unit/unit.h"

enum { PAGE = 4096, BYTES = 32 * PAGE };

static _Alignas(PAGE) char source[BYTES], target[BYTES + PAGE];

static struct lam_direct direct;

static bool is_copied(char *to)
{
    struct lam_shared_copy copy = {0};
    struct lam_rpi_region region;
    memset(source, 'x', sizeof source);
    memset(target, 0, sizeof target);
    lam_direct_describe(&direct, source, &region);
    bool copied = lam_direct_read(&direct, &copy, &region, to, BYTES, false);
    if (copied)
        assert_memory_equal(to, source, BYTES);
    return copied;
}

UNIT_TEST(a_copy_that_would_stall_is_left_to_cells_and_not_timed)
{
    lam_direct_start(&direct, LAM_DIRECT_ALWAYS, false);
    if (!is_copied(target))
        skip(); /* The kernel refuses. */
    for (int ahead = 0; ahead <= 32; ahead++) {
        char *to = target + ahead;
        bool stalls = lam_string_copy_stalls((uintptr_t)to, (uintptr_t)source);
        assert_true(!stalls || (ahead > 0 && ahead < 32));
        for (int crowded = 0; crowded <= 1; crowded++) {
            lam_direct_start(&direct, LAM_DIRECT_IF_FASTER, crowded);
            assert_int_equal(is_copied(to), !stalls);
            assert_int_equal(direct.tuner.messages, !stalls && !crowded);
        }
        lam_direct_start(&direct, LAM_DIRECT_ALWAYS, false);
        assert_true(is_copied(to));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_that_would_stall_is_left_to_cells_and_not_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

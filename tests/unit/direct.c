/* What the kernel copies. The process is its own peer. */
#include "rpi/shm/direct.h"
#include "rpi/transport/data.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, BYTES = 32 * PAGE };

static _Alignas(PAGE) char source[BYTES], target[BYTES + PAGE];

static struct lam_direct direct;
static struct lam_direct_peer peer;
static struct lam_mailbox mailbox;

static bool is_copied(char *to)
{
    struct lam_shared_copy copy = {0};
    struct lam_rpi_region region;
    memset(source, 'x', sizeof source);
    memset(target, 0, sizeof target);
    lam_direct_describe(&direct, source, BYTES, &region);
    bool copied = lam_direct_read(&direct, &peer, &copy, &region, to, BYTES, false);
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
            peer = (struct lam_direct_peer){0};
            assert_int_equal(is_copied(to), !stalls);
            assert_int_equal(peer.kernel_prices.sizes[0].messages, !stalls && !crowded);
        }
        lam_direct_start(&direct, LAM_DIRECT_ALWAYS, false);
        assert_true(is_copied(to));
    }
}

static bool is_put(void *to)
{
    struct lam_visit visit = {source, (uintptr_t)to, BYTES, true};
    return lam_direct_visit(&direct, &peer, &mailbox, &visit);
}

static void open_door(void)
{
    peer = (struct lam_direct_peer){0};
    lam_direct_start(&direct, LAM_DIRECT_ALWAYS, false);
    lam_direct_open_door(&direct, &mailbox.door);
    if (!is_put(target))
        skip(); /* The kernel refuses. */
}

UNIT_TEST(a_bad_buffer_does_not_count_as_a_refusal)
{
    open_door();
    void *closed = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_false(is_put(closed));
    assert_true(is_put(target));
    munmap(closed, BYTES);
}

UNIT_TEST(a_process_without_the_mark_is_not_written_to)
{
    open_door();
    direct.mark++;
    target[0] = (char)~source[0];
    assert_false(is_put(target));
    assert_int_not_equal(target[0], source[0]);
}

static void *leave_late(void *unused)
{
    while (mailbox.door.open)
        usleep(100);
    mailbox.door.visitors--;
    return unused;
}

UNIT_TEST(a_door_closes_behind_its_last_visitor)
{
    open_door();
    pthread_t visitor;
    mailbox.door.visitors++;
    assert_int_equal(pthread_create(&visitor, NULL, leave_late, NULL), 0);
    lam_direct_close_door(&mailbox.door);
    assert_int_equal(mailbox.door.visitors, 0);
    assert_false(is_put(target));
    pthread_join(visitor, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_that_would_stall_is_left_to_cells_and_not_timed),
        cmocka_unit_test(a_bad_buffer_does_not_count_as_a_refusal),
        cmocka_unit_test(a_process_without_the_mark_is_not_written_to),
        cmocka_unit_test(a_door_closes_behind_its_last_visitor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

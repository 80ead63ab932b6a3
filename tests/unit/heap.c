/* The shared heap. The process is its own peer. */
#include "liblam/rank/heap.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, HEAP_BYTES = 128 * MIB, MOST_BLOCKS = 1024 };

static char *allocate(size_t bytes)
{
    return lam_heap_allocate(bytes, 64, HEAP_BYTES);
}

static void release(void *block)
{
    assert_int_equal(lam_heap_free(block), LAM_HEAP_FREED);
}

static char *as_a_peer_sees(const char *block, size_t bytes)
{
    struct lam_heap_name name = lam_heap_holding(block, bytes);
    return lam_heap_reach(&name, (uintptr_t)block, bytes);
}

static bool is_in_memory(char *page)
{
    unsigned char state;
    assert_int_equal(mincore(page, 1, &state), 0);
    return state & 1;
}

UNIT_TEST(a_peer_sees_a_block_and_nothing_outside_the_heap)
{
    char *block = allocate(MIB), *seen = as_a_peer_sees(block, MIB), local;
    assert_ptr_not_equal(seen, block);
    block[MIB - 1] = 'a';
    assert_int_equal(seen[MIB - 1], 'a');
    assert_ptr_equal(as_a_peer_sees(block + 5, 1), seen + 5);
    assert_null(as_a_peer_sees(&local, 1));
    assert_null(as_a_peer_sees(block, HEAP_BYTES + 1));
    struct lam_heap_name gone = lam_heap_holding(block, 1);
    gone.ticket ^= INT64_C(1) << 40;
    assert_null(lam_heap_reach(&gone, (uintptr_t)block, 1));
    release(block);
}

UNIT_TEST(only_the_start_of_a_block_can_be_freed_and_only_once)
{
    char *block = allocate(MIB), local;
    assert_int_equal(lam_heap_free(&local), LAM_HEAP_FOREIGN);
    assert_int_equal(lam_heap_free(NULL), LAM_HEAP_FOREIGN);
    assert_int_equal(lam_heap_free(block + 64), LAM_HEAP_NO_BLOCK);
    release(block);
    assert_int_equal(lam_heap_free(block), LAM_HEAP_NO_BLOCK);
}

UNIT_TEST(gaps_are_joined_and_used_again)
{
    char *first = allocate(MIB), *second = allocate(MIB), *rest = allocate(HEAP_BYTES - 2 * MIB);
    assert_null(allocate(1));
    release(first);
    assert_null(allocate(MIB + 1));
    release(second);
    assert_ptr_equal(allocate((size_t)2 * MIB), first);
    release(first);
    release(rest);
}

UNIT_TEST(a_block_has_the_alignment_asked_for)
{
    char *small = allocate(1), *aligned = lam_heap_allocate(1, (size_t)8 * MIB, HEAP_BYTES);
    assert_int_equal((uintptr_t)aligned % (uintptr_t)(8 * MIB), 0);
    release(aligned);
    release(small);
}

UNIT_TEST(the_number_of_blocks_is_bounded)
{
    char *blocks[MOST_BLOCKS];
    for (int i = 0; i < MOST_BLOCKS; i++)
        blocks[i] = allocate(1);
    assert_null(allocate(1));
    for (int i = 0; i < MOST_BLOCKS; i++)
        release(blocks[i]);
}

UNIT_TEST(a_large_gap_keeps_only_its_first_pages)
{
    enum { BLOCKS = 16, BYTES = HEAP_BYTES / BLOCKS };
    for (int backwards = 0; backwards <= 1; backwards++) {
        char *blocks[BLOCKS];
        for (int i = 0; i < BLOCKS; i++)
            *(blocks[i] = allocate(BYTES)) = 1;
        for (int i = 0; i < BLOCKS; i++)
            release(blocks[backwards ? BLOCKS - 1 - i : i]);
        for (int i = 0; i < BLOCKS; i++)
            assert_int_equal(is_in_memory(blocks[i]), i * BYTES < 32 * MIB);
    }
}

UNIT_TEST(a_child_has_a_private_copy)
{
    char *block = memset(allocate(MIB), 'a', MIB), byte;
    int go[2], status;
    assert_int_equal(pipe(go), 0);
    pid_t child = fork();
    if (child == 0) {
        bool right = read(go[0], &byte, 1) == 1 && block[0] == 'a' && block[MIB - 1] == 'a' &&
                     !as_a_peer_sees(block, MIB) && !allocate(MIB);
        block[1] = 'c';
        _exit(right && lam_heap_free(block) == LAM_HEAP_FREED ? 0 : 1);
    }
    block[0] = 'p';
    assert_int_equal(write(go[1], "", 1), 1);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_memory_equal(as_a_peer_sees(block, MIB), "pa", 2);
    close(go[0]);
    close(go[1]);
    release(block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_peer_sees_a_block_and_nothing_outside_the_heap),
        cmocka_unit_test(only_the_start_of_a_block_can_be_freed_and_only_once),
        cmocka_unit_test(gaps_are_joined_and_used_again),
        cmocka_unit_test(a_block_has_the_alignment_asked_for),
        cmocka_unit_test(the_number_of_blocks_is_bounded),
        cmocka_unit_test(a_large_gap_keeps_only_its_first_pages),
        cmocka_unit_test(a_child_has_a_private_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

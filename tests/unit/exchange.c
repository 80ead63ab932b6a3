/* The key exchange, and messages that are sealed with its keys. */
#include "liblam/util/seal.h"
#include "tests/unit/unit.h"

static const unsigned char secret[LAM_KEY_BYTES] = {1}, other_secret[LAM_KEY_BYTES] = {2};
static const struct lam_exchange_terms usual = {secret, "ab", 2};

struct pair {
    struct lam_seal ours, theirs;
};

static struct pair agree(struct lam_exchange_terms ours, struct lam_exchange_terms theirs)
{
    struct pair pair = {0};
    struct lam_exchange initiator, responder;
    lam_exchange_begin(&initiator, true);
    lam_exchange_begin(&responder, false);
    assert_true(lam_exchange_finish(&initiator, responder.offer, ours, &pair.ours.keys));
    assert_true(lam_exchange_finish(&responder, initiator.offer, theirs, &pair.theirs.keys));
    assert_memory_equal(initiator.private_key, (char[LAM_KEY_BYTES]){0}, LAM_KEY_BYTES);
    return pair;
}

static void assert_unrelated(const struct lam_direction_keys *a, const struct lam_direction_keys *b)
{
    assert_memory_not_equal(a->key, b->key, sizeof a->key);
    assert_memory_not_equal(a->proof, b->proof, sizeof a->proof);
}

UNIT_TEST(both_ends_get_a_fresh_key_for_each_direction)
{
    const struct lam_exchange_terms cases[] = {usual, {0}};
    for (int i = 0; i < 2; i++) {
        struct pair pair = agree(cases[i], cases[i]), next = agree(cases[i], cases[i]);
        const struct lam_keys *ours = &pair.ours.keys, *theirs = &pair.theirs.keys;
        assert_memory_equal(&ours->sending, &theirs->receiving, sizeof ours->sending);
        assert_memory_equal(&ours->receiving, &theirs->sending, sizeof ours->sending);
        assert_unrelated(&ours->sending, &ours->receiving);
        assert_unrelated(&ours->sending, &next.ours.keys.sending);
    }
}

UNIT_TEST(other_terms_give_other_keys)
{
    const struct lam_exchange_terms cases[] = {
        {other_secret, "ab", 2}, {NULL, "ab", 2}, {secret, "ac", 2}, {secret, NULL, 0}};
    for (int i = 0; i < 4; i++) {
        struct pair pair = agree(usual, cases[i]);
        assert_unrelated(&pair.ours.keys.sending, &pair.theirs.keys.receiving);
        assert_unrelated(&pair.ours.keys.receiving, &pair.theirs.keys.sending);
    }
}

UNIT_TEST(an_offer_that_would_fix_the_result_is_refused)
{
    struct lam_exchange exchange;
    struct lam_keys keys;
    lam_exchange_begin(&exchange, true);
    assert_false(lam_exchange_finish(&exchange, (unsigned char[LAM_OFFER_BYTES]){0}, usual, &keys));
}

struct sealed {
    unsigned char bytes[4 + LAM_SEAL_TAG_BYTES];
};

static bool opens(struct lam_seal seal, uint32_t type, struct sealed message)
{
    return lam_seal_open(&seal, type, message.bytes, 4);
}

UNIT_TEST(a_sealed_message_opens_once_and_only_as_it_was_sent)
{
    struct pair pair = agree(usual, usual);
    struct sealed first = {"one"}, second = {"two"};
    lam_seal_close(&pair.ours, 7, first.bytes, 4);
    lam_seal_close(&pair.ours, 7, second.bytes, 4);
    struct sealed altered = first, replayed = first;
    altered.bytes[0] ^= 1;
    assert_false(opens(pair.theirs, 7, altered));
    assert_false(opens(pair.theirs, 8, first));
    assert_false(opens(pair.theirs, 7, second));
    assert_false(opens(pair.ours, 7, first));
    assert_true(lam_seal_open(&pair.theirs, 7, first.bytes, 4));
    assert_string_equal((char *)first.bytes, "one");
    assert_false(opens(pair.theirs, 7, replayed));
    assert_true(opens(pair.theirs, 7, second));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_get_a_fresh_key_for_each_direction),
        cmocka_unit_test(other_terms_give_other_keys),
        cmocka_unit_test(an_offer_that_would_fix_the_result_is_refused),
        cmocka_unit_test(a_sealed_message_opens_once_and_only_as_it_was_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

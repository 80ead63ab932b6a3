/* Location words. */
#include "liblam/universe/location.h"
#include "liblam/util/memory.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

static const struct lam_location_node nodes[] = {{0, 2, true}, {1, 1, false}, {3, 3, true}};
static const struct lam_location_map map = {nodes, LAM_LENGTH(nodes), .here = 3, .origin = 1};
static struct lam_error error;

UNIT_TEST(words_become_node_ids)
{
    static const char *const cases[][2] = {
        {"N", "03"},       {"C", "00333"},      {"h", "3"},     {"o", "1"},
        {"n0-1,3", "013"}, {"n3,n0-n1", "301"}, {"c0,0", "00"}, {"c1-4", "0133"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        struct lam_location_list list = {0};
        assert_int_equal(lam_location_append(&list, cases[i][0], &map, &error), 0);
        assert_int_equal(list.count, strlen(cases[i][1]));
        for (size_t k = 0; k < list.count; k++)
            assert_int_equal(list.nodes[k], cases[i][1][k] - '0');
        free(list.nodes);
    }
}

UNIT_TEST(a_refused_word_leaves_the_list_alone)
{
    static const char *const cases[][2] = {
        {"n0-3", "no node n2"},
        {"c0-6", "no CPU c6; the last one is c5"},
        {"c0-99999999999999999999", "no CPU"},
        {"n3-0", "backwards"},
        {"x1", "not a location"},
    };
    struct lam_location_list list = {0};
    assert_int_equal(lam_location_append(&list, "h", &map, &error), 0);
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        assert_int_equal(lam_location_append(&list, cases[i][0], &map, &error), -1);
        assert_contains(error.text, cases[i][1]);
        assert_int_equal(list.count, 1);
    }
    free(list.nodes);
}

UNIT_TEST(program_names_are_not_locations)
{
    static const char *const words[] = {"", "n", "cat", "n1x", "n1,", "n1-", "n-1", "No", "c0,n1"};
    for (size_t i = 0; i < LAM_LENGTH(words); i++)
        assert_false(lam_location_is_word(words[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_become_node_ids),
        cmocka_unit_test(a_refused_word_leaves_the_list_alone),
        cmocka_unit_test(program_names_are_not_locations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

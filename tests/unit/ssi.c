/* The contest between modules. Settings are tested through laminfo, in test_laminfo.py. */
#include "liblam/settings/ssi.h"
#include "liblam/util/memory.h"
#include "tests/unit/unit.h"

static struct lam_error error;

static bool accept_any_subject(const void *subject, struct lam_error *why_not)
{
    lam_error_set(why_not, "no subject");
    return subject != NULL;
}

static const struct lam_ssi_module low = {LAM_SSI_RPI, "low", .priority = 1};
static const struct lam_ssi_module tied = {LAM_SSI_RPI, "tied", .priority = 1};
static const struct lam_ssi_module off = {LAM_SSI_RPI, "off", .priority = 90};
static const struct lam_ssi_module high = {LAM_SSI_RPI, "high", .priority = 50,
                                           .query = accept_any_subject};
static const struct lam_ssi_module basic = {LAM_SSI_COLL, "basic", .priority = 10};
static const struct lam_ssi_module named = {LAM_SSI_COLL, "named", .priority = -1,
                                            .query = accept_any_subject};
LAM_SSI_REGISTER(tied);
LAM_SSI_REGISTER(low);
LAM_SSI_REGISTER(off);
LAM_SSI_REGISTER(high);
LAM_SSI_REGISTER(basic);
LAM_SSI_REGISTER(named);

UNIT_TEST(priority_decides_and_then_the_name)
{
    const struct lam_ssi_module *ranked[4];
    assert_int_equal(lam_ssi_rank(LAM_SSI_RPI, "", ranked, LAM_LENGTH(ranked), &error), 3);
    assert_true(ranked[0] == &high && ranked[1] == &low && ranked[2] == &tied);
    assert_ptr_equal(lam_ssi_select(LAM_SSI_RPI, NULL, &error), &low);
}

UNIT_TEST(a_named_module_wins_or_says_why_not)
{
    assert_ptr_equal(lam_ssi_select(LAM_SSI_COLL, "", &error), &named);
    assert_null(lam_ssi_select(LAM_SSI_COLL, NULL, &error));
    assert_string_equal(error.text, "the coll module named cannot be used: no subject");
}

static int load(void **state)
{
    (void)state;
    return lam_ssi_set("rpi_off_priority", "-1", &error) || lam_ssi_set("coll", "named", &error) ||
           lam_ssi_set("boot_for_others", "1", &error) || lam_ssi_load(&error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(priority_decides_and_then_the_name),
        cmocka_unit_test(a_named_module_wins_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, load, NULL);
}

/* Info objects.
 * ranks: 2 */
#include "comm/members.h"

#include <errno.h>

static void keys_keep_their_order_through_changes_and_copies(void)
{
    MPI_Info info = info_with("one", "1"), copy;
    MPI_Info_set(info, "two", "2");
    MPI_Info_set(info, "three", "");
    MPI_Info_set(info, "one", "%n");
    MPI_Info_delete(info, "two");
    MPI_Info_dup(info, &copy);
    MPI_Info_free(&info);
    CHECK(info == MPI_INFO_NULL);
    char key[MPI_MAX_INFO_KEY];
    int count;
    MPI_Info_get_nkeys(copy, &count);
    CHECK_EQ(count, 2);
    MPI_Info_get_nthkey(copy, 1, key);
    CHECK(strcmp(key, "three") == 0);
    CHECK(info_says(copy, "one", "%n") && info_says(copy, "three", "") &&
          !info_says(copy, "two", "2"));
    MPI_Info_free(&copy);
}

static void values_are_cut_to_fit(void)
{
    MPI_Info info = info_with("key", "abcdef");
    char value[8] = "-------";
    int length = 0, found;
    MPI_Info_get_string(info, "key", &length, NULL, &found);
    CHECK(found && length == 7);
    length = 3;
    MPI_Info_get_string(info, "key", &length, value, &found);
    CHECK(length == 7 && memcmp(value, "ab\0-", 4) == 0);
    MPI_Info_get(info, "key", 3, value, &found);
    CHECK(found && memcmp(value, "abc\0-", 5) == 0);
    MPI_Info_get_valuelen(info, "key", &length, &found);
    CHECK(found && length == 6);
    MPI_Info_get_string(info, "KEY", &length, value, &found);
    CHECK(!found && length == 6);
    MPI_Info_free(&info);
}

static void the_environment_is_described(void)
{
    CHECK(info_says(MPI_INFO_ENV, "maxprocs", "2"));
    CHECK(info_says(MPI_INFO_ENV, "command", program_invocation_name));
    CHECK(info_says(MPI_INFO_ENV, "thread_level", "MPI_THREAD_SINGLE"));
    MPI_Info info;
    MPI_Info_create_env(3, (char *[]){"solver", "-n", "3"}, &info);
    CHECK(info_says(info, "command", "solver") && info_says(info, "argv", "-n 3"));
    CHECK(!info_says(info, "maxprocs", "2")); /* As before MPI_Init. */
    MPI_Info_free(&info);
}

static void bad_keys_and_values_are_refused(void)
{
    MPI_Info info = info_with("key", "value"), environment = MPI_INFO_ENV;
    char text[MPI_MAX_INFO_VAL + 2] = "";
    memset(text, 'x', sizeof text - 1);
    char complaint[32];
    snprintf(complaint, sizeof complaint, "has %d characters", MPI_MAX_INFO_VAL + 1);
    expect_errors();
    CHECK_ERROR(MPI_Info_set(info, text, ""), MPI_ERR_INFO_KEY, complaint);
    CHECK_ERROR(MPI_Info_set(info, "", ""), MPI_ERR_INFO_KEY, "empty");
    CHECK_ERROR(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE, complaint);
    CHECK(info_says(info, "key", "value"));
    CHECK_EQ(MPI_Info_set(info, "key", text + 1), MPI_SUCCESS);
    CHECK(info_says(info, "key", text + 1));
    CHECK_ERROR(MPI_Info_delete(info, "absent"), MPI_ERR_INFO_NOKEY, "absent");
    CHECK_ERROR(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG, "n is 1");
    CHECK_ERROR(MPI_Info_free(&environment), MPI_ERR_INFO, "MPI_INFO_ENV");
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(keys_keep_their_order_through_changes_and_copies),
        CASE(values_are_cut_to_fit),
        CASE(the_environment_is_described),
        CASE(bad_keys_and_values_are_refused),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

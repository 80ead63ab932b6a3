/* Escaping, quoting, words, numbers, paths and the names of signals. */
#include "liblam/util/text.h"
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/path.h"
#include "liblam/util/process.h"
#include "liblam/util/words.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

static struct lam_error error;

static void assert_made(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

UNIT_TEST(only_visible_text_reaches_a_terminal)
{
    static const char *const cases[][2] = {
        {"naïve 日本 a\\b", "naïve 日本 a\\b"},
        {"a\033[2J\r\n\t\x7f", "a\\x1b[2J\\x0d\\x0a\\x09\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},
        {"\xe2\x80\x8f", "\\xe2\\x80\\x8f"},
        {"caf\xe9", "caf\\xe9"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++)
        assert_made(lam_escape(cases[i][0]), cases[i][1]);
    assert_made(lam_escape_lines("a\r\nb"), "a\\x0d\nb");
}

UNIT_TEST(a_shell_sees_each_word_as_it_was)
{
    const char *words[] = {"A=1", "-DA=1", "/a/b.c", "", "a b", "it's", "$HOME", "~", "*", NULL};
    assert_made(lam_escape_command(words),
                "'A=1' -DA=1 /a/b.c '' 'a b' 'it'\\''s' '$HOME' '~' '*'");
}

UNIT_TEST(words_are_split_and_never_expanded)
{
    static const char *const cases[][2] = {
        {"  a\tb  ", "a b"},
        {"a b c", "a b c"},
        {"\"a b\"c '' d\\ e", "'a bc' '' 'd e'"},
        {"a#b '#' # it's a note", "'a#b' '#'"},
        {"\"\\\"\\n\" $HOME", "'\"\\n' '$HOME'"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        char **words = lam_words_split(cases[i][0], LAM_WORDS_AT_WORD_START, &error);
        assert_made(lam_escape_command((const char *const *)words), cases[i][1]);
        free(words);
    }
    assert_null(lam_words_split("a 'b", LAM_WORDS_AT_WORD_START, &error));
}

UNIT_TEST(sizes_take_units)
{
    static const struct {
        const char *text;
        long value;
    } cases[] = {{"0", 0}, {"-1", -1}, {"64k", 65536}, {"2MiB", 2 << 20}, {"8GB", 8L << 30}};
    static const char *const refused[] = {"", "k", "1.5m", "1kk", " 1", "-2", "9999999999999g"};
    long value;
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        assert_int_equal(lam_number_parse_size(cases[i].text, -1, LONG_MAX, &value, &error), 0);
        assert_int_equal(value, cases[i].value);
    }
    for (size_t i = 0; i < LAM_LENGTH(refused); i++)
        assert_int_equal(lam_number_parse_size(refused[i], -1, LONG_MAX, &value, &error), -1);
    assert_int_equal(lam_number_parse("1k", 0, LONG_MAX, &value, &error), -1);
}

UNIT_TEST(a_word_is_one_of_a_list_only_as_a_whole)
{
    static const char *const listed[] = {"-n", "-np", "-c"}, *const others[] = {"", "-", "-npx",
                                                                                "-n -np", "-c "};
    for (size_t i = 0; i < LAM_LENGTH(listed); i++)
        assert_true(lam_text_is_one_of(listed[i], "-n -np -c"));
    for (size_t i = 0; i < LAM_LENGTH(others); i++)
        assert_false(lam_text_is_one_of(others[i], "-n -np -c"));
}

UNIT_TEST(a_signal_is_named_in_any_case_or_numbered)
{
    static const struct {
        const char *word;
        int signal;
    } cases[] = {{"TERM", SIGTERM}, {"sigstop", SIGSTOP}, {"9", SIGKILL},
                 {"URG", SIGURG},   {"SIG", 0},           {"0", 0}};
    for (size_t i = 0; i < LAM_LENGTH(cases); i++)
        assert_int_equal(lam_signal_named(cases[i].word), cases[i].signal);
    for (int signal = 1; signal <= SIGSYS; signal++)
        assert_non_null(strstr(lam_signal_describe(signal).text, "(SIG"));
}

UNIT_TEST(a_path_is_seen_from_a_directory_unless_it_is_absolute)
{
    static const char *const cases[][3] = {
        {"/a", "b", "/a/b"}, {"/a", "/b", "/b"}, {"", "b", "b"}, {NULL, "b", "b"}};
    for (size_t i = 0; i < LAM_LENGTH(cases); i++)
        assert_made(lam_path_join(cases[i][0], cases[i][1]), cases[i][2]);
}

static void *escape_often(void *all_right)
{
    for (int i = 0; i < 5000; i++) {
        char *safe = lam_escape("é\t");
        *(bool *)all_right &= strcmp(safe, "é\\x09") == 0;
        free(safe);
    }
    return NULL;
}

UNIT_TEST(threads_escape_at_once)
{
    bool here = true, there = true;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, escape_often, &there), 0);
    escape_often(&here);
    pthread_join(thread, NULL);
    assert_true(here && there);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_escape_at_once),
        cmocka_unit_test(only_visible_text_reaches_a_terminal),
        cmocka_unit_test(a_shell_sees_each_word_as_it_was),
        cmocka_unit_test(words_are_split_and_never_expanded),
        cmocka_unit_test(sizes_take_units),
        cmocka_unit_test(a_word_is_one_of_a_list_only_as_a_whole),
        cmocka_unit_test(a_signal_is_named_in_any_case_or_numbered),
        cmocka_unit_test(a_path_is_seen_from_a_directory_unless_it_is_absolute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

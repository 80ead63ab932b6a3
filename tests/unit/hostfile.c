/* Hostfiles as people write them. */
#include "liblam/universe/hostfile.h"
#include "liblam/util/lines.h"
#include "liblam/util/memory.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

static struct lam_error error;

/* Checks and destroys the hostfile. */
static void assert_hosts(struct lam_hostfile *hostfile, const char *expected)
{
    char text[256] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    for (struct lam_host *host = hostfile->hosts; host < hostfile->hosts + hostfile->count; host++)
        fprintf(out, "(%s %d%s%s%s%s%s)", host->name, host->cpus, host->user ? " as " : "",
                host->user ? host->user : "", host->prefix ? " in " : "",
                host->prefix ? host->prefix : "", host->schedule ? "" : " idle");
    fclose(out);
    assert_string_equal(text, expected);
    lam_hostfile_destroy(hostfile);
}

static void assert_refused(const char *text, size_t bytes, const char *words)
{
    struct lam_hostfile hostfile = {0};
    assert_int_equal(lam_hostfile_parse(&hostfile, "f", text, bytes, &error), -1);
    assert_contains(error.text, words);
    lam_hostfile_destroy(&hostfile);
}

UNIT_TEST(every_usual_form_is_read)
{
    static const char *const cases[][2] = {
        {"oak", "(oak 1)"},
        {"oak cpu=3\nelm\n", "(oak 3)(elm 1)"},
        {"\xef\xbb\xbfoak cpu=3\r\n\r\nelm\r\n", "(oak 3)(elm 1)"},
        {"oak cpu=3\relm\r", "(oak 3)(elm 1)"},
        {"\toak\tCPU=3\t Schedule=NO ", "(oak 3 idle)"},
        {"oak\xc2\xa0"
         "cpu=3",
         "(oak 3)"},
        {"# Ann's hosts\noak cpu=3# it's big\nelm#small", "(oak 3)(elm 1)"},
        {"oak cpu = 3\nelm cpu= 4\nash cpu =5", "(oak 3)(elm 4)(ash 5)"},
        {"oak slots=3 max_slots=8", "(oak 3)"},
        {"oak max-slots=8\nelm count=2 user_name=ann port=2222", "(oak 8)(elm 2 as ann)"},
        {"oak:2 ifhn=oak-ib binding=core\nelm:2 binding=core", "(oak 2)(elm 2)"},
        {"oak:3\nann@elm:2", "(oak 3)(elm 2 as ann)"},
        {"oak\nelm\nOAK cpu=2\noak user=ann", "(oak 4 as ann)(elm 1)"},
        {"n.a cpu=2\nn.b cpu=3", "(n.a 2)(n.b 3)"},
        {"fd00::1\n[fd00::2]:4\n[fd00::1]", "(fd00::1 2)(fd00::2 4)"},
        {"oak prefix=\"/opt/my mpi#2\" user=ann@lab", "(oak 1 as ann@lab in /opt/my mpi#2)"},
        {"oak cpu=010", "(oak 10)"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        struct lam_hostfile hostfile = {0};
        if (lam_hostfile_parse(&hostfile, "f", cases[i][0], strlen(cases[i][0]), &error) < 0)
            fail_msg("%s", error.text);
        assert_hosts(&hostfile, cases[i][1]);
    }
}

UNIT_TEST(a_bad_line_is_refused_with_its_number_and_cause)
{
    static const char *const cases[][2] = {
        {"# nothing\n", "f names no host"},
        {"oak\r\n\r\nelm cpu=three", "f:3: the CPU count of elm: 'three' is not a whole number"},
        {"oak cpu=0", "0 is outside the range 1 to"},
        {"oak cpu=99999999999999999999", "outside the range"},
        {"oak cpu=", "'' is not a whole number"},
        {"oak:2 cpu=3", "two CPU counts, 2 and 3"},
        {"oak 4", "such as cpu=4, but found '4'"},
        {"oak elm", "a line of its own"},
        {"oak cores=4", "unknown key 'cores'"},
        {"oak port=-v", "the port of oak"},
        {"oak port=1\noak port=2", "both port=1 and port=2"},
        {"oak binding=core\nelm binding=numa", "f:2: all hosts are bound alike"},
        {"oak schedule=maybe", "yes or no"},
        {"oak user=ann\noak user=bob", "f:2: oak has both user=ann and user=bob"},
        {"oak prefix=\"/opt", "quote is not closed"},
        {"oak cpu=16777216\nelm", "limit of 16777216 CPUs"},
        {"-oProxyJump", "is not a host name"},
        {"ann@-v", "is not a host name"},
        {"[-v]", "is not a host name"},
        {"oak;date", "is not a host name"},
        {"$(date)", "is not a host name"},
        {"oak user=-v", "is not a user name"},
        {"oak user=`date`", "is not a user name"},
        {"@oak", "user name is empty"},
        {"oak prefix=-v", "not an absolute path"},
        {"oak prefix=/a\033b", "control character"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++)
        assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    assert_refused("\xff\xfeo\0a\0k\0", 8, "UTF-16");
}

UNIT_TEST(a_refused_line_adds_no_host)
{
    const char *text = "oak binding=core\nelm binding=socket";
    struct lam_hostfile hostfile = {0};
    assert_int_equal(lam_hostfile_parse(&hostfile, "f", text, strlen(text), &error), -1);
    assert_hosts(&hostfile, "(oak 1)");
}

UNIT_TEST(the_limits_are_exact)
{
    char *text = lam_allocate(LAM_LINES_MAX_BYTES + 1, 1);
    size_t bytes = 0;
    for (int i = 0; i < LAM_HOSTFILE_MAX_HOSTS; i++)
        bytes += (size_t)sprintf(text + bytes, "node%d\n", i);
    memset(text + bytes, ' ', LAM_LINES_MAX_BYTES + 1 - bytes);
    struct lam_hostfile hostfile = {0};
    assert_int_equal(lam_hostfile_parse(&hostfile, "f", text, LAM_LINES_MAX_BYTES, &error), 0);
    assert_int_equal(hostfile.count, LAM_HOSTFILE_MAX_HOSTS);
    lam_hostfile_destroy(&hostfile);

    assert_refused(text, LAM_LINES_MAX_BYTES + 1, "limit of 16 MiB");
    text[bytes] = 'x';
    assert_refused(text, bytes + 1, "f:65537: more than the limit of 65536 hosts");
    free(text);
}

UNIT_TEST(a_list_names_hosts_between_commas)
{
    struct lam_hostfile hostfile = {0};
    assert_int_equal(lam_hostfile_add_list(&hostfile, "oak,elm:4, ann@ash,,oak,", &error), 0);
    assert_true(hostfile.hosts[0].counted && hostfile.hosts[1].counted);
    assert_false(hostfile.hosts[2].counted);
    assert_int_equal(lam_hostfile_add_list(&hostfile, ",", &error), -1);
    assert_hosts(&hostfile, "(oak 2)(elm 4)(ash 1 as ann)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_usual_form_is_read),
        cmocka_unit_test(a_bad_line_is_refused_with_its_number_and_cause),
        cmocka_unit_test(a_refused_line_adds_no_host),
        cmocka_unit_test(the_limits_are_exact),
        cmocka_unit_test(a_list_names_hosts_between_commas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

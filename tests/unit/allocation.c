/* What batch systems and launchers say about a job's hosts. */
#include "liblam/boot/allocation.h"

#include "liblam/rank/pmi.h"
#include "liblam/util/memory.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Checks the hosts that the environment describes, or else a part of the error. */
static void assert_allocation(const char *expected)
{
    struct lam_hostfile hosts = {0};
    struct lam_error error;
    if (lam_allocation_read(&hosts, &error) < 0) {
        assert_contains(error.text, expected);
    } else {
        char text[256] = "";
        FILE *out = fmemopen(text, sizeof text, "w");
        for (size_t i = 0; i < hosts.count; i++)
            fprintf(out, "%s%s:%d", i ? " " : "", hosts.hosts[i].name, hosts.hosts[i].cpus);
        fclose(out);
        assert_string_equal(text, expected);
    }
    lam_hostfile_destroy(&hosts);
}

UNIT_TEST(slurms_lists_are_expanded)
{
    static const struct {
        const char *nodes, *tasks, *cpus, *expected;
    } cases[] = {
        {"oak", "4", "8", "oak:4"},
        {"oak,elm.lan", "2,1", "", "oak:2 elm.lan:1"},
        {"n[8-10]", "2(x2),1", "", "n8:2 n9:2 n10:1"},
        {"n[008-010,07],x", "1(x5)", "", "n008:1 n009:1 n010:1 n07:1 x:1"},
        {"r[1-2]n[1,3]-ib", "3(x4)", "", "r1n1-ib:3 r1n3-ib:3 r2n1-ib:3 r2n3-ib:3"},
        {"n[1-2]", "1", "4,6", "n1:4 n2:6"},
        {"n[1-2]", "", "4(x2)", "n1:4 n2:4"},
        {"", "1", "1", ""},
        {"n[1-2]", "1", "1(x3)", "a count for each of the job's 2 nodes"},
        {"n[1-2", "1", "", "SLURM_JOB_NODELIST: expected ranges"},
        {"n[2-1]", "1", "", "expected ranges"},
        {"n[]", "1", "", "expected ranges"},
        {"n[1,]", "1", "", "expected ranges"},
        {"n[1-a]", "1", "", "expected ranges"},
        {"n[99999999999999999999]", "1", "", "expected ranges"},
        {"n[0-999999999999]", "1", "", "the limit of 65536 hosts"},
        {"oak,,elm", "1", "", "the host name is empty"},
        {"-oak", "1", "", "not a host name"},
        {"oak", "0", "", "SLURM_TASKS_PER_NODE: expected counts"},
        {"oak", "1(x0)", "", "expected counts"},
        {"oak", "1(x1", "", "expected counts"},
        {"oak", "1,", "", "expected counts"},
        {"oak", "99999999999", "", "expected counts"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        clearenv();
        setenv("SLURM_JOB_ID", "7", 1);
        setenv("SLURM_JOB_NODELIST", cases[i].nodes, 1);
        setenv("SLURM_TASKS_PER_NODE", cases[i].tasks, 1);
        setenv("SLURM_JOB_CPUS_PER_NODE", cases[i].cpus, 1);
        assert_allocation(cases[i].expected);
    }
}

UNIT_TEST(node_files_are_read)
{
    static const char *const cases[][3] = {
        {"PBS_NODEFILE", "oak\noak\nelm\noak\n", "oak:3 elm:1"},
        {"PBS_NODEFILE", "\n", "names no host"},
        {"LSB_DJOB_HOSTFILE", "oak\nelm\nelm", "oak:1 elm:2"},
        {"PE_HOSTFILE", "oak 2 a.q@oak UNDEFINED\nelm 1 a.q@elm 0,1:0,2\n", "oak:2 elm:1"},
        {"PE_HOSTFILE", "\xef\xbb\xbfoak\t2 a.q@oak\r\n\r\n oak 3 b.q@oak", "oak:5"},
        {"PE_HOSTFILE", "oak 2\nelm\n", ":2: the slots of elm"},
        {"PE_HOSTFILE", "", "names no host"},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        int file = memfd_create("nodes", 0);
        char *path = lam_format("/proc/self/fd/%d", file);
        dprintf(file, "%s", cases[i][1]);
        clearenv();
        setenv(cases[i][0], path, 1);
        assert_allocation(cases[i][2]);
        close(file);
        assert_allocation(""); /* There is no such file now. */
        setenv(cases[i][0], "/", 1);
        assert_allocation(cases[i][0]);
        free(path);
    }
}

UNIT_TEST(pmis_layouts_are_read)
{
    enum { RANKS = 6 };
    static const char *const cases[][2] = {
        {"(vector,(0,1,6))", "000000"},
        {"(vector,(0,2,3))", "000111"},
        {"(vector,(0,3,1))", "012012"},
        {"(vector,(0,1,2),(1,2,1))", "001200"},
        {"(vector,(1,1,1),(0,1,9))", "100000"},
        {"", NULL},
        {"(vector)", NULL},
        {"(vector,(0,1,1)", NULL},
        {"(vector,(0,0,1))", NULL},
        {"(vector,(-1,1,1))", NULL},
        {"(vector,(0,1))", NULL},
        {"(vector,(0,1,99999999999))", NULL},
    };
    for (size_t i = 0; i < LAM_LENGTH(cases); i++) {
        int nodes[RANKS];
        struct lam_error error;
        int rc = lam_pmi_parse_mapping(cases[i][0], RANKS, nodes, &error);
        assert_int_equal(rc, cases[i][1] ? 0 : -1);
        for (int rank = 0; rank < RANKS && cases[i][1]; rank++)
            assert_int_equal(nodes[rank], cases[i][1][rank] - '0');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurms_lists_are_expanded),
        cmocka_unit_test(node_files_are_read),
        cmocka_unit_test(pmis_layouts_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

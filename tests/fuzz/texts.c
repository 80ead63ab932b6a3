/* The parsers of short texts: what batch systems and launchers say, parameter files, and the values
 * of flags. The first byte chooses one. */
#include "liblam/boot/allocation.h"
#include "liblam/rank/pmi.h"
#include "liblam/settings/ssi_settings.h"
#include "liblam/util/network.h"
#include "liblam/util/number.h"
#include "liblam/util/python.h"
#include "liblam/util/words.h"
#include "tests/fuzz/fuzz.h"
#include "tools/mpirun/pattern.h"

#include <stdlib.h>
#include <string.h>

static struct lam_error error;

static void read_allocation(char **variables)
{
    struct lam_hostfile hosts = {0};
    char **own_environment = environ;
    environ = variables;
    if (lam_allocation_read(&hosts, &error) == 0)
        for (size_t i = 0; i < hosts.count; i++)
            assert(hosts.hosts[i].cpus > 0 && hosts.hosts[i].name[0] != '-');
    environ = own_environment;
    lam_hostfile_destroy(&hosts);
}

/* The hosts, a space, and their counts of tasks. */
static void slurm(char *text)
{
    char hosts[1024], tasks[1024];
    snprintf(hosts, sizeof hosts, "SLURM_JOB_NODELIST=%s", strsep(&text, " "));
    snprintf(tasks, sizeof tasks, "SLURM_TASKS_PER_NODE=%s", text ? text : "1");
    read_allocation((char *[]){"SLURM_JOB_ID=1", hosts, tasks, NULL});
}

/* PBS and LSF have plain hostfiles. */
static void grid_engine(char *text)
{
    char file[64];
    snprintf(file, sizeof file, "PE_HOSTFILE=%s", file_holding(text, strlen(text)));
    read_allocation((char *[]){"JOB_ID=1", file, NULL});
}

static void parameter_file(char *text)
{
    struct lam_ssi_settings settings = {0};
    setenv("LAM_MPI_PARAM_FILE", file_holding(text, strlen(text)), 1);
    lam_ssi_settings_gather(&settings, &error);
    for (struct lam_ssi_setting *each = settings.items; settings.count--; each++) {
        assert(each->name && each->value && !strchr(each->value, '\n'));
        free(each->name);
        free(each->value);
        free(each->written);
        free(each->file);
    }
    free(settings.items);
}

static void pmi_mapping(char *text)
{
    int nodes[5] = {-1, -1, -1, -1, -1};
    if (lam_pmi_parse_mapping(text, 5, nodes, &error) == 0)
        for (int rank = 0; rank < 5; rank++)
            assert(nodes[rank] >= 0);
}

static void output_pattern(char *text)
{
    if (lam_pattern_check(text, &error) == 0)
        free(lam_pattern_expand(text, &(struct lam_origin){.host = "oak"}, 0));
}

static void values(char *text)
{
    long size;
    struct lam_ports ports;
    union lam_address address, again;
    struct lam_python python;
    if (lam_number_parse_size(text, -1, 1L << 50, &size, &error) == 0)
        assert(size >= -1 && size <= 1L << 50);
    if (lam_address_parse(text, &address))
        assert(lam_address_parse(lam_address_format(&address).text, &again) &&
               lam_address_same_host(&address, &again));
    lam_ports_parse(text, &ports, &error);
    lam_python_parse(text, &python);
    free(lam_words_split(text, LAM_WORDS_AT_WORD_START, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const parsers[])(char *) = {slurm,       grid_engine,    parameter_file,
                                              pmi_mapping, output_pattern, values};
    if (size == 0)
        return -1;
    char *text = strndup((const char *)data + 1, size - 1);
    parsers[data[0] % (sizeof parsers / sizeof *parsers)](text);
    free(text);
    return 0;
}

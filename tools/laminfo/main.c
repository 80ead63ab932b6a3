/* laminfo: describes this installation, its modules and their parameters. */
#include "liblam/settings/ssi.h"
#include "liblam/util/abi.h"
#include "liblam/util/array.h"
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/command/settings.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char usage[] =
    "Usage: laminfo [FLAGS]\n"
    "Describes this installation. With no flags: the version, the prefix and the modules.\n";

static bool parsable;
static const struct lam_ssi_entry *entries, *entries_end;

static bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool selects(const char *wanted, const char *name)
{
    return equal(wanted, "all") || equal(wanted, name);
}

/* Prints one fact, under `key` for scripts and under `label` for people. */
static void show(const char *key, const char *label, const char *value)
{
    char *safe = lam_escape(value);
    if (parsable)
        printf("%s:%s\n", key, safe);
    else
        printf("%20s: %s\n", label, safe);
    free(safe);
}

/* A function that shows what a flag asks for takes the words that follow the flag. */

static int show_version(const char **words, struct lam_error *error)
{
    static const char *const scopes[] = {"major", "minor", "release"};
    char version[] = LAM_VERSION;
    char *rest = version;
    const char *value = equal(words[1], "full") ? LAM_VERSION : NULL;
    for (size_t i = 0; i < LAM_LENGTH(scopes); i++) {
        const char *part = strsep(&rest, ".");
        value = equal(words[1], scopes[i]) ? part : value;
    }
    if (!value || !selects(words[0], "lam"))
        return lam_error_set(error, "-version takes lam, and then full, major, minor or release");
    show("version:lam", "Lamina", value);
    return 0;
}

static int show_path(const char **words, struct lam_error *error)
{
    static const struct {
        const char *name, *label, *below;
    } paths[] = {
        {"prefix", "Prefix", ""},
        {"bindir", "Bindir", "/bin"},
        {"libdir", "Libdir", "/lib"},
        {"incdir", "Incdir", "/include"},
        {"sysconfdir", "Sysconfdir", "/etc"},
    };
    char *prefix = lam_prefix(error);
    if (!prefix)
        return -1;
    bool found = false;
    for (size_t i = 0; i < LAM_LENGTH(paths); i++) {
        if (!selects(words[0], paths[i].name))
            continue;
        char *key = lam_format("path:%s", paths[i].name);
        char *path = lam_format("%s%s", prefix, paths[i].below);
        show(key, paths[i].label, path);
        free(path);
        free(key);
        found = true;
    }
    free(prefix);
    if (!found)
        return lam_error_set(error,
                             "there is no path '%s'; the choices are prefix, bindir, libdir, "
                             "incdir, sysconfdir and all",
                             words[0]);
    return 0;
}

/* Linux lists InfiniBand, RoCE, EFA and Omni-Path devices in one class, and Slingshot's in another.
 */
static void show_fabric(void)
{
#ifdef LAM_HAVE_LIBFABRIC
    const char *advice = "-ssi rpi ofi uses it";
    show("option:libfabric", "libfabric", "yes");
#else
    const char *advice = "-ssi rpi ofi would use it, if Lamina were built with libfabric";
    show("option:libfabric", "libfabric", "missing, so there is no ofi RPI");
#endif
    glob_t devices;
    if (glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE, NULL, &devices) != 0)
        return;
    struct lam_error list = {""};
    for (size_t i = 0; i < devices.gl_pathc; i++)
        lam_error_append(&list, "%s%s", i > 0 ? ", " : "", basename(devices.gl_pathv[i]));
    lam_error_append(&list, "; %s", advice);
    show("config:fabric", "Fabric hardware", list.text);
    globfree(&devices);
}

static void show_other_abi(const struct lam_abi *abi)
{
    struct lam_error ignored;
    char *file = lam_format("%s/%s", abi->folder, abi->sonames[0]);
    char *path = lam_prefix_path(file, &ignored);
    char key[64], label[64], missing[128];
    snprintf(key, sizeof key, "option:%s_abi", abi->name);
    snprintf(label, sizeof label, "%s ABI", abi->title);
    snprintf(missing, sizeof missing, "missing, so binaries for %s do not run", abi->title);
    show(key, label, path && access(path, F_OK) == 0 ? "yes" : missing);
    free(path);
    free(file);
}

static void show_abis(void)
{
    char *own = lam_format("%s (%s)", LAM_OWN_ABI->title, LAM_OWN_ABI->sonames[0]);
    show("config:abi", "MPI ABI", own);
    free(own);
    LAM_ABIS_EACH(abi)
        if (abi != LAM_OWN_ABI)
            show_other_abi(abi);
}

static int show_config(const char **words, struct lam_error *error)
{
    (void)words;
    struct utsname system;
    if (uname(&system) < 0)
        return lam_error_errno(error, "uname");
    show("config:arch", "Architecture", system.machine);
    show("compiler:c:version", "Built by compiler", __VERSION__);
    show_abis();
#ifdef LAM_HAVE_FORTRAN
    show("option:fortran", "Fortran", "mpif.h, use mpi and use mpi_f08, for " LAM_FC);
#else
    show("option:fortran", "Fortran", "missing, as the build found no gfortran 10 or later");
#endif
#ifdef LAM_HAVE_LIBDW
    show("option:libdw", "libdw", "yes");
#else
    show("option:libdw", "libdw", "missing, so reports have no source lines and no stacks");
#endif
#ifdef LAM_HAVE_PMIX
    show("option:pmix", "libpmix", "yes");
#else
    show("option:pmix", "libpmix", "missing, so srun --mpi=pmix cannot start a job");
#endif
#ifdef LAM_HAVE_HWLOC
    show("option:hwloc", "hwloc", "yes");
#else
    show("option:hwloc", "hwloc", "missing, so binding knows no cores, sockets or NUMA nodes");
#endif
    show_fabric();
    return 0;
}

/* As in LAM, "base" stands for the parameters of a whole kind. */
static const char *module_name(const struct lam_ssi_entry *entry)
{
    return entry->module && entry->module->name ? entry->module->name : "base";
}

static void show_modules(void)
{
    for (const struct lam_ssi_entry *entry = entries; entry < entries_end; entry++) {
        if (!entry->module || !equal(entry->param.name, "priority"))
            continue;
        const char *kind = lam_ssi_kind_name(entry->kind);
        if (parsable)
            printf("ssi:%s:%s:version:module:%s\n", kind, module_name(entry), LAM_VERSION);
        else
            printf("%*s %s: %s (priority %ld)\n", 19 - (int)strlen(kind), "SSI", kind,
                   module_name(entry), *entry->param.value);
    }
}

static void show_parameter(const struct lam_ssi_entry *entry)
{
    const struct lam_ssi_param *param = &entry->param;
    char *value = param->value ? lam_format("%ld", *param->value)
                               : lam_escape(*param->text ? *param->text : "");
    char *source = lam_escape(entry->source);
    if (parsable)
        printf("ssi:%s:%s:param:%s:%s\n", lam_ssi_kind_name(entry->kind), module_name(entry),
               entry->name, value);
    else if (param->value)
        printf("%s = %s (%s)\n    %s\n    From %ld to %ld; default %ld\n", entry->name, value,
               source, param->help, param->min, param->max, param->initial);
    else
        printf("%s = \"%s\" (%s)\n    %s\n", entry->name, value, source, param->help);
    free(source);
    free(value);
}

static int show_parameters(const char **words, struct lam_error *error)
{
    bool found = false;
    for (const struct lam_ssi_entry *entry = entries; entry < entries_end; entry++) {
        if (selects(words[0], lam_ssi_kind_name(entry->kind)) &&
            selects(words[1], module_name(entry))) {
            show_parameter(entry);
            found = true;
        }
    }
    if (!found)
        return lam_error_set(error, "no module matches '%s %s'; laminfo with no flags lists them",
                             words[0], words[1]);
    return 0;
}

static int show_summary(const char *paths, struct lam_error *error)
{
    if (show_version((const char *[]){"lam", "full"}, error) < 0 || show_path(&paths, error) < 0 ||
        show_config(NULL, error) < 0)
        return -1;
    show_modules();
    return 0;
}

static int show_all(const char **words, struct lam_error *error)
{
    (void)words;
    if (show_summary("all", error) < 0)
        return -1;
    return show_parameters((const char *[]){"all", "all"}, error);
}

/* What a flag asks to be shown. That waits until all settings have been read. */
struct topic {
    int (*show)(const char **words, struct lam_error *error);
    const char *words[2];
};

static struct topic *topics;
static size_t topic_count;

/* The flag's target is a topic with no words yet. */
static int add_topic(struct lam_parser *parser)
{
    struct topic topic = *(const struct topic *)parser->flag->target;
    topic.words[0] = parser->value;
    bool has_two_values = parser->flag->values && strchr(parser->flag->values, ' ');
    if (has_two_values && lam_parser_read_value(parser) < 0)
        return -1;
    topic.words[1] = parser->value;
    *LAM_ARRAY_APPEND(topics, topic_count) = topic;
    return 0;
}

/* With no words after it, -version is the --version of every command. */
static int add_version_topic(struct lam_parser *parser)
{
    if (!*parser->next)
        return lam_flags_show_version(parser);
    return lam_parser_read_value(parser) < 0 ? -1 : add_topic(parser);
}

static const struct lam_flag flags[] = {
    {"-param", "KIND MODULE", "parameters with their values; KIND and MODULE may be 'all'",
     .action = add_topic, &(struct topic){.show = show_parameters}},
    {"-path", "WHICH", "prefix, bindir, libdir, incdir, sysconfdir or all", .action = add_topic,
     &(struct topic){.show = show_path}},
    {"-version", "[lam SCOPE]", "the version: full, major, minor or release",
     .action = add_version_topic, &(struct topic){.show = show_version}},
    {"-config", .help = "how Lamina was built", .action = add_topic,
     &(struct topic){.show = show_config}},
    {"-all", .help = "everything", .action = add_topic, &(struct topic){.show = show_all}},
    {"-parsable", .help = "lines of fields with colons between them, for scripts", .on = &parsable},
    {"-parseable", .on = &parsable},
    LAM_SSI_FLAG("set a parameter first, as mpirun would"),
    LAM_HELP_FLAGS,
    {0},
};

static int describe(struct lam_error *error)
{
    if (lam_ssi_load_all(error) < 0)
        return -1;
    size_t count;
    entries = lam_ssi_entries(&count);
    entries_end = entries + count;
    for (size_t i = 0; i < topic_count; i++)
        if (topics[i].show(topics[i].words, error) < 0)
            return -1;
    return topic_count == 0 ? show_summary("prefix", error) : 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && equal(argv[1], LAM_SETTINGS_CHECK_FLAG))
        lam_settings_serve_check();
    /* The MPI library, which is linked in, has chosen line buffering for its ranks. */
    setvbuf(stdout, NULL, _IOFBF, 0);
    lam_flags_parse(argv, usage, flags);
    struct lam_error error;
    if (describe(&error) < 0)
        lam_command_fail("%s", error.text);
    for (const char *const *warning = lam_ssi_warnings(); *warning; warning++)
        lam_command_say("%s", *warning);
    return EXIT_SUCCESS;
}

/* Gathers SSI settings, and translates LAM's names into Lamina's. */
#include "liblam/settings/ssi_settings.h"

#include "liblam/settings/ssi.h"
#include "liblam/util/array.h"
#include "liblam/util/lines.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VARIABLE_PREFIX "LAM_MPI_SSI_"
#define FILE_VARIABLE "LAM_MPI_PARAM_FILE"

enum { MOST_SETTINGS = 1000 }; /* In files. */

/* The beginnings of names. */
static const struct {
    const char *lam, *ours;
} renamed_parameters[] = {
    {"boot_rsh_", "boot_ssh_"},
    {"coll_base_crossover", "coll_basic_crossover"},
    {"coll_crossover", "coll_basic_crossover"},
    {"coll_lam_basic_", "coll_basic_"},
    {"coll_shmem_", "coll_shm_"},
    {"rpi_sysv_shm", "rpi_sysv_"},
    {"rpi_usysv_shm", "rpi_usysv_"},
};

static const struct {
    const char *kind, *lam, *ours;
} renamed_modules[] = {
    {"boot", "rsh", "ssh"}, {"coll", "lam_basic", "basic"}, {"coll", "shmem", "shm"},
    {"rpi", "lamd", "tcp"}, {"rpi", "crtcp", "tcp"},
};

/* Patterns of NAME=VALUE, after renaming. The quiet ones worked round old remote shells. */
static const struct {
    const char *pattern;
    bool quiet;
} legacy_settings[] = {
    {"boot_ssh_@(ignore_stderr|no_n|no_profile|fast)=*", true},
    {"boot_@(verbose|base_promisc|tm_priority)=*", false},
    {"coll_?(base_)@(associative|reduce_crossover)=*", false},
    {"coll_verbose=*", false},
    {"cr=!(self)", false},
    {"cr_@(verbose|base_dir)=*", false},
    {"mpi_hostmap=*", false},
    {"rpi_@(lamd|crtcp|gm|ib)_*", false},
    {"rpi_?(u)sysv_maxalloc=*", false},
    {"rpi_usysv_@(read|write)lockpoll=*", false},
};

static char *our_name(const char *name)
{
    for (size_t i = 0; i < LAM_LENGTH(renamed_parameters); i++)
        if (lam_text_after(name, renamed_parameters[i].lam))
            return lam_format("%s%s", renamed_parameters[i].ours,
                              name + strlen(renamed_parameters[i].lam));
    return lam_text_copy(name);
}

static const char *our_value(const char *name, const char *value)
{
    for (size_t i = 0; i < LAM_LENGTH(renamed_modules); i++)
        if (strcmp(name, renamed_modules[i].kind) == 0 &&
            strcmp(value, renamed_modules[i].lam) == 0)
            return renamed_modules[i].ours;
    return value;
}

enum lam_ssi_legacy lam_ssi_setting_legacy(const struct lam_ssi_setting *setting)
{
    enum lam_ssi_legacy legacy = LAM_SSI_NOT_LEGACY;
    char *text = lam_format("%s=%s", setting->name, setting->value);
    for (size_t i = 0; i < LAM_LENGTH(legacy_settings); i++)
        if (fnmatch(legacy_settings[i].pattern, text, FNM_EXTMATCH) == 0)
            legacy = legacy_settings[i].quiet ? LAM_SSI_LEGACY_QUIET : LAM_SSI_LEGACY_WARN;
    free(text);
    return legacy;
}

void lam_ssi_settings_put(struct lam_ssi_settings *settings, const char *written, const char *value,
                          const char *file)
{
    char *name = our_name(written);
    size_t i = 0;
    while (i < settings->count && strcmp(settings->items[i].name, name) != 0)
        i++;
    struct lam_ssi_setting *setting = i < settings->count
                                          ? &settings->items[i]
                                          : LAM_ARRAY_APPEND(settings->items, settings->count);
    free(setting->name);
    free(setting->value);
    free(setting->written);
    free(setting->file);
    *setting = (struct lam_ssi_setting){
        .name = name,
        .value = lam_text_copy(our_value(name, value)),
        .written = lam_text_copy(written),
        .file = lam_text_copy(file),
    };
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* Takes off quotes around one word, as laminfo prints it. In a command with blanks, quotes group
 * the words, and stay. */
static char *unquote(char *value)
{
    char *end = *value ? strpbrk(value + 1, "\"' \t") : NULL;
    if (!end || end[1] || *end != *value)
        return value;
    *end = '\0';
    return value + 1;
}

struct parameter_file {
    struct lam_ssi_settings *settings;
    const char *path;
};

static int put_line(char *line, void *context, struct lam_error *error)
{
    const struct parameter_file *file = context;
    line[strcspn(line, "#")] = '\0';
    for (char *blank = line; (blank = strstr(blank, LAM_NO_BREAK_SPACE));)
        memset(blank, ' ', strlen(LAM_NO_BREAK_SPACE));
    char *name = trim(strsep(&line, "="));
    if (!line && name[0] == '\0')
        return 0;
    if (!line || name[0] == '\0')
        return lam_error_set(error, "expected NAME = VALUE");
    if (file->settings->count == MOST_SETTINGS)
        return lam_error_set(error, "more than the limit of %d settings", MOST_SETTINGS);
    lam_ssi_settings_put(file->settings, name, unquote(trim(line)), file->path);
    return 0;
}

static int put_file(struct lam_ssi_settings *settings, const char *path, struct lam_error *error)
{
    return lam_lines_read(path, put_line, &(struct parameter_file){settings, path}, error);
}

static int put_file_if_present(struct lam_ssi_settings *settings, const char *directory,
                               const char *name, struct lam_error *error)
{
    if (!directory)
        return 0;
    char *path = lam_format("%s/%s", directory, name);
    int rc = access(path, F_OK) == 0 ? put_file(settings, path, error) : 0;
    free(path);
    return rc;
}

static int put_files(struct lam_ssi_settings *settings, struct lam_error *error)
{
    const char *chosen = getenv(FILE_VARIABLE);
    if (chosen && chosen[0] == '\0')
        return 0;
    char *prefix = lam_prefix(error);
    int rc = put_file_if_present(settings, prefix, "etc/lam-params.conf", error);
    free(prefix);
    if (rc < 0)
        return rc;
    if (chosen)
        return put_file(settings, chosen, error);
    return put_file_if_present(settings, getenv("HOME"), ".config/lamina/params.conf", error);
}

/* Adds the variables that use LAM's names, or else those that use ours. */
static void put_variables(struct lam_ssi_settings *settings, bool renamed)
{
    for (char **variable = environ; variable && *variable; variable++) {
        char *value = lam_text_copy(lam_text_after(*variable, VARIABLE_PREFIX));
        if (!value)
            continue;
        char *written = strsep(&value, "=");
        char *name = our_name(written);
        if (value && renamed == (strcmp(name, written) != 0))
            lam_ssi_settings_put(settings, written, value, NULL);
        free(name);
        free(written);
    }
}

int lam_ssi_settings_gather(struct lam_ssi_settings *settings, struct lam_error *error)
{
    if (put_files(settings, error) < 0)
        return -1;
    /* Our own names come last and win, because -ssi sets those. */
    put_variables(settings, true);
    put_variables(settings, false);
    return 0;
}

const char *lam_ssi_settings_find(const struct lam_ssi_settings *settings, const char *pattern,
                                  const char *otherwise)
{
    for (size_t i = 0; i < settings->count; i++)
        if (fnmatch(pattern, settings->items[i].name, 0) == 0)
            return settings->items[i].value;
    return otherwise;
}

int lam_ssi_set(const char *name, const char *value, struct lam_error *error)
{
    if (name[0] == '\0' || strchr(name, '='))
        return lam_error_set(
            error, "'%s' is not the name of an SSI parameter; write -ssi NAME VALUE", name);
    char *ours = our_name(name);
    char *variable = lam_format(VARIABLE_PREFIX "%s", ours);
    int rc = setenv(variable, value, 1) < 0 ? lam_error_errno(error, "cannot set %s", name) : 0;
    free(variable);
    free(ours);
    return rc;
}

void lam_ssi_settings_export(const struct lam_ssi_settings *settings)
{
    struct lam_error ignored; /* The names were checked when they were read. */
    for (size_t i = 0; i < settings->count; i++)
        if (settings->items[i].file)
            lam_ssi_set(settings->items[i].name, settings->items[i].value, &ignored);
    setenv(FILE_VARIABLE, "", 1);
}

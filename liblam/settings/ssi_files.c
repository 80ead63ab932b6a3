/* Lists the modules' files, and opens none. */
#include "liblam/settings/ssi_files.h"

#include "liblam/util/array.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static void add(struct lam_ssi_files *files, const char *directory, const char *file)
{
    const char *start = strchr(file, '_') + 1;
    char *name = lam_format("%.*s", (int)strcspn(start, "."), start);
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->items[i].name, name) == 0) {
            free(name);
            return;
        }
    }
    *LAM_ARRAY_APPEND(files->items, files->count) =
        (struct lam_ssi_file){.name = name, .path = lam_format("%s/%s", directory, file)};
}

static void search(struct lam_ssi_files *files, const char *kind, const char *directory)
{
    char *pattern = lam_format("%s_+([[:alnum:]]).so", kind);
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (fnmatch(pattern, entries[i]->d_name, FNM_EXTMATCH) == 0)
            add(files, directory, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    free(pattern);
}

/* The value of the first setting whose name fits a pattern, or NULL. It frees the pattern. */
static const char *value_of(const struct lam_ssi_settings *settings, char *pattern)
{
    const char *value = lam_ssi_settings_find(settings, pattern, NULL);
    free(pattern);
    return value;
}

static bool is_wanted(const char *kind, const char *name, const struct lam_ssi_settings *settings)
{
    return strcmp(lam_ssi_settings_find(settings, kind, ""), name) == 0 ||
           value_of(settings, lam_format("%s_%s_*", kind, name));
}

bool lam_ssi_files_may_be_wanted(const char *kind, const struct lam_ssi_settings *settings)
{
    return value_of(settings, lam_format("%s*", kind));
}

struct lam_ssi_files lam_ssi_files_find(const char *kind, const struct lam_ssi_settings *settings)
{
    struct lam_ssi_files files = {0};
    char *list = lam_text_copy(value_of(settings, lam_format("%s_path", kind)));
    for (char *rest = list; rest;)
        search(&files, kind, strsep(&rest, ":"));
    free(list);
    struct lam_error ignored; /* Without an installation, there are no installed modules. */
    char *installed = lam_prefix_path("lib/lamina", &ignored);
    if (installed)
        search(&files, kind, installed);
    free(installed);
    for (size_t i = 0; i < files.count; i++)
        files.items[i].wanted = is_wanted(kind, files.items[i].name, settings);
    return files;
}

/* Gives the registered parameters their values, and ranks modules. */
#include "liblam/settings/ssi.h"

#include "liblam/settings/ssi_files.h"
#include "liblam/settings/ssi_settings.h"
#include "liblam/util/array.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/suggest.h"
#include "liblam/util/text.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The linker marks the ends of the section that LAM_SSI_REGISTER fills, if there is one. */
#define SECTION_MARK __attribute__((weak, visibility("hidden")))
extern const struct lam_ssi_module *const __start_lam_ssi_modules[] SECTION_MARK;
extern const struct lam_ssi_module *const __stop_lam_ssi_modules[] SECTION_MARK;

enum { MAX_PRIORITY = 1000 };

struct candidate {
    const struct lam_ssi_module *module;
    long priority;
};

static const char *const kind_names[LAM_SSI_KINDS] = {
    [LAM_SSI_BOOT] = "boot",   [LAM_SSI_RPI] = "rpi", [LAM_SSI_COLL] = "coll",
    [LAM_SSI_FCOLL] = "fcoll", [LAM_SSI_CR] = "cr",   [LAM_SSI_GPU] = "gpu"};

static struct candidate *candidates; /* Every module, by kind and then by name. */
static size_t candidate_count;
static struct lam_ssi_entry *entries;
static size_t entry_count;
static struct lam_ssi_settings settings;
static bool settings_are_given;              /* By lam_ssi_load_from(). */
static const char *requested[LAM_SSI_KINDS]; /* The settings KIND; empty if there is none. */
static struct lam_ssi_files files[LAM_SSI_KINDS];
static bool open_all;
static const char **warnings;

const char *lam_ssi_kind_name(enum lam_ssi_kind kind)
{
    return kind_names[kind];
}

static int compare_candidates(const void *left, const void *right)
{
    const struct lam_ssi_module *a = ((const struct candidate *)left)->module;
    const struct lam_ssi_module *b = ((const struct candidate *)right)->module;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static void add_entry(enum lam_ssi_kind kind, const struct lam_ssi_module *module,
                      struct lam_ssi_param param)
{
    struct lam_ssi_entry *entry = LAM_ARRAY_APPEND(entries, entry_count);
    *entry = (struct lam_ssi_entry){module, kind, .param = param, .source = "default"};
    if (!module)
        snprintf(entry->name, sizeof entry->name, "%s", kind_names[kind]);
    else if (!module->name)
        snprintf(entry->name, sizeof entry->name, "%s_%s", kind_names[kind], param.name);
    else
        snprintf(entry->name, sizeof entry->name, "%s_%s_%s", kind_names[kind], module->name,
                 param.name);
    if (param.value)
        *param.value = param.initial;
    else
        *param.text = param.initial_text;
}

static void add_entries(struct candidate *candidate)
{
    const struct lam_ssi_module *module = candidate->module;
    if (!requested[module->kind])
        add_entry(module->kind, NULL,
                  (struct lam_ssi_param){
                      .text = &requested[module->kind],
                      .initial_text = "",
                      .help = "The module to use; if empty, the one of highest priority",
                  });
    if (module->name)
        add_entry(module->kind, module,
                  (struct lam_ssi_param){
                      .name = "priority",
                      .value = &candidate->priority,
                      .initial = module->priority,
                      .min = -1,
                      .max = MAX_PRIORITY,
                      .help = "The highest priority wins; at -1 the module serves only if named",
                  });
    for (const struct lam_ssi_param *param = module->params; param && param->name; param++)
        add_entry(module->kind, module, *param);
}

static void list_registered(void)
{
    candidate_count = (size_t)(__stop_lam_ssi_modules - __start_lam_ssi_modules);
    candidates = lam_allocate(candidate_count, sizeof *candidates);
    for (size_t i = 0; i < candidate_count; i++)
        candidates[i].module = __start_lam_ssi_modules[i];
}

static void list_entries(void)
{
    qsort(candidates, candidate_count, sizeof *candidates, compare_candidates);
    for (size_t i = 0; i < candidate_count; i++)
        add_entries(&candidates[i]);
}

static bool is_named(const struct lam_ssi_module *module, enum lam_ssi_kind kind)
{
    return module->kind == kind && module->name;
}

static bool has_module(enum lam_ssi_kind kind, const char *name)
{
    for (size_t i = 0; i < candidate_count; i++)
        if (is_named(candidates[i].module, kind) && strcmp(candidates[i].module->name, name) == 0)
            return true;
    return false;
}

static int open_file(const struct lam_ssi_module *base, const struct lam_ssi_file *file,
                     struct lam_error *error)
{
    if (has_module(base->kind, file->name) || !(file->wanted || open_all))
        return 0;
    const struct lam_ssi_module *module = base->open(file->name, file->path, error);
    if (module) {
        candidates = lam_reallocate(candidates, candidate_count + 1, sizeof *candidates);
        candidates[candidate_count++].module = module;
        return 0;
    }
    lam_error_prefix(error, "cannot load the %s module %s", kind_names[base->kind], file->name);
    if (file->wanted)
        return -1;
    lam_texts_add_copy(&warnings, error->text);
    return 0;
}

static int open_files(struct lam_error *error)
{
    for (size_t i = 0; i < candidate_count; i++) {
        const struct lam_ssi_module *base = candidates[i].module;
        if (!base->open ||
            !(open_all || lam_ssi_files_may_be_wanted(kind_names[base->kind], &settings)))
            continue;
        struct lam_ssi_files *found = &files[base->kind];
        *found = lam_ssi_files_find(kind_names[base->kind], &settings);
        for (size_t j = 0; j < found->count; j++)
            if (open_file(base, &found->items[j], error) < 0)
                return -1;
    }
    return 0;
}

static int check_module_name(enum lam_ssi_kind kind, const char *name, struct lam_error *error)
{
    if (name[0] == '\0' || has_module(kind, name))
        return 0;
    struct lam_error choices = {""};
    for (size_t i = 0; i < candidate_count; i++)
        if (is_named(candidates[i].module, kind))
            lam_error_append(&choices, ", %s", candidates[i].module->name);
    for (size_t i = 0; i < files[kind].count; i++)
        if (!has_module(kind, files[kind].items[i].name))
            lam_error_append(&choices, ", %s", files[kind].items[i].name);
    return lam_error_set(error, "there is no %s module '%.64s'; the choices are%s",
                         kind_names[kind], name, choices.text + strspn(choices.text, ","));
}

static int assign(struct lam_ssi_entry *entry, const struct lam_ssi_setting *setting,
                  struct lam_error *error)
{
    const struct lam_ssi_param *param = &entry->param;
    if (!entry->module && check_module_name(entry->kind, setting->value, error) < 0)
        return -1;
    if (!param->value)
        *param->text = setting->value;
    else if (lam_number_parse_size(setting->value, param->min, param->max, param->value, error) < 0)
        return lam_error_prefix(error, "SSI parameter %s", setting->written);
    entry->source = setting->file ? setting->file : "environment";
    return 0;
}

/* Whether the name is of a kind that only other programs have modules of. */
static bool is_for_others(const char *name)
{
    size_t length = strcspn(name, "_");
    for (size_t kind = 0; kind < LAM_SSI_KINDS; kind++)
        if (strlen(kind_names[kind]) == length && strncmp(name, kind_names[kind], length) == 0)
            return !requested[kind];
    return false;
}

static int refuse_unknown(const struct lam_ssi_setting *setting, struct lam_error *error)
{
    struct lam_suggestion suggestion = {.word = setting->name};
    for (size_t i = 0; i < entry_count; i++)
        lam_suggestion_offer(&suggestion, entries[i].name);
    if (suggestion.best)
        return lam_error_set(error, "there is no SSI parameter '%s'; did you mean %s?",
                             setting->written, suggestion.best);
    return lam_error_set(error, "there is no SSI parameter '%s'; laminfo -param all all lists them",
                         setting->written);
}

/* For a setting that Lamina does not know: returns true, perhaps with a warning, if LAM knew it. */
static bool ignore_if_legacy(const struct lam_ssi_setting *setting)
{
    enum lam_ssi_legacy legacy = lam_ssi_setting_legacy(setting);
    if (legacy == LAM_SSI_LEGACY_WARN)
        lam_texts_append(
            &warnings,
            lam_format("LAM's setting %s=%s has no counterpart in Lamina, and is ignored",
                       setting->written, setting->value));
    return legacy != LAM_SSI_NOT_LEGACY;
}

static int apply(const struct lam_ssi_setting *setting, struct lam_error *error)
{
    if (is_for_others(setting->name))
        return 0;
    size_t i = 0;
    while (i < entry_count && strcmp(entries[i].name, setting->name) != 0)
        i++;
    int rc = i < entry_count ? assign(&entries[i], setting, error) : refuse_unknown(setting, error);
    if (rc == 0 || ignore_if_legacy(setting))
        return 0;
    return setting->file ? lam_error_prefix(error, "%s", setting->file) : -1;
}

int lam_ssi_load(struct lam_error *error)
{
    static struct lam_error failure;
    static int rc;
    if (!candidates) {
        list_registered();
        if (!settings_are_given)
            rc = lam_ssi_settings_gather(&settings, &failure);
        if (rc == 0)
            rc = open_files(&failure);
        list_entries();
        for (size_t i = 0; i < settings.count && rc == 0; i++)
            rc = apply(&settings.items[i], &failure);
    }
    if (rc < 0)
        *error = failure;
    return rc;
}

int lam_ssi_load_all(struct lam_error *error)
{
    open_all = true;
    return lam_ssi_load(error);
}

int lam_ssi_load_from(const struct lam_ssi_settings *given, struct lam_error *error)
{
    assert(!candidates);
    settings = *given;
    settings_are_given = true;
    return lam_ssi_load(error);
}

const char *const *lam_ssi_warnings(void)
{
    static const char *const none[] = {NULL};
    return warnings ? warnings : none;
}

const struct lam_ssi_entry *lam_ssi_entries(size_t *count)
{
    *count = entry_count;
    return entries;
}

int lam_ssi_change(size_t index, const char *value, const char *source, struct lam_error *error)
{
    assert(index < entry_count);
    struct lam_ssi_entry *entry = &entries[index];
    struct lam_ssi_setting setting = {.written = entry->name, .value = lam_text_copy(value)};
    int rc = assign(entry, &setting, error);
    if (rc < 0 || entry->param.value)
        free(setting.value);
    if (rc == 0)
        entry->source = source;
    return rc;
}

bool lam_ssi_is_requested(const struct lam_ssi_module *module)
{
    return strcmp(requested[module->kind], module->name) == 0;
}

/* The module that the user named beats all others. The result is negative for one that may not be
 * chosen. */
static long effective_priority(const struct candidate *candidate, enum lam_ssi_kind kind)
{
    if (!is_named(candidate->module, kind))
        return -1;
    return lam_ssi_is_requested(candidate->module) ? MAX_PRIORITY + 1 : candidate->priority;
}

/* The candidate that follows `previous`, best first. Names decide between equals. */
static const struct candidate *next_best(enum lam_ssi_kind kind, const struct candidate *previous)
{
    long ceiling = previous ? effective_priority(previous, kind) : MAX_PRIORITY + 2;
    const struct candidate *best = NULL;
    for (const struct candidate *each = candidates; each < candidates + candidate_count; each++) {
        long priority = effective_priority(each, kind);
        bool follows = priority < ceiling || (priority == ceiling && each > previous);
        if (follows && priority > (best ? effective_priority(best, kind) : -1))
            best = each;
    }
    return best;
}

size_t lam_ssi_rank(enum lam_ssi_kind kind, const void *subject,
                    const struct lam_ssi_module **ranked, size_t room, struct lam_error *why_not)
{
    assert(candidates); /* lam_ssi_load() has run. */
    const struct candidate *first = next_best(kind, NULL);
    if (!first)
        lam_error_set(why_not, "every %s module has priority -1", kind_names[kind]);
    size_t count = 0;
    for (const struct candidate *each = first; each && count < room; each = next_best(kind, each)) {
        const struct lam_ssi_module *module = each->module;
        struct lam_error reason;
        reason.text[0] = '\0';
        if (!module->query || module->query(subject, &reason))
            ranked[count++] = module;
        else if (each == first)
            lam_error_set(why_not, "the %s module %s cannot be used: %s", kind_names[kind],
                          module->name, reason.text);
    }
    return count;
}

const struct lam_ssi_module *lam_ssi_select(enum lam_ssi_kind kind, const void *subject,
                                            struct lam_error *error)
{
    const struct lam_ssi_module *best;
    if (lam_ssi_rank(kind, subject, &best, 1, error) == 0)
        return NULL;
    return requested[kind][0] == '\0' || lam_ssi_is_requested(best) ? best : NULL;
}

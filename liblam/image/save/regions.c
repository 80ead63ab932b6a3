/* Surveys the process's memory, from /proc/self/smaps. */
#include "liblam/image/plain.h"
#include "liblam/image/save/survey.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

struct mapping {
    struct lam_image_region region;
    struct stat identity; /* Its device and its inode alone. */
    char path[PATH_MAX + sizeof " (deleted)"];
    uint64_t resident_kib, anonymous_kib, swapped_kib, shared_kib;
    bool is_device, is_huge, is_shadow_stack;
};

static const struct {
    const char *name;
    enum lam_image_region_flag flag;
} flag_names[] = {
    {" mw", LAM_REGION_MAY_WRITE},     {" gd", LAM_REGION_GROWS_DOWN},
    {" nr", LAM_REGION_NO_RESERVE},    {" hg", LAM_REGION_HUGE_PAGES},
    {" nh", LAM_REGION_NO_HUGE_PAGES}, {" dc", LAM_REGION_DONT_FORK},
    {" wf", LAM_REGION_WIPE_ON_FORK},  {" dd", LAM_REGION_DONT_DUMP},
    {" lo", LAM_REGION_LOCKED},
};

/* A path has "\012" for a newline. */
static void read_path(struct mapping *mapping, const char *from)
{
    char *to = mapping->path;
    while (*from && to < mapping->path + sizeof mapping->path - 1) {
        const char *after_newline = lam_text_after(from, "\\012");
        *to++ = after_newline ? '\n' : *from;
        from = after_newline ? after_newline : from + 1;
    }
    *to = '\0';
}

/* "7f0a85fcc000-7f0a86122000 r-xp 00026000 fe:00 332835   /usr/lib/libc.so.6" */
static void read_first_line(struct mapping *mapping, char *line)
{
    struct lam_image_region *region = &mapping->region;
    *mapping = (struct mapping){.region.file = LAM_IMAGE_NONE};
    region->start = strtoul(line, &line, 16);
    region->end = strtoul(line + 1, &line, 16);
    region->protection = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
                         (line[3] == 'x' ? PROT_EXEC : 0);
    region->flags = line[4] == 's' ? LAM_REGION_SHARED : 0;
    region->offset = strtoul(line + 5, &line, 16);
    unsigned major = strtoul(line, &line, 16), minor = strtoul(line + 1, &line, 16);
    mapping->identity.st_dev = makedev(major, minor);
    mapping->identity.st_ino = strtoul(line, &line, 10);
    read_path(mapping, line + strspn(line, " "));
}

static uint64_t kib_after(const char *line, const char *name)
{
    const char *value = lam_text_after(line, name);
    return value ? strtoul(value, NULL, 10) : 0;
}

static bool read_mapping(struct lam_proc *smaps, struct mapping *mapping)
{
    char *line = lam_proc_line(smaps);
    if (!line)
        return false;
    read_first_line(mapping, line);
    while ((line = lam_proc_line(smaps)) && !lam_text_after(line, "VmFlags:")) {
        mapping->resident_kib += kib_after(line, "Rss:");
        mapping->anonymous_kib +=
            kib_after(line, "Anonymous:") + kib_after(line, "Private_Hugetlb:");
        mapping->swapped_kib += kib_after(line, "Swap:");
        mapping->shared_kib += kib_after(line, "Shared_Clean:") + kib_after(line, "Shared_Dirty:");
    }
    if (!line)
        return false;
    for (size_t i = 0; i < LAM_LENGTH(flag_names); i++)
        if (strstr(line, flag_names[i].name))
            mapping->region.flags |= flag_names[i].flag;
    mapping->is_device = strstr(line, " io") || strstr(line, " pf");
    mapping->is_huge = strstr(line, " ht");
    mapping->is_shadow_stack = strstr(line, " ss");
    return true;
}

static bool is_deleted(const char *path)
{
    const char *last_word = strrchr(path, ' ');
    return last_word && strcmp(last_word, " (deleted)") == 0;
}

static int count_mappings_of(const struct mapping *mapping)
{
    struct lam_proc maps;
    struct mapping other;
    int count = 0;
    lam_proc_open(&maps, "/proc/self/maps");
    for (char *line; (line = lam_proc_line(&maps));) {
        read_first_line(&other, line);
        count +=
            other.identity.st_ino == mapping->identity.st_ino &&
            other.region.offset <
                mapping->region.offset + mapping->region.end - mapping->region.start &&
            mapping->region.offset < other.region.offset + other.region.end - other.region.start;
    }
    lam_proc_close(&maps);
    return count;
}

/* Shared memory that has no name, and that may be written. */
static int classify_unnamed(struct lam_survey *survey, const struct mapping *mapping,
                            struct lam_image_region *region, unsigned char *pages)
{
    if (mapping->shared_kib && count_mappings_of(mapping) == 1)
        return lam_error_set(survey->error,
                             "it shares the memory at %#jx, %s, with another process",
                             (uintmax_t)region->start, mapping->path);
    if (lam_survey_file(survey, LAM_FILE_UNNAMED, mapping->path, &mapping->identity, &region->file))
        return -1;
    if (survey->sources[region->file].descriptor >= 0)
        return 0;
    struct lam_image_file *file = &survey->files[region->file];
    file->bytes = LAM_MAX(file->bytes, region->offset + region->end - region->start);
    bool has_no_disk =
        lam_text_starts_any(mapping->path, (const char *[]){"/dev/", "/memfd:", NULL});
    *pages = has_no_disk && !mapping->swapped_kib ? LAM_PAGES_RESIDENT : LAM_PAGES_ALL;
    return 0;
}

static int classify_file(struct lam_survey *survey, const struct mapping *mapping,
                         struct lam_image_region *region, unsigned char *pages)
{
    bool is_shared = region->flags & LAM_REGION_SHARED;
    bool is_output = is_shared && (region->flags & LAM_REGION_MAY_WRITE);
    struct stat status;
    if (stat(mapping->path, &status) < 0 || status.st_ino != mapping->identity.st_ino) {
        if (is_output && !is_deleted(mapping->path))
            return lam_error_set(survey->error, "it has mapped %s, which cannot be found",
                                 mapping->path);
        if (is_shared &&
            (is_output || lam_survey_find_file(survey, &mapping->identity) != LAM_IMAGE_NONE))
            return classify_unnamed(survey, mapping, region, pages);
        /* Such as a library that has been upgraded since it was loaded. */
        region->flags &= ~(uint64_t)LAM_REGION_SHARED;
        *pages = mapping->is_huge ? LAM_PAGES_OWN : LAM_PAGES_ALL;
        return 0;
    }
    if (!is_shared && strcmp(mapping->path, "/dev/zero") == 0)
        return 0;
    if (!S_ISREG(status.st_mode))
        return lam_error_set(survey->error, "it has mapped the device %s", mapping->path);
    if (lam_survey_file(survey, is_output ? LAM_FILE_OUTPUT : LAM_FILE_INPUT, mapping->path,
                        &status, &region->file) < 0)
        return -1;
    survey->files[region->file].flags |=
        LAM_FILE_HAS_COPY | (is_output ? LAM_FILE_CHANGES_UNSEEN : 0);
    return 0;
}

static int classify(struct lam_survey *survey, const struct mapping *mapping,
                    struct lam_image_region *region, unsigned char *pages)
{
    const char *path = mapping->path;
    if (lam_text_after(path, "[vvar")) {
        region->kind = LAM_REGION_VVAR;
        return 0;
    }
    if (strcmp(path, "[vdso]") == 0) {
        region->kind = LAM_REGION_VDSO;
        return lam_survey_text(survey, (void *)region->start, region->end - region->start,
                               &survey->process.vdso);
    }
    if (mapping->is_shadow_stack)
        return lam_error_set(survey->error, "it has a shadow stack");
    if (lam_text_after(path, "/SYSV"))
        return lam_error_set(survey->error, "it has attached the System V segment %ju",
                             (uintmax_t)mapping->identity.st_ino);
    if (mapping->is_device || lam_text_after(path, "/[aio]") ||
        lam_text_after(path, "anon_inode:") || lam_text_after(path, "socket:"))
        return lam_error_set(survey->error, "it has mapped the device %s", path);
    if (!(region->flags & LAM_REGION_SHARED) && (mapping->anonymous_kib || mapping->swapped_kib))
        *pages = LAM_PAGES_OWN;
    return mapping->identity.st_ino ? classify_file(survey, mapping, region, pages) : 0;
}

/* The range is the survey's own for the index after the request's last. */
static void get_left_range(const struct lam_survey *survey, size_t index, uint64_t *start,
                           uint64_t *end)
{
    const struct lam_image_request *request = survey->request;
    struct lam_image_range range = index < request->range_count
                                       ? request->ranges[index]
                                       : (struct lam_image_range){(void *)survey, sizeof *survey};
    const uint64_t within_page = LAM_IMAGE_PAGE - 1;
    *start = (uintptr_t)range.start & ~within_page;
    *end =
        range.bytes ? ((uintptr_t)range.start + range.bytes + within_page) & ~within_page : *start;
}

/* Adds the mapping's part from `*at` on that is wholly left to the caller, or not at all. */
static int add_part(struct lam_survey *survey, const struct mapping *mapping, uint64_t *at)
{
    struct lam_image_region region = mapping->region;
    region.offset += *at - region.start;
    region.start = *at;
    bool is_surveys = false;
    for (size_t i = 0; i <= survey->request->range_count; i++) {
        uint64_t start, end;
        get_left_range(survey, i, &start, &end);
        if (start > *at) {
            region.end = LAM_MIN(region.end, start);
        } else if (end > *at) {
            region.end = LAM_MIN(region.end, end);
            region.kind = LAM_REGION_LEFT;
            is_surveys = i == survey->request->range_count;
        }
    }
    *at = region.end;
    if (is_surveys)
        return 0;
    uint64_t index = survey->header.region_count;
    if (lam_survey_has_room(survey, index, LAM_MOST_REGIONS, "mappings") < 0)
        return -1;
    if (region.kind != LAM_REGION_LEFT &&
        classify(survey, mapping, &region, &survey->pages[index]) < 0)
        return -1;
    uint64_t bytes = region.end - region.start;
    uint64_t used_kib =
        mapping->swapped_kib +
        (survey->pages[index] == LAM_PAGES_OWN ? mapping->anonymous_kib : mapping->resident_kib);
    if (survey->pages[index] != LAM_PAGES_NONE)
        survey->expected_bytes +=
            survey->pages[index] == LAM_PAGES_ALL ? bytes : LAM_MIN(bytes, used_kib << 10);
    survey->regions[survey->header.region_count++] = region;
    return 0;
}

int lam_survey_memory(struct lam_survey *survey)
{
    struct lam_proc smaps;
    if (lam_proc_open(&smaps, "/proc/self/smaps") < 0)
        return lam_plain_errno(survey->error, "cannot read /proc/self/smaps");
    struct mapping mapping;
    int rc = 0;
    while (rc == 0 && read_mapping(&smaps, &mapping)) {
        if (strcmp(mapping.path, "[vsyscall]") == 0 || strcmp(mapping.path, "[uprobes]") == 0)
            continue;
        for (uint64_t at = mapping.region.start; rc == 0 && at < mapping.region.end;)
            rc = add_part(survey, &mapping, &at);
    }
    lam_proc_close(&smaps);
    return rc;
}

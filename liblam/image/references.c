/* Checks a description's references once, so that the restorer can follow them without checks. */
#include "liblam/image/references.h"

#include "liblam/util/memory.h"

#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* The restorer writes a jump of at most this length over each function of a vdso. */
enum { VDSO_FUNCTION_BYTES = 13 };

static int compare_to_open(const void *wanted, const void *entry)
{
    uint64_t a = *(const uint64_t *)wanted, b = ((const struct lam_image_open *)entry)->number;
    return (a > b) - (a < b);
}

const struct lam_image_open *lam_references_find_open(const struct lam_description *image,
                                                      uint64_t number)
{
    return bsearch(&number, image->descriptors, image->header->descriptor_count,
                   sizeof *image->descriptors, compare_to_open);
}

static bool lies_within(uint64_t offset, uint64_t bytes, uint64_t room)
{
    return offset <= room && bytes <= room - offset;
}

static bool is_table_within(uint64_t offset, uint64_t bytes, uint64_t room)
{
    return offset % sizeof(uint64_t) == 0 && lies_within(offset, bytes, room);
}

static bool is_text(const struct lam_description *image, uint64_t offset)
{
    return offset < image->header->text_bytes;
}

static bool is_file_or_none(const struct lam_description *image, uint64_t index)
{
    return index < image->header->file_count || index == LAM_IMAGE_NONE;
}

/* If the last one ends, all do. */
static bool has_sound_texts(const struct lam_description *image)
{
    return image->header->text_bytes > 0 && !image->texts[image->header->text_bytes - 1];
}

static bool has_sound_process(const struct lam_description *image)
{
    const struct lam_image_process *process = image->process;
    return is_text(image, process->directory) && is_text(image, process->copies) &&
           is_file_or_none(image, process->program) && process->auxv_bytes <= sizeof process->auxv;
}

static bool has_sound_symbols(const char *code, uint64_t bytes, const Elf64_Shdr *table,
                              const Elf64_Shdr *names)
{
    if (!is_table_within(table->sh_offset, table->sh_size, bytes) ||
        table->sh_size % sizeof(Elf64_Sym) != 0 ||
        !lies_within(names->sh_offset, names->sh_size, bytes))
        return false;
    const Elf64_Sym *symbols = (const void *)(code + table->sh_offset);
    for (uint64_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (symbols[i].st_name >= names->sh_size ||
            !lies_within(symbols[i].st_value, VDSO_FUNCTION_BYTES, bytes))
            return false;
    return true;
}

static bool has_sound_vdso(const struct lam_description *image, uint64_t bytes)
{
    if (bytes < sizeof(Elf64_Ehdr) ||
        !is_table_within(image->process->vdso, bytes, image->header->text_bytes - 1))
        return false;
    const char *code = image->texts + image->process->vdso;
    const Elf64_Ehdr *header = (const void *)code;
    if (!is_table_within(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), bytes))
        return false;
    const Elf64_Shdr *sections = (const void *)(code + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++)
        if (section->sh_type == SHT_DYNSYM)
            return section->sh_link < header->e_shnum &&
                   has_sound_symbols(code, bytes, section, &sections[section->sh_link]);
    return true;
}

static bool has_sound_regions(const struct lam_description *image)
{
    for (uint64_t i = 0; i < image->header->region_count; i++) {
        const struct lam_image_region *region = &image->regions[i];
        if (region->start >= region->end || region->kind > LAM_REGION_VVAR ||
            !is_file_or_none(image, region->file) ||
            (region->kind == LAM_REGION_VDSO &&
             !has_sound_vdso(image, region->end - region->start)))
            return false;
    }
    return true;
}

static bool has_sound_files(const struct lam_description *image)
{
    for (uint64_t i = 0; i < image->header->file_count; i++)
        if (image->files[i].kind > LAM_FILE_OTHER || !is_text(image, image->files[i].path))
            return false;
    return true;
}

static bool has_sound_source(const struct lam_description *image,
                             const struct lam_image_open *entry)
{
    switch (entry->kind) {
    case LAM_DESCRIPTOR_STREAM:
        return entry->source <= STDERR_FILENO;
    case LAM_DESCRIPTOR_DUPLICATE:
        return entry->source < entry->number && lam_references_find_open(image, entry->source);
    case LAM_DESCRIPTOR_FILE:
        return entry->source < image->header->file_count;
    default:
        return entry->kind <= LAM_DESCRIPTOR_EPOLL;
    }
}

static bool has_sound_descriptors(const struct lam_description *image)
{
    for (uint64_t i = 0; i < image->header->descriptor_count; i++) {
        const struct lam_image_open *entry = &image->descriptors[i];
        if (entry->number > INT_MAX || (i > 0 && entry->number <= entry[-1].number) ||
            !has_sound_source(image, entry))
            return false;
    }
    return true;
}

static bool has_sound_details(const struct lam_description *image)
{
    for (uint64_t i = 0; i < image->header->detail_count; i++)
        if (image->details[i].kind > LAM_DETAIL_OFD_LOCK ||
            !lam_references_find_open(image, image->details[i].descriptor))
            return false;
    return true;
}

int lam_references_check(const struct lam_description *image, struct lam_error *error)
{
    static const struct {
        const char *name;
        bool (*is_sound)(const struct lam_description *image);
    } parts[] = {
        {"texts", has_sound_texts},
        {"process", has_sound_process},
        {"regions", has_sound_regions},
        {"files", has_sound_files},
        {"descriptors", has_sound_descriptors},
        {"details", has_sound_details},
    };
    for (size_t i = 0; i < LAM_LENGTH(parts); i++)
        if (!parts[i].is_sound(image))
            return lam_error_set(error, "%s is damaged in its %s, though its checksum is right",
                                 image->path, parts[i].name);
    return 0;
}

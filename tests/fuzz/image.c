/* Any damage to the description of an image is refused. If its checksum is made right after the
 * damage, it is refused or else the restorer can follow each of its references. */
#include "liblam/image/references.h"
#include "tests/fuzz/fuzz.h"

#include <elf.h>
#include <stdlib.h>

struct vdso {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2];
    Elf64_Sym symbol;
    char names[16];
};

static struct sample {
    struct lam_image_header header;
    struct lam_image_process process;
    struct lam_image_region regions[2];
    struct lam_image_file files[2];
    struct lam_image_open descriptors[3];
    struct lam_image_detail detail;
    struct vdso vdso;
    char path[16];
    uint64_t checksum;
} sound = {
    .header = {LAM_IMAGE_MAGIC, LAM_IMAGE_VERSION, 2, 2, 3, 1, sizeof(struct vdso) + 16},
    .process = {.directory = sizeof(struct vdso), .copies = sizeof(struct vdso)},
    .regions = {{0, sizeof(struct vdso), LAM_REGION_VDSO, .file = LAM_IMAGE_NONE},
                {.start = 4096, .end = 8192}},
    .descriptors = {{1, LAM_DESCRIPTOR_STREAM, .source = 1},
                    {3, LAM_DESCRIPTOR_FILE, .source = 1},
                    {5, LAM_DESCRIPTOR_DUPLICATE, .source = 3}},
    .detail = {3, .kind = LAM_DETAIL_FLOCK},
    .vdso = {.header = {.e_shoff = offsetof(struct vdso, sections), .e_shnum = 2},
             .sections = {{.sh_type = SHT_DYNSYM,
                           .sh_offset = offsetof(struct vdso, symbol),
                           .sh_size = sizeof(Elf64_Sym),
                           .sh_link = 1},
                          {.sh_offset = offsetof(struct vdso, names), .sh_size = 16}},
             .names = "__vdso_time"},
    .path = "files",
};

static void follow_text(const struct lam_description *image, const char *text)
{
    assert(text >= image->texts && text + strlen(text) < image->texts + image->header->text_bytes);
}

static void follow_file(const struct lam_description *image, uint64_t index)
{
    assert(index < image->header->file_count);
    follow_text(image, image->texts + image->files[index].path);
}

static void follow_vdso(const struct lam_description *image, uint64_t bytes)
{
    const char *code = image->texts + image->process->vdso;
    follow_text(image, code + bytes);
    const Elf64_Ehdr *header = (const void *)code;
    const Elf64_Shdr *sections = (const void *)(code + header->e_shoff), *table = sections;
    while (table < sections + header->e_shnum && table->sh_type != SHT_DYNSYM)
        table++;
    if (table == sections + header->e_shnum)
        return;
    for (uint64_t at = 0; at < table->sh_size; at += sizeof(Elf64_Sym)) {
        const Elf64_Sym *symbol = (const void *)(code + table->sh_offset + at);
        follow_text(image, code + sections[table->sh_link].sh_offset + symbol->st_name);
        assert(symbol->st_value < bytes);
    }
}

static void follow_all(const struct lam_description *image)
{
    const struct lam_image_header *header = image->header;
    follow_text(image, image->texts + image->process->directory);
    assert(image->process->auxv_bytes <= sizeof image->process->auxv);
    if (image->process->program != LAM_IMAGE_NONE)
        follow_file(image, image->process->program);
    for (uint64_t i = 0; i < header->file_count; i++)
        follow_file(image, i);
    for (uint64_t i = 0; i < header->region_count; i++) {
        if (image->regions[i].file != LAM_IMAGE_NONE)
            follow_file(image, image->regions[i].file);
        if (image->regions[i].kind == LAM_REGION_VDSO)
            follow_vdso(image, image->regions[i].end - image->regions[i].start);
    }
    for (uint64_t i = 0; i < header->descriptor_count; i++) {
        const struct lam_image_open *entry = &image->descriptors[i];
        assert(lam_references_find_open(image, entry->number) == entry);
        assert(entry->kind != LAM_DESCRIPTOR_STREAM || entry->source < 3);
        if (entry->kind == LAM_DESCRIPTOR_FILE)
            follow_file(image, entry->source);
    }
    for (uint64_t i = 0; i < header->detail_count; i++)
        assert(lam_references_find_open(image, image->details[i].descriptor));
}

static bool opens(const char *path)
{
    struct lam_error error;
    struct lam_description image;
    int rc = lam_description_open(&image, path, &error);
    if (rc == 0)
        follow_all(&image);
    lam_description_close(&image);
    return rc == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!sound.checksum)
        assert(opens(file_sealing((char *)&sound, sizeof sound)));
    char damaged[sizeof sound];
    damage(memcpy(damaged, &sound, sizeof sound), sizeof sound, data, size % 16);
    if (memcmp(damaged, (char *)&sound, sizeof sound) != 0)
        assert(!opens(file_holding(damaged, sizeof damaged)));
    opens(file_sealing(damaged, sizeof damaged));
    return 0;
}

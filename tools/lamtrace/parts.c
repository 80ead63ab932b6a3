/* Prints the parts of a variable. Whatever is not plainly understood is raw. */
#include "tools/lamtrace/parts.h"

#include "liblam/protocol/variables.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_DEPTH = 12, MOST_PARTS = 500 };

struct printed_part {
    int depth;
    int64_t offset, bytes;
    const char *name;
};

bool lam_dwarf_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

int64_t lam_dwarf_bytes_of(Dwarf_Die *type)
{
    Dwarf_Word bytes;
    return dwarf_aggregate_size(type, &bytes) == 0 ? (int64_t)bytes : -1;
}

int64_t lam_dwarf_number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? (int64_t)number : -1;
}

static enum lam_part_sort sort_of_base_type(Dwarf_Die *type)
{
    switch (lam_dwarf_number_of(type, DW_AT_encoding)) {
    case DW_ATE_float:
        return LAM_PART_REAL;
    case DW_ATE_complex_float:
        return LAM_PART_COMPLEX;
    case DW_ATE_boolean:
    case DW_ATE_signed:
    case DW_ATE_signed_char:
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
        return LAM_PART_INTEGER;
    default:
        return LAM_PART_RAW;
    }
}

static enum lam_part_sort sort_of(Dwarf_Die *type)
{
    Dwarf_Die element;
    switch (dwarf_tag(type)) {
    case DW_TAG_base_type:
        return sort_of_base_type(type);
    case DW_TAG_enumeration_type:
    case DW_TAG_pointer_type:
        return LAM_PART_INTEGER;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
        return LAM_PART_STRUCT;
    case DW_TAG_array_type:
        return lam_dwarf_type_of(type, &element) && lam_dwarf_bytes_of(&element) > 1
                   ? LAM_PART_ARRAY
                   : LAM_PART_RAW;
    default:
        return LAM_PART_RAW;
    }
}

static const char *name_of_type(Dwarf_Die *type)
{
    if (dwarf_tag(type) == DW_TAG_pointer_type)
        return "a pointer";
    return dwarf_tag(type) == DW_TAG_enumeration_type ? "an enum" : dwarf_diename(type);
}

static void print_name(const char *name, char end)
{
    printf("%.*s%c", name ? (int)strcspn(name, "\t\n") : 0, name ? name : "", end);
}

static void print_part(struct printed_part part, Dwarf_Die *type, int *budget);

static void print_members(Dwarf_Die *whole, int depth, int *budget)
{
    Dwarf_Die member, type;
    for (int rc = dwarf_child(whole, &member); rc == 0 && *budget > 0;
         rc = dwarf_siblingof(&member, &member)) {
        int tag = dwarf_tag(&member);
        int64_t offset = lam_dwarf_number_of(&member, DW_AT_data_member_location);
        /* A Fortran component with a data location is a descriptor, and not the array itself. */
        if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) && offset >= 0 &&
            !dwarf_hasattr(&member, DW_AT_bit_size) && lam_dwarf_type_of(&member, &type) &&
            !dwarf_hasattr(&type, DW_AT_data_location) && lam_dwarf_bytes_of(&type) > 0)
            print_part((struct printed_part){depth, offset, lam_dwarf_bytes_of(&type),
                                             dwarf_diename(&member)},
                       &type, budget);
    }
}

static void print_part(struct printed_part part, Dwarf_Die *type, int *budget)
{
    enum lam_part_sort sort = type && part.depth < MOST_DEPTH ? sort_of(type) : LAM_PART_RAW;
    --*budget;
    printf("part %d %d %" PRId64 " %" PRId64 " ", part.depth, sort, part.offset, part.bytes);
    print_name(part.name, '\t');
    print_name(type ? name_of_type(type) : NULL, '\n');
    Dwarf_Die element;
    if (sort == LAM_PART_STRUCT)
        print_members(type, part.depth + 1, budget);
    else if (sort == LAM_PART_ARRAY && lam_dwarf_type_of(type, &element))
        print_part((struct printed_part){part.depth + 1, 0, lam_dwarf_bytes_of(&element), NULL},
                   &element, budget);
}

void lam_parts_print(const char *name, Dwarf_Die *type, int64_t bytes)
{
    print_part((struct printed_part){0, 0, bytes, name}, type, &(int){MOST_PARTS});
}

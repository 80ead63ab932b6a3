/* Finds variables in a file's symbols and in its DWARF. A variable counts only if it has one home
 * for its whole life: a list of locations may name memory that merely holds the same value. */
#include "tools/lamtrace/variables.h"

#include "liblam/protocol/variables.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/lamtrace/parts.h"
#include "tools/lamtrace/source.h"
#include "tools/lamtrace/statement.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

#define EACH_CHILD(child, parent) \
    for (int rc_ = dwarf_child(parent, child); rc_ == 0; rc_ = dwarf_siblingof(child, child))

struct location {
    enum lam_place_base base;
    int64_t offset;
    bool indirect;
};

struct call_frame {
    Dwarf_Addr address; /* Within the call. */
    int frame_base;     /* An enum lam_place_base, or -1. */
    bool is_fortran;
    const char *folder; /* Where it was compiled. */
    struct lam_source_line lines[LAM_MOST_INLINED];
};

/* Where in a function a variable is declared. */
struct block {
    bool has_call;
    bool keeps_slots; /* Its variables share their memory with nothing. */
    int line;         /* Of the frame's lines, the one in the same inlined function; or below 0. */
};

static size_t read_expression(Dwarf_Attribute *attribute, Dwarf_Op **steps)
{
    size_t count;
    return attribute && dwarf_getlocation(attribute, steps, &count) == 0 ? count : 0;
}

/* A place that counts from the stack pointer is refused, since a call may have pushed arguments. */
static bool read_place(Dwarf_Attribute *attribute, int frame_base, struct location *place)
{
    Dwarf_Op *steps;
    size_t count = read_expression(attribute, &steps);
    if (count != 1 && (count != 2 || steps[1].atom != DW_OP_deref))
        return false;
    *place = (struct location){LAM_BASE_FILE, (int64_t)steps->number, count == 2};
    Dwarf_Attribute entry;
    switch (steps->atom) {
    case DW_OP_addr:
        return true;
    case DW_OP_addrx:
        return dwarf_getlocation_attr(attribute, steps, &entry) == 0 &&
               dwarf_formaddr(&entry, (Dwarf_Addr *)&place->offset) == 0;
    case DW_OP_fbreg:
        place->base = (enum lam_place_base)frame_base;
        return frame_base >= 0;
    default:
        place->base = LAM_BASE_FRAME_POINTER;
        return steps->atom == DW_OP_breg0 + LAM_FRAME_POINTER;
    }
}

static bool read_location(Dwarf_Die *variable, int frame_base, struct location *place)
{
    Dwarf_Attribute attribute;
    return read_place(dwarf_attr(variable, DW_AT_location, &attribute), frame_base, place);
}

static int read_frame_base(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    if (read_expression(dwarf_attr(function, DW_AT_frame_base, &attribute), &steps) != 1)
        return -1;
    if (steps->atom == DW_OP_call_frame_cfa)
        return LAM_BASE_FRAME;
    return steps->atom == DW_OP_reg0 + LAM_FRAME_POINTER ? LAM_BASE_FRAME_POINTER : -1;
}

static bool is_fortran(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static void print_head(struct location place, unsigned flags)
{
    printf("variable %d %" PRId64 " %u\n", place.base, place.offset,
           flags | (place.indirect ? LAM_VARIABLE_INDIRECT : 0));
}

/* Arrays of variable length, which have one home only if gcc has not optimised them */

struct lengths {
    int64_t bytes; /* Of the element, times the constant lengths. */
    int count;
    struct location places[LAM_MOST_BOUNDS];
};

static bool read_length(Dwarf_Die *range, int frame_base, struct lengths *lengths)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(range, DW_AT_upper_bound, &attribute))
        return false;
    Dwarf_Word number;
    struct location place;
    if (dwarf_formudata(&attribute, &number) == 0) {
        lengths->bytes *= (int64_t)number + 1;
        return true;
    }
    if (!read_place(&attribute, frame_base, &place) || !place.indirect ||
        lengths->count == LAM_MOST_BOUNDS)
        return false;
    lengths->places[lengths->count++] = place;
    return true;
}

static void print_variable_length_array(Dwarf_Die *variable, Dwarf_Die *type, struct location place,
                                        unsigned flags, int frame_base)
{
    Dwarf_Die element, range;
    if (!lam_dwarf_type_of(type, &element))
        return;
    struct lengths lengths = {.bytes = lam_dwarf_bytes_of(&element)};
    EACH_CHILD(&range, type)
    {
        if (lengths.bytes <= 0 || !read_length(&range, frame_base, &lengths))
            return;
    }
    if (lengths.count == 0)
        return;
    print_head(place, flags);
    for (int i = 0; i < lengths.count; i++)
        printf("bound %d %" PRId64 "\n", lengths.places[i].base, lengths.places[i].offset);
    lam_parts_print(dwarf_diename(variable), type, lengths.bytes);
}

/* Frames */

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* Whether gcc gives a slot of its own to each variable of a function's outermost block. */
static bool keeps_outer_slots(Dwarf_Die *unit)
{
    const char *flags = text_of(unit, DW_AT_producer);
    return flags && lam_text_matches(flags, "GNU * -g*") &&
           !lam_text_matches(flags, "* -@(O[!0]|O |fstack-protector)*");
}

/* Until a variable is first used, its slot may hold a temporary, of which DWARF says nothing. So a
 * variable is known to have its slot only if the call's own statement names it. */
static bool has_its_slot(Dwarf_Die *variable, const struct call_frame *function, struct block block)
{
    const char *name = dwarf_diename(variable);
    return block.keeps_slots ||
           (name && block.line >= 0 &&
            lam_statement_has_name(&function->lines[block.line], function->folder, name,
                                   function->is_fortran));
}

static void print_local(Dwarf_Die *variable, const struct call_frame *function, struct block block)
{
    struct location place;
    Dwarf_Die type, element;
    if (!read_location(variable, function->frame_base, &place) ||
        !lam_dwarf_type_of(variable, &type))
        return;
    bool is_array = dwarf_tag(&type) == DW_TAG_array_type;
    bool is_in_frame = place.base != LAM_BASE_FILE && !place.indirect &&
                       !dwarf_hasattr(&type, DW_AT_data_location);
    bool in_scope = block.has_call && (!is_in_frame || has_its_slot(variable, function, block));
    unsigned flags = (in_scope ? LAM_VARIABLE_IN_SCOPE : 0) |
                     (function->is_fortran && is_array ? LAM_VARIABLE_WORK_SPACE : 0);
    if (place.indirect) {
        if (is_array && in_scope && !function->is_fortran)
            print_variable_length_array(variable, &type, place, flags, function->frame_base);
    } else if (dwarf_hasattr(&type, DW_AT_data_location)) {
        /* A descriptor starts with the array's address. That of a pointer may be stale. */
        if (in_scope && dwarf_hasattr(&type, DW_AT_allocated) &&
            lam_dwarf_type_of(&type, &element) && lam_dwarf_bytes_of(&element) > 0) {
            print_head(place, flags | LAM_VARIABLE_INDIRECT | LAM_VARIABLE_ALLOCATABLE);
            lam_parts_print(dwarf_diename(variable), &type, lam_dwarf_bytes_of(&element));
        }
    } else if (lam_dwarf_bytes_of(&type) > 0) {
        print_head(place, flags);
        lam_parts_print(dwarf_diename(variable), &type, lam_dwarf_bytes_of(&type));
    }
}

/* The variables of other blocks are printed too, since an optimiser merges equal calls. */
static void print_scope(Dwarf_Die *scope, const struct call_frame *function, struct block block)
{
    Dwarf_Die child;
    EACH_CHILD(&child, scope)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            print_local(&child, function, block);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            print_scope(&child, function,
                        (struct block){block.has_call && dwarf_haspc(&child, function->address) > 0,
                                       .line = block.line - (tag == DW_TAG_inlined_subroutine)});
    }
}

static bool may_hold_definitions(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
           tag == DW_TAG_module;
}

static bool find_function(Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Die *function)
{
    Dwarf_Die child;
    EACH_CHILD(&child, scope)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
            *function = child;
            return true;
        }
        /* A lambda is a method of a local struct. */
        bool is_local_struct = tag == DW_TAG_structure_type && dwarf_tag(scope) != DW_TAG_namespace;
        if ((may_hold_definitions(tag) || is_local_struct) &&
            find_function(&child, address, function))
            return true;
    }
    return false;
}

void lam_variables_print_frame(Dwfl_Module *module, Dwarf_Addr return_address)
{
    Dwarf_Addr bias;
    Dwarf_Die found;
    Dwarf_Die *unit = lam_source_unit(module, return_address - 1, &bias);
    if (!unit || !find_function(unit, return_address - 1 - bias, &found))
        return;
    struct call_frame function = {return_address - 1 - bias, read_frame_base(&found),
                                  is_fortran(unit), .folder = text_of(unit, DW_AT_comp_dir)};
    int line_count = lam_source_lines(module, return_address - 1, function.lines);
    print_scope(&found, &function, (struct block){true, keeps_outer_slots(unit), line_count - 1});
}

/* Static variables */

struct symbol {
    const char *name; /* NULL for a gap. */
    Dwarf_Addr start, end;
    int variable_count; /* Of those that DWARF has within it. The rest is of the last. */
    Dwarf_Die variable;
    bool is_work_space;
};

/* Where symbols overlap, it takes them as one. */
static struct symbol find_symbol(Dwfl_Module *module, Dwarf_Addr address)
{
    struct symbol found = {.start = address, .end = address}, gap = {.end = INT64_MAX};
    for (int i = dwfl_module_getsymtab(module) - 1; i > 0; i--) {
        GElf_Sym entry;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &start, NULL, NULL, NULL);
        if (!name || GELF_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_size == 0)
            continue;
        Dwarf_Addr end = start + entry.st_size;
        if (end <= address)
            gap.start = LAM_MAX(gap.start, end);
        else if (start > address)
            gap.end = LAM_MIN(gap.end, start);
        else
            found =
                (struct symbol){name, LAM_MIN(found.start, start), .end = LAM_MAX(found.end, end)};
    }
    return found.name ? found : gap;
}

/* The members of a common block are left out: each routine may divide it in its own way. */
static void find_variables(Dwarf_Die *scope, bool is_fortran_unit, struct symbol *symbol)
{
    Dwarf_Die child;
    struct location place;
    EACH_CHILD(&child, scope)
    {
        int tag = dwarf_tag(&child);
        if (may_hold_definitions(tag)) {
            find_variables(&child, is_fortran_unit, symbol);
        } else if (tag == DW_TAG_variable && read_location(&child, -1, &place) &&
                   place.base == LAM_BASE_FILE && !place.indirect &&
                   (Dwarf_Addr)place.offset - symbol->start < symbol->end - symbol->start) {
            symbol->variable_count++;
            symbol->variable = child;
            symbol->is_work_space = is_fortran_unit && dwarf_tag(scope) != DW_TAG_module;
        }
    }
}

void lam_variables_print_static(Dwfl_Module *module, Dwarf_Addr address)
{
    struct symbol symbol = find_symbol(module, address);
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; symbol.name && (unit = dwfl_module_nextcu(module, unit, &bias));)
        find_variables(unit, is_fortran(unit), &symbol);
    int64_t bytes = (int64_t)(symbol.end - symbol.start);
    Dwarf_Die type;
    bool has_type = symbol.variable_count == 1 && lam_dwarf_type_of(&symbol.variable, &type) &&
                    lam_dwarf_bytes_of(&type) == bytes;
    unsigned flags = symbol.name ? LAM_VARIABLE_IN_SCOPE : LAM_VARIABLE_GAP;
    if (has_type && symbol.is_work_space && dwarf_tag(&type) == DW_TAG_array_type)
        flags |= LAM_VARIABLE_WORK_SPACE;
    print_head((struct location){LAM_BASE_FILE, (int64_t)symbol.start, false}, flags);
    lam_parts_print(has_type ? dwarf_diename(&symbol.variable) : symbol.name,
                    has_type ? &type : NULL, bytes);
}

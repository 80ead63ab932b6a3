/* Reads DWARF with elfutils' libdw, and has the C++ library decode its names. */
#include "tools/lamtrace/source.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/lamtrace/parts.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

const Dwfl_Callbacks lam_source_callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};

const char *lam_source_symbol(Dwfl_Module *module, Dwarf_Addr address, GElf_Off *offset)
{
    GElf_Sym symbol;
    const char *name =
        module ? dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL) : NULL;
    /* In a stripped file, a label with no size may be all that comes before the address. */
    return name && symbol.st_size > 0 ? name : NULL;
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

/* Lists the inlined calls around an address, from the outermost in. The code of a function can be
 * described inside a namespace, a class or another function that does not itself hold it. */
static bool find_inlined(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die *calls, int *count)
{
    Dwarf_Die child;
    for (int rc = dwarf_child(parent, &child); rc == 0; rc = dwarf_siblingof(&child, &child)) {
        bool holds = dwarf_haspc(&child, address) > 0;
        if (holds && dwarf_tag(&child) == DW_TAG_inlined_subroutine &&
            *count < LAM_MOST_INLINED - 1)
            calls[(*count)++] = child;
        if (find_inlined(&child, address, calls, count) || holds)
            return true;
    }
    return false;
}

/* clang leaves out the table of addresses, without which libdw finds no unit, or another one. */
Dwarf_Die *lam_source_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

int lam_source_lines(Dwfl_Module *module, Dwarf_Addr address,
                     struct lam_source_line lines[LAM_MOST_INLINED])
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = module ? lam_source_unit(module, address, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    lines[0].path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    if (!lines[0].path || dwarf_lineno(line, &lines[0].number) != 0 || lines[0].number <= 0)
        return 0;
    Dwarf_Files *files;
    Dwarf_Die calls[LAM_MOST_INLINED];
    int inlined = 0, count = 1;
    if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
        find_inlined(unit, address - bias, calls, &inlined);
    while (inlined-- > 0) {
        Dwarf_Die *call = &calls[inlined];
        lines[count - 1].function = name_of(call);
        lines[count].path =
            dwarf_filesrc(files, lam_dwarf_number_of(call, DW_AT_call_file), NULL, NULL);
        lines[count].number = (int)lam_dwarf_number_of(call, DW_AT_call_line);
        count += lines[count].path != NULL;
    }
    GElf_Off offset;
    lines[count - 1].function = lam_source_symbol(module, address, &offset);
    return count;
}

bool lam_source_is_foreign(const char *path)
{
    return lam_text_matches(path, "@(/usr/?(*/)include/*|*/include/@(c++|boost)/*|*/mpi?(cxx).h|"
                                  "*/ompi/mpi/cxx/*)");
}

static char *demangle(const char *symbol)
{
    static char *(*decode)(const char *symbol, char *room, size_t *bytes, int *status);
    void *library = decode ? NULL : dlopen("libstdc++.so.6", RTLD_NOW);
    if (library)
        decode = dlsym(library, "__cxa_demangle");
    int status;
    return decode ? decode(symbol, NULL, NULL, &status) : NULL;
}

/* "void a::b<int>::c(long) const" becomes "a::b::c". */
static void shorten(char *name)
{
    char *out = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        const char *after = lam_text_after(at, "(anonymous namespace)::");
        const char *symbol = depth == 0 ? lam_text_after(at, "operator") : NULL;
        if (after || (depth == 0 && (after = lam_text_after(at, " const")))) {
            at = after - 1;
        } else if (symbol) {
            size_t length = symbol - at + (*symbol == '(' ? 2 : strspn(symbol, "<>=-[] "));
            out = (char *)memmove(out, at, length) + length;
            at += length - 1;
        } else if (strchr("<([", *at)) {
            depth++;
        } else if (strchr(">)]", *at)) {
            depth -= depth > 0;
        } else if (depth == 0 && *at == ' ') {
            /* What came before was the type of the result, unless the name is over. */
            if (!strchr("[&", at[1]))
                out = name;
            else if (at[1] == '&')
                at += strspn(at + 1, "&");
        } else if (depth == 0) {
            *out++ = *at;
        }
    }
    *out = '\0';
}

char *lam_source_readable(const char *symbol)
{
    /* The compiler's copies and parts of a function have names such as solve.part.0, and a
     * library's may end in a version. */
    char *plain = lam_format("%.*s", (int)(1 + strcspn(symbol + 1, ".@")), symbol), *name = NULL;
    const char *member = strstr(plain, "_MOD_");
    if (lam_text_after(plain, "__") && member && member > plain + 2)
        name =
            lam_format("%.*s::%s", (int)(member - plain - 2), plain + 2, member + strlen("_MOD_"));
    else if (lam_text_after(plain, "_Z") && (name = demangle(plain)))
        shorten(name);
    if (!name)
        return plain;
    free(plain);
    return name;
}

/* Parses boot schemas. */
#include "liblam/universe/hostfile.h"

#include "liblam/util/array.h"
#include "liblam/util/lines.h"
#include "liblam/util/memory.h"
#include "liblam/util/number.h"
#include "liblam/util/prefix.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "liblam/util/words.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

enum { LONGEST_NAME = 253, LONGEST_PREFIX = 1024 };

static int check_name(const char *what, const char *name, const char *characters,
                      struct lam_error *error)
{
    if (name[0] == '\0')
        return lam_error_set(error, "the %s is empty", what);
    if (strlen(name) > LONGEST_NAME)
        return lam_error_set(error, "the %s is longer than %d characters", what, LONGEST_NAME);
    if (name[0] == '-' || name[strspn(name, characters)] != '\0')
        return lam_error_set(error,
                             "'%s' is not a %s, which has only letters, digits, '.', '_' and '-', "
                             "and does not start with '-'",
                             name, what);
    return 0;
}

int lam_hostfile_check_user(const char *user, struct lam_error *error)
{
    /* Logins from a directory service have the form name@domain. */
    return check_name("user name", user, NAME_CHARACTERS "@", error);
}

static bool is_ipv6_address(const char *name)
{
    struct in6_addr address;
    return inet_pton(AF_INET6, name, &address) == 1;
}

/* Each of these takes the value of one KEY=VALUE, and borrows its text. */

static int set_cpus(struct lam_host *host, char *value, struct lam_error *error)
{
    long cpus;
    if (lam_number_parse(value, 1, LAM_HOSTFILE_MAX_CPUS, &cpus, error) < 0)
        return lam_error_prefix(error, "the CPU count of %s", host->name);
    if (host->counted && host->cpus != cpus)
        return lam_error_set(error, "%s has two CPU counts, %d and %ld", host->name, host->cpus,
                             cpus);
    host->cpus = (int)cpus;
    host->counted = true;
    return 0;
}

static int set_max_ranks(struct lam_host *host, char *value, struct lam_error *error)
{
    long slots;
    if (lam_number_parse(value, 0, LAM_HOSTFILE_MAX_CPUS, &slots, error) < 0)
        return lam_error_prefix(error, "max_slots of %s", host->name);
    host->max_ranks = (int)slots;
    return 0;
}

static int set_port(struct lam_host *host, char *value, struct lam_error *error)
{
    long port;
    if (lam_number_parse(value, 1, UINT16_MAX, &port, error) < 0)
        return lam_error_prefix(error, "the port of %s", host->name);
    host->port = (int)port;
    return 0;
}

static int set_binding(struct lam_host *host, char *value, struct lam_error *error)
{
    (void)error;
    host->binding = value;
    return 0;
}

/* The name of the interface to use. Daemons find by themselves which of their addresses serves. */
static int check_interface_name(struct lam_host *host, char *value, struct lam_error *error)
{
    (void)host;
    return is_ipv6_address(value) ? 0 : check_name("host name", value, NAME_CHARACTERS, error);
}

static int check_agreement(const struct lam_host *host, const char *key, const char *first,
                           const char *second, struct lam_error *error)
{
    if (first && second && strcmp(first, second) != 0)
        return lam_error_set(error, "%s has both %s=%s and %s=%s", host->name, key, first, key,
                             second);
    return 0;
}

static int set_user(struct lam_host *host, char *value, struct lam_error *error)
{
    if (check_agreement(host, "user", host->user, value, error) < 0)
        return -1;
    host->user = value;
    return lam_hostfile_check_user(value, error);
}

static int set_prefix(struct lam_host *host, char *value, struct lam_error *error)
{
    if (value[0] != '/')
        return lam_error_set(error, "the prefix '%s' is not an absolute path", value);
    if (strlen(value) > LONGEST_PREFIX)
        return lam_error_set(error, "the prefix is longer than %d characters", LONGEST_PREFIX);
    for (const char *c = value; *c; c++)
        if (iscntrl((unsigned char)*c))
            return lam_error_set(error, "the prefix '%s' holds a control character", value);
    if (check_agreement(host, "prefix", host->prefix, value, error) < 0)
        return -1;
    host->prefix = value;
    return 0;
}

static int set_schedule(struct lam_host *host, char *value, struct lam_error *error)
{
    if (strcasecmp(value, "yes") != 0 && strcasecmp(value, "no") != 0)
        return lam_error_set(error, "schedule is yes or no, not '%s'", value);
    host->schedule = strcasecmp(value, "yes") == 0;
    return 0;
}

static int set_key(struct lam_host *host, const char *key, char *value, struct lam_error *error)
{
    static const struct {
        const char *pattern;
        int (*set)(struct lam_host *, char *, struct lam_error *);
    } keys[] = {
        {"@(cpu?(s)|slots|count)", set_cpus},
        {"max[-_]@(cpu|slots|count)", set_max_ranks},
        {"@(cpu|slots|count)[-_]max", set_max_ranks},
        {"user?(?([-_])name)", set_user},
        {"port", set_port},
        {"prefix", set_prefix},
        {"schedule", set_schedule},
        {"binding", set_binding},
        {"ifhn", check_interface_name},
    };
    for (size_t i = 0; i < LAM_LENGTH(keys); i++)
        if (lam_text_matches(key, keys[i].pattern))
            return keys[i].set(host, value, error);
    return lam_error_set(
        error, "unknown key '%.64s'; the keys are cpu, max_slots, user, port, schedule and prefix",
        key);
}

/* Parses the KEY=VALUE words after a host. The '=' may have blanks on either side. */
static int parse_keys(struct lam_host *host, char **words, struct lam_error *error)
{
    while (*words) {
        char *key = *words++;
        char *equals = strchr(key, '=');
        if (!equals && *words && **words == '=')
            equals = *words++;
        if (!equals)
            return lam_error_set(error,
                                 "expected KEY=VALUE after %s, such as cpu=4, but found '%.64s'; "
                                 "each host has a line of its own",
                                 host->name, key);
        *equals = '\0';
        char *value = equals[1] || !*words ? equals + 1 : *words++;
        if (set_key(host, key, value, error) < 0)
            return -1;
    }
    if (!host->counted && host->max_ranks)
        host->cpus = host->max_ranks;
    return 0;
}

/* Parses [USER@]HOST[:CPUS], where HOST may be an IPv6 address, bare or in brackets. */
static int parse_host(struct lam_host *host, char *word, struct lam_error *error)
{
    char *at = strrchr(word, '@');
    char *name = at ? at + 1 : word;
    char *cpus = is_ipv6_address(name) ? NULL : strchr(name, ':');
    char *bracket = name[0] == '[' ? strchr(name, ']') : NULL;
    if (bracket && (bracket[1] == '\0' || bracket[1] == ':')) {
        cpus = bracket[1] ? bracket + 1 : NULL;
        *bracket = '\0';
        name++;
    }
    if (at)
        *at = '\0';
    if (cpus)
        *cpus++ = '\0';

    *host = (struct lam_host){.name = name, .cpus = 1, .schedule = true};
    if (!is_ipv6_address(name) && check_name("host name", name, NAME_CHARACTERS, error) < 0)
        return -1;
    if (at && set_user(host, word, error) < 0)
        return -1;
    return cpus ? set_cpus(host, cpus, error) : 0;
}

/* An item of the index. It holds a position because the array of hosts moves as it grows. */
struct indexed_host {
    const char *name;
    size_t position;
};

static int compare_names(const void *left, const void *right)
{
    return strcasecmp(((const struct indexed_host *)left)->name,
                      ((const struct indexed_host *)right)->name);
}

/* The entry of this name, which is new and has no CPUs if the name is. */
static struct lam_host *entry_for(struct lam_hostfile *hostfile, const char *name,
                                  struct lam_error *error)
{
    struct indexed_host key = {name, hostfile->count};
    struct indexed_host **found = tfind(&key, &hostfile->index, compare_names);
    if (found)
        return &hostfile->hosts[(*found)->position];
    if (hostfile->count == LAM_HOSTFILE_MAX_HOSTS) {
        lam_error_set(error, "more than the limit of %d hosts", LAM_HOSTFILE_MAX_HOSTS);
        return NULL;
    }
    struct lam_host *entry = LAM_ARRAY_APPEND(hostfile->hosts, hostfile->count);
    *entry = (struct lam_host){.name = lam_text_copy(name), .schedule = true};
    key.name = entry->name;
    lam_tree_insert(lam_duplicate(&key, 1, sizeof key), &hostfile->index, compare_names);
    return entry;
}

int lam_hostfile_add(struct lam_hostfile *hostfile, const struct lam_host *host,
                     struct lam_error *error)
{
    if (host->cpus > LAM_HOSTFILE_MAX_CPUS - hostfile->cpus)
        return lam_error_set(error, "more than the limit of %d CPUs", LAM_HOSTFILE_MAX_CPUS);
    if (host->binding && hostfile->binding && strcmp(host->binding, hostfile->binding) != 0)
        return lam_error_set(error,
                             "all hosts are bound alike, but there are binding=%.64s and "
                             "binding=%.64s. A rank file can bind each rank in its own way",
                             hostfile->binding, host->binding);
    struct lam_host *entry = entry_for(hostfile, host->name, error);
    if (!entry || check_agreement(entry, "user", entry->user, host->user, error) < 0 ||
        check_agreement(entry, "prefix", entry->prefix, host->prefix, error) < 0)
        return -1;
    if (entry->port && host->port && entry->port != host->port)
        return lam_error_set(error, "%s has both port=%d and port=%d", entry->name, entry->port,
                             host->port);
    if (!hostfile->binding)
        hostfile->binding = lam_text_copy(host->binding);
    entry->port = LAM_MAX(entry->port, host->port);
    entry->max_ranks = LAM_MAX(entry->max_ranks, host->max_ranks);
    if (!entry->user)
        entry->user = lam_text_copy(host->user);
    if (!entry->prefix)
        entry->prefix = lam_text_copy(host->prefix);
    entry->counted = host->counted || entry->cpus > 0;
    entry->schedule = entry->schedule && host->schedule;
    entry->cpus += host->cpus;
    hostfile->cpus += host->cpus;
    return 0;
}

int lam_hostfile_add_name(struct lam_hostfile *hostfile, const char *name, int cpus,
                          struct lam_error *error)
{
    if (check_name("host name", name, NAME_CHARACTERS, error) < 0)
        return -1;
    struct lam_host host = {.name = (char *)name, .cpus = cpus, .counted = true, .schedule = true};
    return lam_hostfile_add(hostfile, &host, error);
}

static int add_line(char *line, void *hostfile, struct lam_error *error)
{
    char **words = lam_words_split(line, LAM_WORDS_ANYWHERE, error);
    if (!words)
        return -1;
    struct lam_host host;
    bool failed = words[0] && (parse_host(&host, words[0], error) < 0 ||
                               parse_keys(&host, words + 1, error) < 0 ||
                               lam_hostfile_add(hostfile, &host, error) < 0);
    free(words);
    return failed ? -1 : 0;
}

static int require_a_host(const struct lam_hostfile *hostfile, const char *origin,
                          struct lam_error *error)
{
    return hostfile->count > 0 ? 0 : lam_error_set(error, "%s names no host", origin);
}

int lam_hostfile_read_any(struct lam_hostfile *hostfile, const char *path, struct lam_error *error)
{
    return lam_lines_read(path, add_line, hostfile, error);
}

int lam_hostfile_read(struct lam_hostfile *hostfile, const char *path, struct lam_error *error)
{
    if (lam_hostfile_read_any(hostfile, path, error) < 0)
        return -1;
    return require_a_host(hostfile, path, error);
}

int lam_hostfile_parse(struct lam_hostfile *hostfile, const char *origin, const char *text,
                       size_t bytes, struct lam_error *error)
{
    if (lam_lines_parse(origin, text, bytes, add_line, hostfile, error) < 0)
        return -1;
    return require_a_host(hostfile, origin, error);
}

int lam_hostfile_add_list(struct lam_hostfile *hostfile, const char *list, struct lam_error *error)
{
    if (!list[strspn(list, ", ")])
        return lam_error_set(error, "the list names no host");
    char *copy = lam_text_copy(list), *rest;
    int rc = 0;
    struct lam_host host;
    for (char *word = strtok_r(copy, ", ", &rest); word && rc == 0;
         word = strtok_r(NULL, ", ", &rest))
        rc = parse_host(&host, word, error) < 0 ? -1 : lam_hostfile_add(hostfile, &host, error);
    free(copy);
    return rc;
}

void lam_hostfile_destroy(struct lam_hostfile *hostfile)
{
    for (size_t i = 0; i < hostfile->count; i++) {
        free(hostfile->hosts[i].name);
        free(hostfile->hosts[i].user);
        free(hostfile->hosts[i].prefix);
    }
    free(hostfile->binding);
    free(hostfile->hosts);
    tdestroy(hostfile->index, free);
    *hostfile = (struct lam_hostfile){0};
}

char *lam_hostfile_find(const char *argument, struct lam_error *error)
{
    const char *name = argument ? argument : lam_getenv("LAMBHOST");
    if (!name)
        name = "lam-bhost.def";
    if (access(name, F_OK) == 0)
        return lam_text_copy(name);
    if (strchr(name, '/') || name[0] == '\0') {
        lam_error_errno(error, "cannot open the hostfile '%s'", name);
        return NULL;
    }
    char *directory = lam_prefix_path("etc", error);
    if (!directory)
        return NULL;
    char *path = lam_format("%s/%s", directory, name);
    if (access(path, F_OK) < 0) {
        lam_error_set(error, "there is no hostfile '%s' in the current directory or in %s", name,
                      directory);
        free(path);
        path = NULL;
    }
    free(directory);
    return path;
}

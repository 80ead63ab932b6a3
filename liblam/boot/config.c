/* Codes a boot configuration, and reads one from standard input. */
#include "liblam/boot/config.h"

#include "liblam/util/memory.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void lam_boot_config_code(struct lam_wire *wire, struct lam_boot_config *config)
{
    lam_wire_code_int(wire, &config->action);
    lam_wire_code_raw(wire, config->key, sizeof config->key);
    lam_universe_code(wire, &config->universe);
    int count = config->universe.count;
    config->logins = lam_wire_code_array(wire, config->logins, &count, sizeof *config->logins);
    for (int slot = 0; slot < count; slot++) {
        lam_wire_code_text(wire, &config->logins[slot].user);
        lam_wire_code_text(wire, &config->logins[slot].prefix);
        lam_wire_code_int(wire, &config->logins[slot].port);
    }
    lam_wire_code_raw(wire, &config->parent, sizeof config->parent);
    lam_wire_code_text(wire, &config->interfaces);
    lam_wire_code_raw(wire, &config->ports, sizeof config->ports);
    lam_wire_code_bool(wire, &config->batch_job.exists);
    lam_wire_code_text(wire, &config->batch_job.node_variables);
    lam_wire_code_texts(wire, &config->batch_job.attach);
    lam_wire_code_texts(wire, &config->environment);
    if (count != config->universe.count || config->parent.count < 0 ||
        config->parent.count > LAM_NETWORK_ADDRESSES)
        wire->failed = true;
}

struct lam_wire lam_boot_config_frame(const struct lam_boot_config *config)
{
    struct lam_boot_config copy = *config;
    memset(copy.key, 0, sizeof copy.key);
    struct lam_wire body = {0};
    lam_boot_config_code(&body, &copy);
    struct lam_greeting greeting = lam_greeting_ours();
    struct lam_wire_header header = {.length = body.length, .type = LAM_CONFIGURE};
    struct lam_wire frame = *LAM_WIRE(LAM_RAW(greeting), LAM_RAW(header), LAM_REST(&body));
    lam_wire_destroy(&body);
    return frame;
}

int lam_boot_config_read_bytes(int descriptor, void *bytes, size_t length, struct lam_error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(descriptor, (char *)bytes + done, length - done));
        if (got <= 0)
            return lam_error_set(error, "the boot configuration did not arrive on standard input. "
                                        "The remote shell must pass its input on (no ssh -n)");
        done += got;
    }
    return 0;
}

int lam_boot_config_read(int descriptor, struct lam_wire *message, struct lam_boot_config *config,
                         struct lam_error *error)
{
    struct lam_greeting greeting;
    struct lam_wire_header header;
    if (lam_boot_config_read_bytes(descriptor, &greeting, sizeof greeting, error) < 0 ||
        lam_greeting_check(&greeting, error) < 0 ||
        lam_boot_config_read_bytes(descriptor, &header, sizeof header, error) < 0)
        return -1;
    if (header.length > LAM_WIRE_MAX || header.type != LAM_CONFIGURE)
        return lam_error_set(error, "the boot configuration is malformed");
    *message = lam_wire_borrow(lam_allocate(header.length + 1, 1), header.length);
    message->room = header.length + 1;
    if (lam_boot_config_read_bytes(descriptor, message->bytes, header.length, error) < 0)
        return -1;
    memset(config, 0, sizeof *config);
    lam_boot_config_code(message, config);
    return message->failed ? lam_error_set(error, "the boot configuration is malformed") : 0;
}

int lam_boot_config_locate_parent(struct lam_boot_config *config, struct lam_channel *channel,
                                  int id, struct lam_error *error)
{
    struct lam_wire answer = {0};
    int rc = lam_channel_ask_node(channel, id, LAM_SERVICE_LISTEN, &answer, error);
    lam_wire_get_raw(&answer, &config->parent, sizeof config->parent);
    lam_wire_destroy(&answer);
    return rc;
}

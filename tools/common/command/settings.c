/* The question to laminfo holds the settings themselves, since a parameter file may be a pipe that
 * cannot be read twice. The answer is an error, which is empty if all is well, and any warnings. */
#include "tools/common/command/settings.h"

#include "liblam/settings/ssi.h"
#include "liblam/settings/ssi_settings.h"
#include "liblam/universe/channel.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static void put_settings(struct lam_wire *message, const struct lam_ssi_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct lam_ssi_setting *setting = &settings->items[i];
        lam_wire_put_text(message, setting->written);
        lam_wire_put_text(message, setting->value);
        lam_wire_put_text(message, setting->file);
    }
}

static void get_settings(struct lam_wire *message, struct lam_ssi_settings *settings)
{
    while (lam_wire_has_more(message)) {
        const char *written = lam_wire_get_text(message);
        const char *value = lam_wire_get_text(message);
        const char *file = lam_wire_get_text(message);
        lam_ssi_settings_put(settings, written, value, *file ? file : NULL);
    }
}

_Noreturn void lam_settings_serve_check(void)
{
    struct lam_channel channel = {.socket = STDIN_FILENO};
    struct lam_wire message;
    struct lam_error error;
    if (lam_channel_receive(&channel, &message, &error) < 0)
        lam_command_fail("%s", error.text);
    struct lam_ssi_settings settings = {0};
    get_settings(&message, &settings);
    lam_wire_destroy(&message);

    lam_wire_put_text(&message, lam_ssi_load_from(&settings, &error) < 0 ? error.text : "");
    for (const char *const *warning = lam_ssi_warnings(); *warning; warning++)
        lam_wire_put_text(&message, *warning);
    exit(lam_channel_send(&channel, LAM_REPLY, &message, &error) < 0);
}

/* Replaces `message` with laminfo's answer. */
static int ask_laminfo(struct lam_wire *message, struct lam_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lam_error_errno(error, "cannot make a socket");
    struct lam_channel channel = {.socket = ends[0]};
    pid_t pid = lam_child_start_ours((const char *[]){"laminfo", LAM_SETTINGS_CHECK_FLAG, NULL},
                                     (struct lam_child){.input = ends[1]}, error);
    close(ends[1]);
    int rc = pid < 0 ? -1 : lam_channel_call(&channel, LAM_REPLY, message, error);
    close(ends[0]);
    int status = pid < 0 ? 0 : lam_child_wait(pid);
    return channel.lost ? lam_error_set(error, "laminfo ended with status %d", status) : rc;
}

static void check_with_laminfo(const struct lam_ssi_settings *settings)
{
    struct lam_error error;
    struct lam_wire message = {0};
    put_settings(&message, settings);
    if (ask_laminfo(&message, &error) < 0)
        lam_command_fail("cannot check the settings: %s", error.text);
    const char *mistake = lam_wire_get_text(&message);
    if (*mistake)
        lam_command_fail("%s", mistake);
    while (lam_wire_has_more(&message))
        lam_command_say("%s", lam_wire_get_text(&message));
    lam_wire_destroy(&message);
}

static bool are_all_for_boot(const struct lam_ssi_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        if (!lam_text_after(settings->items[i].name, lam_ssi_kind_name(LAM_SSI_BOOT)))
            return false;
    return true;
}

static void load(bool for_job)
{
    struct lam_error error;
    struct lam_ssi_settings settings = {0};
    if (lam_ssi_settings_gather(&settings, &error) < 0)
        lam_command_fail("%s", error.text);
    bool needs_laminfo = for_job && !are_all_for_boot(&settings);
    if (needs_laminfo)
        check_with_laminfo(&settings);
    if (lam_ssi_load_from(&settings, &error) < 0)
        lam_command_fail("%s", error.text);
    /* laminfo's warnings have included ours. */
    if (!needs_laminfo)
        for (const char *const *warning = lam_ssi_warnings(); *warning; warning++)
            lam_command_say("%s", *warning);
    lam_ssi_settings_export(&settings);
}

void lam_settings_load(void)
{
    load(false);
}

void lam_settings_load_for_job(void)
{
    load(true);
}

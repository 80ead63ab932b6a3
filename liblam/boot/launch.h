/* Runs `lamd --boot` on other hosts, several at once, and gives each the boot configuration. What
 * it prints for us are lines of the form "@lamina WORD ...", so that a chatty login does no harm:
 *
 *     offer HEX      a request for the key: see liblam/boot/handover.h
 *     up SLOT        a node is done with: this one, or one that it booted
 *     done           so are all below it
 *     failed TEXT    with each newline of the text as the byte 0x1f */
#pragma once

#include "liblam/boot/config.h"

/* Any of the functions may be NULL. */
struct lam_progress {
    void (*running)(const struct lam_node *node, const char *command);
    void (*finished)(const struct lam_node *node);
    /* If this is set, a failure is passed to it, and the other hosts are still tried. */
    void (*failed)(const char *why);
    /* The boot starts again, and each node will finish anew. */
    void (*restarted)(const char *why);
    bool watch_input; /* Give up when standard input closes. */
};

/* Launches the slots from `first` up to, but not including, `end`. Fails if any of them did. If
 * only hosts below them failed, every launch runs to its end, so that none can get in the way of a
 * second try. */
enum { LAM_BOOT_FAILED_BELOW = -2 };
int lam_boot_launch(const struct lam_boot_config *config, int first, int end,
                    const struct lam_progress *progress, struct lam_error *error);

/* Starts a step that holds `socket` open, and does nothing else. So the other end learns
 * when the scheduler's job ends, and closing that end ends the step. */
int lam_boot_launch_tether(const struct lam_boot_config *config, int socket,
                           const struct lam_progress *progress, struct lam_error *error);

/* Prints such a line on the other host. `text` may be NULL. */
void lam_boot_launch_report(const char *word, const char *text);

/* Puts "cannot boot n1 (oak): " or the like in front of the error, and returns -1. */
int lam_boot_launch_blame(const struct lam_boot_config *config, int slot, struct lam_error *error);

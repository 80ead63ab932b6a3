/* The data of a message, as a stream of bytes that can be read or written from any offset. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Memory that is not one span. Its owner embeds this, and the RPI never looks further. Both
 * functions move the bytes [offset, offset + bytes) of the stream, which may cut through items. */
struct lam_layout {
    void (*pack)(const struct lam_layout *layout, const void *base, uint64_t offset, void *to,
                 size_t bytes);
    void (*unpack)(const struct lam_layout *layout, void *base, uint64_t offset, const void *from,
                   size_t bytes);
    struct lam_device_memory *device; /* NULL unless the memory may be a GPU's. */
};

struct lam_data {
    void *base;
    uint64_t bytes;
    const struct lam_layout *layout; /* NULL for one span. */
};

/* Says where some data is on a device, to the other ranks of the node. It fills a tiny frame. */
struct lam_device_region {
    uint64_t words[11];
};

/* Copies between devices, which need not pass through the host as `pack` and `unpack` do. Each
 * returns false if it leaves the work to those. */
struct lam_device_ops {
    bool (*share)(const struct lam_data *data, struct lam_device_region *region);
    /* Reads the first `bytes` of what a process has shared. */
    bool (*fetch)(const struct lam_data *room, uint64_t bytes, int process,
                  const struct lam_device_region *region);
    bool (*copy)(const struct lam_data *to, const struct lam_data *from, uint64_t bytes);
};

struct lam_device_memory {
    const struct lam_device_ops *ops;
    char *refusal; /* Why no call may use it, or NULL. */
};

static inline struct lam_device_memory *lam_data_device(const struct lam_data *data)
{
    return data->layout ? data->layout->device : NULL;
}

enum { LAM_COPY_INLINE_BYTES = 16 };

/* Whether `rep movsb` is slow between two addresses. AMD's Zen 3 runs it 15 times slower if the
 * target lies 1 to 31 bytes further into its page than the source, as a large block from malloc()
 * does against a page of shared memory. */
bool lam_string_copy_stalls(uintptr_t to, uintptr_t from);

/* memcpy(), without that slow spot. */
void lam_copy_long(void *to, const void *from, size_t bytes);

/* A message of this length would not be in the cache by the time that it is read. */
enum { LAM_UNCACHED_BYTES = 8 << 20 };

/* memcpy() with non-temporal stores, where the processor has them: they go to main memory, and do
 * not fetch the lines that they replace. */
void lam_copy_past_cache(void *to, const void *from, size_t bytes);

/* memcpy(), without the call for the few bytes of a tiny message. */
static inline void lam_copy(void *to, const void *from, size_t bytes)
{
    char *out = to;
    const char *in = from;
    if (bytes > LAM_COPY_INLINE_BYTES) {
        lam_copy_long(out, in, bytes);
    } else if (bytes >= 8) {
        memcpy(out, in, 8);
        memcpy(out + bytes - 8, in + bytes - 8, 8);
    } else if (bytes >= 4) {
        memcpy(out, in, 4);
        memcpy(out + bytes - 4, in + bytes - 4, 4);
    } else if (bytes > 0) {
        out[0] = in[0];
        out[bytes / 2] = in[bytes / 2];
        out[bytes - 1] = in[bytes - 1];
    }
}

static inline void lam_data_read(const struct lam_data *data, uint64_t offset, void *to,
                                 size_t bytes)
{
    if (data->layout && bytes > 0)
        data->layout->pack(data->layout, data->base, offset, to, bytes);
    else
        lam_copy(to, (const char *)data->base + offset, bytes);
}

void lam_data_read_past_cache(const struct lam_data *data, uint64_t offset, void *to, size_t bytes);

static inline void lam_data_write(const struct lam_data *data, uint64_t offset, const void *from,
                                  size_t bytes)
{
    if (data->layout && bytes > 0)
        data->layout->unpack(data->layout, data->base, offset, from, bytes);
    else
        lam_copy((char *)data->base + offset, from, bytes);
}

struct lam_excerpt {
    struct lam_layout layout;
    uint64_t offset;
};

/* A part of a stream, as a stream of its own. `whole` and `part` must last as long as it is used.
 */
struct lam_data lam_data_part(const struct lam_data *whole, uint64_t offset, uint64_t bytes,
                              struct lam_excerpt *part);

/* Copies the first `bytes` of one stream to another, whatever their layouts. */
void lam_data_copy(const struct lam_data *to, const struct lam_data *from, uint64_t bytes);

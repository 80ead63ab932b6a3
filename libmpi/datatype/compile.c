/* Compiles a type's tree to its program. Spans that touch are joined, and loops are made of equal
 * steps at equal distances, so that the way in which a type was built hardly affects its speed. */
#include "liblam/util/array.h"
#include "libmpi/datatype/program.h"
#include "libmpi/engine/engine.h"

#include <stdlib.h>

enum {
    INLINED_STEPS = 8, /* A body of at most this many steps that runs once is copied, not called. */
    SHORTEST_LOOP = 4, /* Fewer spans than this are faster as separate steps. */
    SHORTEST_TABLE = 16,
    /* A step that is no loop costs as much as this many pieces of a table. */
    PIECES_PER_STEP = 4,
};

struct step_list {
    struct lam_type_step *steps;
    size_t length;
};

struct compiler {
    struct step_list program;
    /* A type can occur many times in a tree. Its `memo` is its place here, plus one. */
    struct memo {
        struct lam_type *type;
        struct lam_type_step step;
    } * memos;
    size_t memo_count;
};

static void push(struct step_list *list, struct lam_type_step step)
{
    *LAM_ARRAY_APPEND(list->steps, list->length) = step;
}

static bool is_span(const struct lam_type_step *step)
{
    return step->count == 1 && lam_step_has_span(step);
}

/* Puts the steps into the program, and returns a step that runs them once. */
static struct lam_type_step emit(struct compiler *compiler, const struct lam_type_step *steps,
                                 size_t length)
{
    struct lam_type_step body = {
        .count = 1, .first = (uint32_t)compiler->program.length, .children = (uint32_t)length};
    for (size_t i = 0; i < length; i++) {
        struct lam_type_step step = steps[i];
        step.start = body.bytes;
        body.bytes += step.count * step.bytes;
        push(&compiler->program, step);
    }
    return body;
}

/* Whether a second run of the step, `stride` further on, would just go on with its loop. */
static bool continues(const struct lam_type_step *step, int64_t stride)
{
    int64_t next;
    return !__builtin_mul_overflow(step->count, step->stride, &next) && next == stride;
}

static struct lam_type_step repeat(struct compiler *compiler, struct lam_type_step step,
                                   int64_t count, int64_t stride)
{
    if (count == 1)
        return step;
    if (is_span(&step) && stride == step.bytes) {
        step.bytes *= count;
    } else if (step.count > 1 && continues(&step, stride)) {
        step.count *= count;
    } else {
        if (step.count > 1)
            step = emit(compiler, &step, 1);
        step.count = count;
        step.stride = stride;
    }
    return step;
}

static void append(struct step_list *list, struct lam_type_step step)
{
    struct lam_type_step *last = list->length > 0 ? &list->steps[list->length - 1] : NULL;
    if (last && is_span(last) && is_span(&step) && last->offset + last->bytes == step.offset)
        last->bytes += step.bytes;
    else
        push(list, step);
}

static void append_inlined(const struct compiler *compiler, struct step_list *list,
                           struct lam_type_step step)
{
    if (step.count > 1 || step.children == 0 || step.children > INLINED_STEPS) {
        append(list, step);
        return;
    }
    for (uint32_t i = 0; i < step.children; i++) {
        struct lam_type_step child = compiler->program.steps[step.first + i];
        child.offset += step.offset;
        append(list, child);
    }
}

static bool alike(const struct lam_type_step *a, const struct lam_type_step *b)
{
    return a->count == b->count && a->stride == b->stride && a->bytes == b->bytes &&
           a->first == b->first && a->children == b->children;
}

/* How many of the steps, from the first on, are alike and evenly spaced. */
static size_t regular_length(const struct lam_type_step *steps, size_t length)
{
    size_t n = 1;
    while (n < length && alike(&steps[0], &steps[n]) &&
           steps[n].offset - steps[n - 1].offset == steps[1].offset - steps[0].offset)
        n++;
    return n;
}

static void make_loops(struct compiler *compiler, struct step_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->length;) {
        const struct lam_type_step *steps = &list->steps[i];
        size_t n = regular_length(steps, list->length - i);
        if (n < SHORTEST_LOOP)
            n = 1;
        int64_t stride = n > 1 ? steps[1].offset - steps[0].offset : 0;
        list->steps[kept++] = repeat(compiler, steps[0], (int64_t)n, stride);
        i += n;
    }
    list->length = kept;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* The size of the pieces in a table of the steps, or 0 if they are better left as they are. */
static int64_t table_piece_bytes(const struct step_list *list)
{
    int64_t piece_bytes = 0, bytes = 0;
    for (const struct lam_type_step *step = list->steps; step < list->steps + list->length;
         step++) {
        if (!lam_step_has_span(step))
            return 0;
        piece_bytes = common_divisor(step->bytes, piece_bytes);
        bytes += step->count * step->bytes;
    }
    bool pays = list->length >= SHORTEST_TABLE &&
                bytes / piece_bytes <= PIECES_PER_STEP * (int64_t)list->length;
    return pays ? piece_bytes : 0;
}

static struct lam_type_step emit_table(struct compiler *compiler, const struct step_list *list,
                                       int64_t piece_bytes)
{
    struct lam_type_step body = {.count = 1, .first = (uint32_t)compiler->program.length};
    for (size_t i = 0; i < list->length; i++)
        body.bytes += list->steps[i].count * list->steps[i].bytes;
    size_t room = sizeof(struct lam_table) + (size_t)(body.bytes / piece_bytes) * sizeof(int64_t);
    for (size_t made = 0; made < room; made += sizeof body)
        push(&compiler->program, (struct lam_type_step){0});
    struct lam_table *table = (void *)&compiler->program.steps[body.first];
    table->piece_bytes = piece_bytes;
    int64_t *next = table->offsets;
    for (const struct lam_type_step *step = list->steps; step < list->steps + list->length;
         step++) {
        for (int64_t i = 0; i < step->count; i++) {
            for (int64_t at = 0; at < step->bytes; at += piece_bytes)
                *next++ = step->offset + i * step->stride + at;
        }
    }
    return body;
}

/* One step that does what the list does. */
static struct lam_type_step enclose(struct compiler *compiler, const struct step_list *list)
{
    if (list->length == 1)
        return list->steps[0];
    int64_t piece_bytes = table_piece_bytes(list);
    return piece_bytes > 0 ? emit_table(compiler, list, piece_bytes)
                           : emit(compiler, list->steps, list->length);
}

static struct lam_type_step compile(struct compiler *compiler, struct lam_type *type);

static struct lam_type_step compile_shape(struct compiler *compiler, const struct lam_shape *shape)
{
    struct step_list list = {0};
    for (int64_t i = 0; i < shape->block_count; i++) {
        const struct lam_block *block = &shape->blocks[i];
        if (block->length == 0 || block->type->size == 0)
            continue;
        struct lam_type_step step = compile(compiler, block->type);
        step = repeat(compiler, step, block->length, block->type->extent);
        step.offset += block->displacement;
        append_inlined(compiler, &list, step);
    }
    make_loops(compiler, &list);
    struct lam_type_step body = enclose(compiler, &list);
    free(list.steps);
    return repeat(compiler, body, shape->repeats, shape->stride);
}

/* The step that visits one item of the type. */
static struct lam_type_step compile(struct compiler *compiler, struct lam_type *type)
{
    if (!type->shape.blocks || type->one_span || type->size == 0)
        return (struct lam_type_step){.offset = type->true_lb, .count = 1, .bytes = type->size};
    if (type->memo == 0) {
        struct memo memo = {type, compile_shape(compiler, &type->shape)};
        *LAM_ARRAY_APPEND(compiler->memos, compiler->memo_count) = memo;
        type->memo = compiler->memo_count;
    }
    return compiler->memos[type->memo - 1].step;
}

static struct lam_type_step repeat_endlessly(struct compiler *compiler, struct lam_type_step item,
                                             int64_t extent)
{
    if (item.count > 1 && !continues(&item, extent))
        item = emit(compiler, &item, 1);
    if (item.count == 1)
        item.stride = extent;
    item.start = 0;
    item.count = INT64_MAX;
    return item;
}

static void compile_program(struct lam_type *type)
{
    assert(!lam_engine_is_elsewhere(&lam_engine));
    struct compiler compiler = {0};
    push(&compiler.program, (struct lam_type_step){0});
    struct lam_type_step item = compile(&compiler, type);
    struct lam_type_step root = repeat_endlessly(&compiler, item, type->extent);
    compiler.program.steps[0] = root;
    type->one_span = is_span(&item) && !lam_type_is_view(type);
    type->dense = type->size == 0 || (type->one_span && type->extent == type->size);

    size_t bytes = compiler.program.length * sizeof root;
    type->program = lam_allocate(1, sizeof *type->program + bytes);
    type->program->length = compiler.program.length;
    memcpy(type->program->steps, compiler.program.steps, bytes);
    for (size_t i = 0; i < compiler.memo_count; i++)
        compiler.memos[i].type->memo = 0;
    free(compiler.memos);
    free(compiler.program.steps);
}

const struct lam_type_program *lam_type_program(const struct lam_type *type)
{
    if (LAM_UNLIKELY(!type->program))
        compile_program((struct lam_type *)type);
    return type->program;
}

/* Random views, against a file that is worked out byte by byte.
 *
 * ranks: 1 3 4
 * ssi: fcoll=individual | fcoll=two_phase | fcoll=auto rpi=tcp
 */
#include "files.h"
#include "unreliable.h"

enum { ROUNDS = 40, MOST_PIECES = 700, MOST_BYTES = 1 << 20, HOLE = 0xee };

/* One tile of the file is cut into pieces, each of which belongs to a rank or to nobody. */
struct layout {
    int displacement, tile_bytes, tiles, pieces;
    int starts[MOST_PIECES], lengths[MOST_PIECES], owners[MOST_PIECES];
};

static unsigned char expected[MOST_BYTES], mine[MOST_BYTES], memory[3 * MOST_BYTES];

static void draw_layout(uint64_t *seed, struct layout *layout)
{
    static const int longest[] = {1, 7, 300, 20000};
    uint32_t limit = (uint32_t)longest[random_below(seed, LENGTH(longest))];
    int regular = (int)random_below(seed, 2), wanted = 1 + (int)random_below(seed, MOST_PIECES);
    uint32_t owners = (uint32_t)size + random_below(seed, 2);
    *layout = (struct layout){.displacement = (int)random_below(seed, 5000)};
    for (int i = 0; i < wanted && layout->tile_bytes < MOST_BYTES / 8; i++, layout->pieces++) {
        layout->starts[i] = layout->tile_bytes;
        layout->lengths[i] = (int)(regular ? limit : 1 + random_below(seed, limit));
        layout->owners[i] = (int)(regular ? (uint32_t)i % owners : random_below(seed, owners));
        layout->tile_bytes += layout->lengths[i];
    }
    layout->tiles = 1 + (int)random_below(seed, 5);
}

static void set_view(MPI_File file, const struct layout *layout)
{
    int starts[MOST_PIECES], lengths[MOST_PIECES], count = 0;
    for (int i = 0; i < layout->pieces; i++) {
        starts[count] = layout->starts[i];
        lengths[count] = layout->lengths[i];
        count += layout->owners[i] == rank;
    }
    MPI_Datatype pieces, tile;
    MPI_Type_indexed(count, lengths, starts, MPI_BYTE, &pieces);
    MPI_Type_create_resized(pieces, 0, layout->tile_bytes, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, layout->displacement, MPI_BYTE, tile, "native", MPI_INFO_NULL));
    MPI_Type_free(&pieces);
    MPI_Type_free(&tile);
}

/* Fills `expected` and `mine`. Returns how many of this rank's bytes lie before `end`. */
static int work_out(const struct layout *layout, int round, int end)
{
    int count = 0;
    for (int tile = 0; tile < layout->tiles; tile++) {
        for (int i = 0; i < layout->pieces; i++) {
            int at = layout->displacement + tile * layout->tile_bytes + layout->starts[i];
            for (int k = at; k < at + layout->lengths[i] && layout->owners[i] < size; k++) {
                expected[k] = (unsigned char)(k + k / 251 + round);
                if (layout->owners[i] == rank && k < end)
                    mine[count++] = expected[k];
            }
        }
    }
    return count;
}

/* Memory in blocks of `block` bytes with gaps as long, and a shorter block at the end. */
static MPI_Datatype spread(int bytes, int block)
{
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE}, type;
    MPI_Type_vector(bytes / block, block, 2 * block, MPI_BYTE, &parts[0]);
    MPI_Type_create_struct(2, (int[]){1, bytes % block},
                           (MPI_Aint[]){0, (MPI_Aint)(bytes / block) * 2 * block}, parts, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&parts[0]);
    return type;
}

static int place_of(int byte, int block)
{
    return byte / block * 2 * block + byte % block;
}

static MPI_Status transfer(MPI_File file, int writing, uint32_t form, MPI_Datatype type)
{
    MPI_Status status;
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == 0)
        OK(writing ? MPI_File_write_at(file, 0, memory, 1, type, &status)
                   : MPI_File_read_at(file, 0, memory, 1, type, &status));
    else if (form == 1)
        OK(writing ? MPI_File_iwrite_at_all(file, 0, memory, 1, type, &request)
                   : MPI_File_iread_at_all(file, 0, memory, 1, type, &request));
    else
        OK(writing ? MPI_File_write_at_all(file, 0, memory, 1, type, &status)
                   : MPI_File_read_at_all(file, 0, memory, 1, type, &status));
    if (form == 1)
        OK(MPI_Wait(&request, &status));
    return status;
}

static MPI_Info draw_hints(uint64_t *seed)
{
    static const char *const buffers[] = {"1024", "20000", "300000", "4000000"};
    static const char *const nodes[] = {"1", "2", "3", "99"};
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", buffers[random_below(seed, LENGTH(buffers))]);
    MPI_Info_set(info, "cb_nodes", nodes[random_below(seed, LENGTH(nodes))]);
    return info;
}

static void run_round(int round)
{
    static const int blocks[] = {3, 2000, MOST_BYTES};
    static struct layout layout;
    uint64_t seed = (uint64_t)round;
    draw_layout(&seed, &layout);
    MPI_Info info = draw_hints(&seed);
    MPI_File file = open_file(SCRATCH, info);
    MPI_Info_free(&info);
    int file_bytes = layout.displacement + layout.tiles * layout.tile_bytes;
    memset(expected, HOLE, (size_t)file_bytes);
    OK(MPI_File_write_at_all(file, 0, expected, rank ? 0 : file_bytes, MPI_BYTE,
                             MPI_STATUS_IGNORE));
    set_view(file, &layout);

    int bytes = work_out(&layout, round, file_bytes), block = blocks[random_below(&seed, 3)];
    MPI_Datatype type = spread(bytes, block);
    for (int i = 0; i < bytes; i++)
        memory[place_of(i, block)] = mine[i];
    MPI_Status status = transfer(file, 1, random_below(&seed, 4), type);
    CHECK_EQ(count_of(&status, MPI_BYTE), bytes);
    check_contents(expected, (size_t)file_bytes);

    int end = round % 2 ? file_bytes : (int)random_below(&seed, (uint32_t)file_bytes);
    int readable = work_out(&layout, round, end);
    OK(MPI_File_set_size(file, end));
    memset(memory, 0, (size_t)place_of(bytes, block));
    status = transfer(file, 0, random_below(&seed, 4), type);
    CHECK_EQ(count_of(&status, MPI_BYTE), readable);
    for (int i = 0; i < bytes; i++)
        CHECK(memory[place_of(i, block)] == (i < readable ? mine[i] : 0));
    MPI_Type_free(&type);
    OK(MPI_File_close(&file));
}

static void views_give_the_serial_file_and_take_no_lock(void)
{
    for (int round = 0; round < ROUNDS; round++)
        run_round(round);
    CHECK(disk_calls > 0 || rank > 0);
    CHECK_EQ(locks_taken, 0);
}

static void short_and_interrupted_calls_lose_nothing(void)
{
    stutters = 1;
    for (int round = ROUNDS; round < ROUNDS + 12; round++)
        run_round(round);
    stutters = 0;
}

static void a_view_may_read_the_same_bytes_twice(void)
{
    int values[] = {10, 11, 12, 13, 14}, found[6];
    MPI_Datatype pair, overlapping;
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    OK(MPI_File_write_at_all(file, 0, values, 5, MPI_INT, MPI_STATUS_IGNORE));
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_create_resized(pair, 0, sizeof(int), &overlapping);
    MPI_Type_commit(&overlapping);
    OK(MPI_File_set_view(file, 0, MPI_INT, overlapping, "native", MPI_INFO_NULL));
    OK(MPI_File_read_all(file, found, 6, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(memcmp(found, (int[]){10, 11, 11, 12, 12, 13}, sizeof found) == 0);
    MPI_Type_free(&pair);
    MPI_Type_free(&overlapping);
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(views_give_the_serial_file_and_take_no_lock),
        CASE(short_and_interrupted_calls_lose_nothing),
        CASE(a_view_may_read_the_same_bytes_twice),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}

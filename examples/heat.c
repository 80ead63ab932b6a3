/* Heat spreading through a square plate whose top edge is held at 100 degrees and the others at 0.
 *
 *     mpicc heat.c -o heat && mpirun -np 4 ./heat [CELLS_PER_SIDE [STEPS]]
 *
 * The ranks form a grid, and each owns one tile of the plate. Around its tile a rank keeps a halo:
 * a copy of its neighbours' nearest cells, exchanged before every step.
 *
 *       . n n n .
 *       w # # # e      #  the rank's own cells
 *       w # # # e      n, s, w, e  the halo
 *       . s s s .
 *
 * The result is the same, to the last digit, for any number of ranks, and however often the job is
 * restarted from a checkpoint:
 *
 *     mpirun -np 4 --checkpoint-dir saved --checkpoint-every 1 --restarts 3 ./heat 2000 5000 */
#include <mpi-ext.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum side { NORTH, SOUTH, WEST, EAST, SIDES };
enum { MAX_CELLS_PER_SIDE = 20000, MAX_STEPS = 1000000000 };

static const double HOT = 100.0;

struct tile {
    int rows, columns;     /* Without the halo. */
    int neighbours[SIDES]; /* MPI_PROC_NULL at the plate's edge. */
    MPI_Datatype row, column;
    double *now, *next;
};

static size_t at(const struct tile *tile, int row, int column)
{
    return (size_t)row * (size_t)(tile->columns + 2) + (size_t)column;
}

/* The rows of the squarest grid that `ranks` ranks can form. */
static int grid_rows_for(int ranks)
{
    int rows = 1;
    for (int candidate = 2; candidate * candidate <= ranks; candidate++)
        if (ranks % candidate == 0)
            rows = candidate;
    return rows;
}

static int share_of(int cells, int parts, int part)
{
    return cells / parts + (part < cells % parts);
}

static struct tile create_tile(int cells, int rank, int ranks)
{
    int grid_rows = grid_rows_for(ranks), grid_columns = ranks / grid_rows;
    int y = rank / grid_columns, x = rank % grid_columns;
    struct tile tile = {
        .rows = share_of(cells, grid_rows, y),
        .columns = share_of(cells, grid_columns, x),
        .neighbours = {[NORTH] = y > 0 ? rank - grid_columns : MPI_PROC_NULL,
                       [SOUTH] = y < grid_rows - 1 ? rank + grid_columns : MPI_PROC_NULL,
                       [WEST] = x > 0 ? rank - 1 : MPI_PROC_NULL,
                       [EAST] = x < grid_columns - 1 ? rank + 1 : MPI_PROC_NULL},
    };
    tile.now = calloc(at(&tile, tile.rows + 2, 0), sizeof(double));
    tile.next = calloc(at(&tile, tile.rows + 2, 0), sizeof(double));
    if (!tile.now || !tile.next) {
        perror("heat");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    /* Nothing ever arrives from MPI_PROC_NULL, so the halo at an edge keeps its temperature. */
    for (int column = 1; y == 0 && column <= tile.columns; column++)
        tile.now[column] = tile.next[column] = HOT;

    MPI_Type_contiguous(tile.columns, MPI_DOUBLE, &tile.row);
    MPI_Type_vector(tile.rows, 1, tile.columns + 2, MPI_DOUBLE, &tile.column);
    MPI_Type_commit(&tile.row);
    MPI_Type_commit(&tile.column);
    return tile;
}

static void destroy_tile(struct tile *tile)
{
    MPI_Type_free(&tile->row);
    MPI_Type_free(&tile->column);
    free(tile->now);
    free(tile->next);
}

static void exchange_halo(struct tile *tile)
{
    const struct {
        size_t own, halo;
        MPI_Datatype type;
    } edges[SIDES] = {
        [NORTH] = {at(tile, 1, 1), at(tile, 0, 1), tile->row},
        [SOUTH] = {at(tile, tile->rows, 1), at(tile, tile->rows + 1, 1), tile->row},
        [WEST] = {at(tile, 1, 1), at(tile, 1, 0), tile->column},
        [EAST] = {at(tile, 1, tile->columns), at(tile, 1, tile->columns + 1), tile->column},
    };
    MPI_Request requests[2 * SIDES];
    for (int side = 0; side < SIDES; side++) {
        MPI_Irecv(&tile->now[edges[side].halo], 1, edges[side].type, tile->neighbours[side], 0,
                  MPI_COMM_WORLD, &requests[side]);
        MPI_Isend(&tile->now[edges[side].own], 1, edges[side].type, tile->neighbours[side], 0,
                  MPI_COMM_WORLD, &requests[SIDES + side]);
    }
    MPI_Waitall(2 * SIDES, requests, MPI_STATUSES_IGNORE);
}

/* Sets each cell to the mean of its four neighbours, and returns the largest rise. */
static double step(struct tile *tile)
{
    double largest = 0;
    double *now = tile->now, *next = tile->next;
    size_t stride = at(tile, 1, 0);
    for (int row = 1; row <= tile->rows; row++) {
        size_t last = at(tile, row, tile->columns);
        for (size_t i = at(tile, row, 1); i <= last; i++) {
            next[i] = (now[i - stride] + now[i + stride] + now[i - 1] + now[i + 1]) / 4;
            if (next[i] - now[i] > largest)
                largest = next[i] - now[i];
        }
    }
    tile->now = next;
    tile->next = now;
    return largest;
}

/* A floating-point sum depends on the order of its terms, so this one adds whole microdegrees. */
static long long sum_microdegrees(const struct tile *tile)
{
    long long sum = 0;
    for (int row = 1; row <= tile->rows; row++)
        for (int column = 1; column <= tile->columns; column++)
            sum += (long long)(tile->now[at(tile, row, column)] * 1e6);
    return sum;
}

/* A fingerprint of the plate, which any bit of any cell changes. */
static uint64_t sum_bits(const struct tile *tile)
{
    uint64_t sum = 0, bits;
    for (int row = 1; row <= tile->rows; row++)
        for (int column = 1; column <= tile->columns; column++) {
            memcpy(&bits, &tile->now[at(tile, row, column)], sizeof bits);
            sum += bits;
        }
    return sum;
}

/* The two arrays change places in each step, so this is called again after each. */
static void protect_tile(const struct tile *tile)
{
    size_t bytes = at(tile, tile->rows + 2, 0) * sizeof(double);
    MPIX_Checkpoint_protect("temperatures", tile->now, (MPI_Aint)bytes);
}

static void simulate(int cells, int steps, int rank, int ranks)
{
    struct tile tile = create_tile(cells, rank, ranks);
    double own_rise = 0, rise;
    int done = 0, restored;
    MPIX_Checkpoint_protect("steps done", &done, sizeof done);
    protect_tile(&tile);
    MPIX_Checkpoint_restore(&restored);
    if (restored && rank == 0)
        fprintf(stderr, "heat: resuming after step %d\n", done);
    for (; done < steps; done++) {
        MPIX_Checkpoint();
        exchange_halo(&tile);
        own_rise = step(&tile);
        protect_tile(&tile);
    }
    long long own_sum = sum_microdegrees(&tile), sum;
    uint64_t own_bits = sum_bits(&tile), bits;
    MPI_Reduce(&own_bits, &bits, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(&own_sum, &sum, 1, MPI_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(&own_rise, &rise, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d x %d cells after %d steps: mean %.6f degrees, largest last rise %.6f, "
               "bits %016llx\n",
               cells, cells, steps, (double)sum / 1e6 / cells / cells, rise,
               (unsigned long long)bits);
    destroy_tile(&tile);
}

/* The number in `text`, or 0 if it is not one from 1 to `max`. */
static int parse_count(const char *text, int max)
{
    char *end;
    long count = strtol(text, &end, 10);
    return *end == '\0' && count >= 1 && count <= max ? (int)count : 0;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int cells = argc > 1 ? parse_count(argv[1], MAX_CELLS_PER_SIDE) : 256;
    int steps = argc > 2 ? parse_count(argv[2], MAX_STEPS) : 1000;
    int fewest_cells = ranks / grid_rows_for(ranks);
    int valid = cells >= fewest_cells && steps > 0 && argc <= 3;
    if (valid)
        simulate(cells, steps, rank, ranks);
    else if (rank == 0)
        fprintf(stderr, "Usage: heat [CELLS_PER_SIDE [STEPS]], with %d to %d cells per side\n",
                fewest_cells, MAX_CELLS_PER_SIDE);
    MPI_Finalize();
    return valid ? 0 : 2;
}

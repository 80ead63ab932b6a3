/* Reads the command line, starts MPI, and runs the plan's steps. */
#include "tests/random/plan.h"

#include <getopt.h>

static const char usage[] =
    "usage: random [--seed N] [--plan] [--steps N] [--from N] [--depth N] [--largest BYTES]\n"
    "              [--without KIND,...]\n"
    "  --plan     prints each step as it begins\n"
    "  --steps    ends before this step, and --from begins with that one\n"
    "  --depth    leaves out the steps that are nested more deeply\n"
    "  --largest  bounds the size of a message\n"
    "  --without  leaves out these kinds of steps, as the plan names them\n";

struct options options = {.steps = 20, .depth = 4, .largest = 1 << 19, .without = ""};
static const char *order_of_parents;

static void read_options(int argc, char **argv)
{
    static const struct option names[] = {
        {"seed", 1, NULL, 's'},  {"steps", 1, NULL, 'n'},   {"from", 1, NULL, 'f'},
        {"depth", 1, NULL, 'd'}, {"largest", 1, NULL, 'l'}, {"without", 1, NULL, 'w'},
        {"plan", 0, NULL, 'p'},  {"child", 1, NULL, 'c'},   {0}};
    long *numbers[128] = {['s'] = &options.seed,
                          ['n'] = &options.steps,
                          ['f'] = &options.from,
                          ['d'] = &options.depth,
                          ['l'] = &options.largest};
    options.arguments = argv;
    for (int key; (key = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        if (numbers[key])
            *numbers[key] = atol(optarg);
        else if (key == 'w')
            options.without = optarg;
        else if (key == 'p')
            options.prints_plan = true;
        else if (key == 'c')
            order_of_parents = optarg;
        else {
            fputs(usage, stderr);
            exit(2);
        }
    }
}

static void add_limit(long bytes)
{
    if (bytes > 0 && bytes <= options.largest)
        options.limits[options.limit_count++] = bytes;
}

/* Those that docs/engine.md and docs/tuning.md name, and those that the job's settings give. */
static void find_limits(void)
{
    static const long fixed[] = {24,      88,       512,      1 << 10,   4 << 10,
                                 8 << 10, 16 << 10, 32 << 10, 128 << 10, 256 << 10,
                                 1 << 20, 4 << 20,  8 << 20};
    static const char *const settings[] = {
        "rpi_usysv_short",  "rpi_sysv_short",     "rpi_tcp_short",  "rpi_usysv_poolsize",
        "coll_tuned_short", "coll_tuned_segment", "coll_shm_stage", "coll_shm_piece"};
    for (int i = 0; i < LENGTH(fixed); i++)
        add_limit(fixed[i]);
    for (int i = 0; i < LENGTH(settings); i++) {
        int index, count;
        long value = 0;
        MPI_T_cvar_handle handle;
        if (MPI_T_cvar_get_index(settings[i], &index) != MPI_SUCCESS)
            continue;
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
        MPI_T_cvar_read(handle, &value);
        MPI_T_cvar_handle_free(&handle);
        add_limit(value);
    }
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    uint64_t dice = mix(options.seed, 0);
    options.has_threads = !one_in(&dice, 3);
    int level = options.has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided, size;
    MPI_Init_thread(NULL, NULL, level, &provided);
    MPI_T_init_thread(level, &provided);
    find_limits();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &options.type_key, NULL);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);

    struct scope world = scope_of(MPI_COMM_WORLD, NULL, false);
    if (order_of_parents)
        run_as_child(order_of_parents);
    else
        for (int number = options.from; number < options.steps; number++)
            run_step(NULL, &world, number, mix(dice, number));

    void *buffer;
    MPI_Buffer_detach(&buffer, &size);
    MPI_Type_free_keyval(&options.type_key);
    MPI_T_finalize();
    MPI_Finalize();
    if (world.me == 0 && !order_of_parents)
        puts("done");
    return 0;
}

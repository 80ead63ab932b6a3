/* Spawning. A child is this program again, with its role as an argument.
 * ranks: 1 3
 * rpi: usysv tcp */
#include "comm/members.h"

#include <errno.h>
#include <unistd.h>

enum { LONG_COUNT = 100000 };

/* The last rank is the root, and only it gives the root's arguments. */
static MPI_Comm spawn_as(char *role, int count, MPI_Info info, MPI_Comm comm)
{
    MPI_Comm children;
    int mine, members, codes[4] = {-1, -1, -1, -1};
    MPI_Comm_rank(comm, &mine);
    MPI_Comm_size(comm, &members);
    if (mine == members - 1)
        MPI_Comm_spawn(program_invocation_name, (char *[]){role, NULL}, count, info, mine, comm,
                       &children, codes);
    else
        MPI_Comm_spawn(NULL, NULL, -1, (MPI_Info)0, members - 1, comm, &children, codes);
    for (int i = 0; i < LENGTH(codes); i++)
        CHECK_EQ(codes[i], i < count ? MPI_SUCCESS : -1);
    return children;
}

/* Everyone sends a long message to each process of the other side. */
static void talk_to_all(MPI_Comm inter)
{
    static int out[LONG_COUNT], in[LONG_COUNT];
    int mine, others;
    MPI_Request requests[8];
    MPI_Comm_rank(inter, &mine);
    MPI_Comm_remote_size(inter, &others);
    out[LONG_COUNT - 1] = mine;
    for (int i = 0; i < others; i++)
        MPI_Isend(out, LONG_COUNT, MPI_INT, i, 0, inter, &requests[i]);
    for (int i = 0; i < others; i++) {
        MPI_Recv(in, LONG_COUNT, MPI_INT, i, 0, inter, MPI_STATUS_IGNORE);
        CHECK_EQ(in[LONG_COUNT - 1], i);
    }
    for (int i = 0; i < others; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void every_parent_reaches_every_child(void)
{
    MPI_Comm children = spawn_as("talker", 2, MPI_INFO_NULL, WORLD), parent;
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
    talk_to_all(children);
    MPI_Comm_disconnect(&children);
    CHECK(children == MPI_COMM_NULL);
}

/* Merges both sides, and then sets the even ranks against the odd ones. */
static void regroup(MPI_Comm inter, int high)
{
    MPI_Comm merged, side, joined;
    int mine;
    MPI_Intercomm_merge(inter, high, &merged);
    MPI_Comm_rank(merged, &mine);
    MPI_Comm_split(merged, mine % 2, 0, &side);
    MPI_Intercomm_create(side, 0, merged, 1 - mine % 2, 0, &joined);
    talk_to_all(joined);
    MPI_Comm_free(&side);
    MPI_Comm_disconnect(&joined);
    MPI_Comm_disconnect(&merged);
}

static void spawn_together(MPI_Comm inter, int high)
{
    MPI_Comm merged;
    MPI_Intercomm_merge(inter, high, &merged);
    MPI_Comm grandchildren = spawn_as("regrouper", 2, MPI_INFO_NULL, merged);
    regroup(grandchildren, 0);
    MPI_Comm_disconnect(&grandchildren);
    MPI_Comm_disconnect(&merged);
}

static void three_jobs_mix_in_one_communicator(void)
{
    MPI_Comm children = spawn_as("partner", 1, MPI_INFO_NULL, WORLD);
    spawn_together(children, 0);
    MPI_Comm_disconnect(&children);
}

/* Only rank 0 has met the child, and brings in the ranks that have not. */
static void a_leader_introduces_its_group_to_another_job(void)
{
    MPI_Comm child = rank == 0 ? spawn_as("guest", 2, MPI_INFO_NULL, MPI_COMM_SELF) : MPI_COMM_NULL;
    MPI_Comm joined;
    MPI_Intercomm_create(WORLD, 0, child, 0, 5, &joined);
    talk_to_all(joined);
    MPI_Comm_disconnect(&joined);
    if (rank == 0)
        MPI_Comm_disconnect(&child);
}

static void report(MPI_Comm parent, const char *argument)
{
    char text[200], directory[100];
    int *appnum, found;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &appnum, &found);
    const char *colour = getenv("COLOUR");
    snprintf(text, sizeof text, "%d %s %s %s", *appnum, argument, colour ? colour : "-",
             *appnum == 1 ? getcwd(directory, sizeof directory) : "-");
    MPI_Send(text, sizeof text, MPI_CHAR, 0, 0, parent);
}

static void each_program_gets_its_own_arguments_and_hints(void)
{
    char *path = realpath(program_invocation_name, NULL), *name = strrchr(path, '/');
    *name++ = '\0';
    MPI_Info infos[] = {MPI_INFO_NULL, info_with("wdir", "/")};
    MPI_Info_set(infos[1], "path", path);
    MPI_Info_set(infos[1], "env", "SHAPE=round\nCOLOUR=deep red\n");
    char **arguments[] = {(char *[]){"reporter", "a b", NULL},
                          (char *[]){"reporter", "$HOME", NULL}};
    MPI_Comm children;
    MPI_Comm_spawn_multiple(2, (char *[]){program_invocation_name, name}, arguments, (int[]){2, 1},
                            infos, 0, WORLD, &children, MPI_ERRCODES_IGNORE);
    for (int i = 0; rank == 0 && i < 3; i++) {
        char text[200];
        MPI_Recv(text, sizeof text, MPI_CHAR, i, 0, children, MPI_STATUS_IGNORE);
        CHECK(strcmp(text, i < 2 ? "0 a b - -" : "1 $HOME deep red /") == 0);
    }
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&infos[1]);
    free(path);
}

static void disconnect_completes_a_freed_receive(void)
{
    static int in[LONG_COUNT];
    MPI_Comm child = spawn_as("giver", 1, MPI_INFO_NULL, WORLD);
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(in, LONG_COUNT, MPI_INT, 0, 0, child, &request);
        MPI_Request_free(&request);
    }
    MPI_Comm_disconnect(&child);
    CHECK_EQ(in[LONG_COUNT - 1], rank == 0 ? 42 : 0);
}

static void give(MPI_Comm parent)
{
    static int out[LONG_COUNT];
    out[LONG_COUNT - 1] = 42;
    MPI_Request request;
    MPI_Isend(out, LONG_COUNT, MPI_INT, 0, 0, parent, &request);
    MPI_Request_free(&request);
}

static void a_failed_spawn_is_an_error_in_every_parent(void)
{
    MPI_Comm children;
    int codes[3] = {0};
    expect_errors();
    CHECK_ERROR(
        MPI_Comm_spawn("./absent", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, WORLD, &children, codes),
        MPI_ERR_SPAWN, "absent");
    CHECK(children == MPI_COMM_NULL && codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN &&
          codes[2] == 0);
    CHECK_ERROR(MPI_Comm_spawn("true", MPI_ARGV_NULL, 0, MPI_INFO_NULL, 0, WORLD, &children, codes),
                MPI_ERR_ARG, "maxprocs is 0");
    CHECK_ERROR(
        MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, size, WORLD, &children, codes),
        MPI_ERR_ROOT, "root");
}

static int be_child(char **arguments)
{
    const char *role = current_case = arguments[0];
    MPI_Comm parent, joined;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&parent);
    MPI_Comm_get_name(parent, name, &(int){0});
    CHECK(strcmp(name, "MPI_COMM_PARENT") == 0);
    if (strcmp(role, "talker") == 0) {
        talk_to_all(parent);
    } else if (strcmp(role, "partner") == 0) {
        spawn_together(parent, 1);
    } else if (strcmp(role, "regrouper") == 0) {
        regroup(parent, 1);
    } else if (strcmp(role, "reporter") == 0) {
        report(parent, arguments[1]);
    } else if (strcmp(role, "giver") == 0) {
        give(parent);
    } else {
        MPI_Intercomm_create(WORLD, 0, parent, 0, 5, &joined);
        talk_to_all(joined);
        MPI_Comm_disconnect(&joined);
    }
    MPI_Comm_disconnect(&parent);
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_parent_reaches_every_child),
        CASE(three_jobs_mix_in_one_communicator),
        CASE(a_leader_introduces_its_group_to_another_job),
        CASE(each_program_gets_its_own_arguments_and_hints),
        CASE(disconnect_completes_a_freed_receive),
        CASE(a_failed_spawn_is_an_error_in_every_parent),
    };
    /* The name of a case has several words, and a role has one. */
    if (argc > 1 && !strchr(argv[1], '_'))
        return be_child(argv + 1);
    return run_cases(argc, argv, cases, LENGTH(cases));
}

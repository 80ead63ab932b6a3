// The MPI:: classes of MPICH or of Open MPI 4.1, with each sort of callback, on 2 ranks.
#include <cassert>
#include <cstdio>
#include <mpi.h>

static void add(const void *in, void *inout, int count, const MPI::Datatype &type)
{
    assert(type == MPI::INT && type.Get_size() == sizeof(int));
    for (int i = 0; i < count; i++)
        static_cast<int *>(inout)[i] += static_cast<const int *>(in)[i];
}

static void reduce(const MPI::Comm &comm)
{
    MPI::Op op;
    op.Init(add, true);
    int values[2] = {1, 20};
    comm.Allreduce(MPI::IN_PLACE, values, 2, MPI::INT, op);
    op.Free();
    assert(values[0] == 2 && values[1] == 40 && op == MPI::OP_NULL);

    double mine = comm.Get_rank(), most;
    comm.Allreduce(&mine, &most, 1, MPI::DOUBLE, MPI::MAX);
    assert(most == 1);
}

// An attribute's value is a counter, and each copy moves on to the next one.
template <typename Object, typename Value>
static int copy(const Object &, int, void *, Value *value, void *result, bool &copied)
{
    *static_cast<const int **>(result) = static_cast<const int *>(value) + 1;
    copied = true;
    return MPI::SUCCESS;
}

template <typename Object> static int count(Object &, int, void *value, void *state)
{
    *static_cast<int *>(value) += *static_cast<int *>(state);
    return MPI::SUCCESS;
}

static void cache_attributes()
{
    int step = 7, counters[4] = {};
    int key = MPI::Comm::Create_keyval(copy, count, &step);
    MPI::COMM_SELF.Set_attr(key, counters);
    MPI::COMM_SELF.Dup().Free();
    assert(counters[0] == 0 && counters[1] == 7);
    MPI::COMM_SELF.Delete_attr(key);
    MPI::Comm::Free_keyval(key);

    key = MPI::Datatype::Create_keyval(copy, count, &step);
    MPI::Datatype pair = MPI::INT.Create_contiguous(2);
    pair.Set_attr(key, &counters[2]);
    pair.Dup().Free();
    pair.Free();
    MPI::Datatype::Free_keyval(key);
    assert(counters[0] == 7 && counters[2] == 7 && counters[3] == 7 && pair == MPI::DATATYPE_NULL);
}

static int handled;

static void on_comm_error(MPI::Comm &comm, int *code, ...)
{
    handled = comm.Get_size() == 2 ? *code : 0;
}

static void on_win_error(MPI::Win &win, int *code, ...)
{
    handled = win.Get_group().Get_size() == 2 ? *code : 0;
}

static void on_file_error(MPI::File &file, int *code, ...)
{
    handled = file.Get_amode() == MPI::MODE_RDONLY ? *code : 0;
}

template <typename Object, typename Function>
static void raise(Object object, Function *function, int code)
{
    MPI::Errhandler handler = Object::Create_errhandler(function);
    object.Set_errhandler(handler);
    handler.Free();
    object.Call_errhandler(code);
    assert(handled == code);
}

static void handle_errors(const char *path)
{
    raise(MPI::COMM_WORLD, on_comm_error, MPI::ERR_TAG);
    MPI::Win win = MPI::Win::Create(nullptr, 0, 1, MPI::INFO_NULL, MPI::COMM_WORLD);
    raise(win, on_win_error, MPI::ERR_RANK);
    win.Free();
    MPI::File file = MPI::File::Open(MPI::COMM_SELF, path, MPI::MODE_RDONLY, MPI::INFO_NULL);
    raise(file, on_file_error, MPI::ERR_IO);
    file.Close();
    assert(MPI_Win(win) == MPI_WIN_NULL && MPI_File(file) == MPI_FILE_NULL);

    MPI::COMM_WORLD.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        MPI::COMM_WORLD.Send(nullptr, 0, MPI::INT, 99, 0);
#ifdef OPEN_MPI
        handled = MPI::Get_error_class(MPI::mpi_errno);
#endif
    } catch (MPI::Exception &exception) {
        handled = exception.Get_error_class();
    }
    assert(handled == MPI::ERR_RANK);
}

static int query(void *state, MPI::Status &status)
{
    status.Set_tag(*static_cast<int *>(state));
    return MPI::SUCCESS;
}

static int negate(void *state)
{
    *static_cast<int *>(state) *= -1;
    return MPI::SUCCESS;
}

static int cancel(void *state, bool complete)
{
    *static_cast<int *>(state) += complete ? 0 : 1;
    return MPI::SUCCESS;
}

static void complete_a_generalised_request()
{
    int state = 4;
    MPI::Status status;
    MPI::Grequest request = MPI::Grequest().Start(query, negate, cancel, &state);
    request.Cancel();
    request.Complete();
    request.Wait(status);
    assert(status.Get_tag() == 5 && state == -5);
}

int main(int argc, char **argv)
{
    MPI::Init(argc, argv);
    reduce(MPI::COMM_WORLD);
    cache_attributes();
    complete_a_generalised_request();
    handle_errors(argv[0]);
    MPI::Finalize();
    std::puts("all is well");
}

// Boost.MPI: serialised objects, a user's operation, and a skeleton with its content.
#include <boost/mpi.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <iostream>
#include <numeric>

namespace mpi = boost::mpi;

struct own_sum {
    int operator()(int left, int right) const { return left + right; }
};

int main(int argc, char **argv)
{
    mpi::environment environment(argc, argv);
    mpi::communicator world;
    int rank = world.rank(), size = world.size();

    std::vector<std::string> sent(5000, std::to_string(rank + 1)), received;
    mpi::request requests[] = {world.isend((rank + 1) % size, 0, sent),
                               world.irecv(mpi::any_source, 0, received)};
    mpi::wait_all(requests, requests + 2);
    std::string joined = mpi::all_reduce(world, received.at(4999), std::plus<std::string>());

    std::vector<int> numbers(rank == 0 ? 1000 : 0);
    std::iota(numbers.begin(), numbers.end(), 1);
    mpi::broadcast(world, mpi::skeleton(numbers), 0);
    mpi::broadcast(world, mpi::get_content(numbers), 0);
    int sum = std::accumulate(numbers.begin(), numbers.end(), 0);
    int total = mpi::all_reduce(world, sum, own_sum());

    if (rank == 0)
        std::cout << "ranks " << size << "\njoined " << joined << "\ntotal " << total << "\n";
}

/* Nodes and domains. Global Arrays takes the procs of a domain to be consecutive, so a node whose
 * procs are not holds several domains. */
#include "libarmci/node.h"

#include "libarmci/group.h"

#include <limits.h>
#include <stdlib.h>

static int domain_count;
static int *domain_of;    /* For each proc. */
static int *domain_first; /* For each domain, and then the number of procs. */

static int largest_node(const char *call)
{
    const char *text = getenv("LAM_ARMCI_NODE_SIZE");
    if (!text || !*text)
        return INT_MAX;
    char *end;
    long procs = strtol(text, &end, 10);
    if (*end || procs < 1 || procs > INT_MAX)
        lam_armci_fail(call, "LAM_ARMCI_NODE_SIZE must be a whole number, at least 1");
    return (int)procs;
}

static int lowest_proc_of_node(const char *call, MPI_Comm comm)
{
    MPI_Comm host, node;
    int rank, lowest = lam_armci.all.rank;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &rank);
    MPI_Comm_split(host, rank / largest_node(call), 0, &node);
    MPI_Bcast(&lowest, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    MPI_Comm_free(&host);
    return lowest;
}

void lam_armci_nodes_create(const char *call, MPI_Comm comm)
{
    int procs = lam_armci.all.size, lowest = lowest_proc_of_node(call, comm);
    int *node_of = lam_armci.node_of = lam_armci_allocate(procs, sizeof *node_of);
    MPI_Allgather(&lowest, 1, MPI_INT, node_of, 1, MPI_INT, comm);

    domain_of = lam_armci_allocate(procs, sizeof *domain_of);
    domain_first = lam_armci_allocate(procs + 1, sizeof *domain_first);
    domain_count = 0;
    for (int proc = 0; proc < procs; proc++) {
        if (proc == 0 || node_of[proc] != node_of[proc - 1])
            domain_first[domain_count++] = proc;
        domain_of[proc] = domain_count - 1;
    }
    domain_first[domain_count] = procs;
}

void lam_armci_nodes_destroy(void)
{
    free(lam_armci.node_of);
    free(domain_of);
    free(domain_first);
}

int lam_armci_domain_of(int proc)
{
    return domain_of[proc];
}

int lam_armci_domain_first(int domain)
{
    return domain_first[domain];
}

/* Returns the domain that `id` names. */
static int find_domain(const char *call, armci_domain_t kind, int id)
{
    int own = lam_armci_all(call)->rank;
    if (kind != ARMCI_DOMAIN_SMP)
        lam_armci_fail(call, "the kind of domain is %d, but must be ARMCI_DOMAIN_SMP", kind);
    if (id < 0)
        return domain_of[own];
    lam_armci_check_index(call, "the domain", id, domain_count);
    return id;
}

int armci_domain_count(armci_domain_t kind)
{
    find_domain(__func__, kind, -1);
    return domain_count;
}

int armci_domain_my_id(armci_domain_t kind)
{
    return find_domain(__func__, kind, -1);
}

int armci_domain_id(armci_domain_t kind, int proc)
{
    lam_armci_check_proc(__func__, proc);
    return find_domain(__func__, kind, domain_of[proc]);
}

int armci_domain_same_id(armci_domain_t kind, int proc)
{
    lam_armci_check_proc(__func__, proc);
    return find_domain(__func__, kind, -1) == domain_of[proc];
}

int armci_domain_nprocs(armci_domain_t kind, int id)
{
    int domain = find_domain(__func__, kind, id);
    return domain_first[domain + 1] - domain_first[domain];
}

int armci_domain_glob_proc_id(armci_domain_t kind, int id, int index)
{
    int domain = find_domain(__func__, kind, id), first = domain_first[domain];
    lam_armci_check_index(__func__, "the index", index, domain_first[domain + 1] - first);
    return first + index;
}

int ARMCI_Same_node(int proc)
{
    lam_armci_check_proc(__func__, proc);
    return lam_armci_on_node(proc);
}

static bool has_neighbours(const ARMCI_Group *group)
{
    bool found = false, *seen = lam_armci_allocate(lam_armci.all.size, sizeof *seen);
    for (int rank = 0; rank < group->size && !found; rank++) {
        int node = lam_armci.node_of[group->grp_to_abs[rank]];
        found = seen[node];
        seen[node] = true;
    }
    free(seen);
    return found;
}

/* Global Arrays may ask before it has started ARMCI. */
int ARMCI_Uses_shm(void)
{
    return lam_armci.depth > 0 && has_neighbours(&lam_armci.all);
}

int ARMCI_Uses_shm_grp(ARMCI_Group *group)
{
    lam_armci_check_group(__func__, group);
    return has_neighbours(group);
}

void ARMCI_Set_shm_limit(unsigned long bytes)
{
    (void)bytes;
}

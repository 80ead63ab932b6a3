/* Makes communicators in each way, and runs steps on them. */
#include "tests/random/plan.h"

static bool is_second(const struct step *s)
{
    return s->scope->second_group && s->me >= s->scope->second_group;
}

static int first_member(const struct step *s, MPI_Comm part)
{
    MPI_Group group, all;
    int member;
    MPI_Comm_group(part, &group);
    MPI_Comm_group(s->comm, &all);
    MPI_Group_translate_ranks(group, 1, (int[]){0}, all, &member);
    MPI_Group_free(&group);
    MPI_Group_free(&all);
    return member;
}

static void use_and_free(struct step *s, MPI_Comm comm, bool is_second_group)
{
    bool is_member = comm != MPI_COMM_NULL;
    struct scope scope = is_member ? scope_of(comm, s->scope, is_second_group) : (struct scope){0};
    if (is_member && !scope.second_group && !s->scope->second_group)
        scope.part = first_member(s, comm);
    run_within(s, is_member ? &scope : NULL);
    meanwhile(s);
    if (is_member)
        MPI_Comm_free(&comm);
}

void step_duplicate(struct step *s)
{
    int way = below(&s->all, 4), relation;
    describe(s, "%s", (const char *[]){"dup", "dup_with_info", "idup", "idup_with_info"}[way]);
    MPI_Comm comm;
    if (way == 0)
        MPI_Comm_dup(s->comm, &comm);
    else if (way == 1)
        MPI_Comm_dup_with_info(s->comm, MPI_INFO_NULL, &comm);
    else if (way == 2)
        MPI_Comm_idup(s->comm, &comm, new_request(s));
    else
        MPI_Comm_idup_with_info(s->comm, MPI_INFO_NULL, &comm, new_request(s));
    meanwhile(s);
    complete(s);
    MPI_Comm_compare(comm, s->comm, &relation);
    CHECK_EQ(s, relation, MPI_CONGRUENT);
    use_and_free(s, comm, is_second(s));
}

/* Members that are dealt to parts, in a random order. */
struct parts {
    int order[MAX_MEMBERS], part_of[MAX_MEMBERS];
};

static MPI_Group group_of(struct step *s, const struct parts *parts, int part)
{
    int ranks[MAX_MEMBERS], count = 0;
    for (int i = 0; i < s->members; i++)
        if (parts->part_of[parts->order[i]] == part)
            ranks[count++] = parts->order[i];

    /* It is put together from two halves, and then cut out of a larger one. */
    MPI_Group all, halves[2], joined, group;
    MPI_Comm_group(s->comm, &all);
    MPI_Group_incl(all, count / 2, ranks, &halves[0]);
    MPI_Group_incl(all, count - count / 4, ranks + count / 4, &halves[1]);
    MPI_Group_union(halves[0], halves[1], &joined);
    MPI_Group_intersection(joined, all, &group);
    MPI_Group *made[] = {&all, &halves[0], &halves[1], &joined};
    for (int i = 0; i < LENGTH(made); i++)
        MPI_Group_free(made[i]);
    return group;
}

static MPI_Comm split(struct step *s, const struct parts *parts)
{
    int key = 0, part = parts->part_of[s->me];
    while (parts->order[key] != s->me)
        key++;
    MPI_Comm comm;
    MPI_Comm_split(s->comm, part < 0 ? MPI_UNDEFINED : part, key - 3, &comm);
    return comm;
}

/* Checks that the group is as expected, and frees both. */
static void check_group(struct step *s, MPI_Group actual, MPI_Group expected)
{
    int relation;
    MPI_Group_compare(actual, expected, &relation);
    CHECK_EQ(s, relation, MPI_IDENT);
    MPI_Group_free(&actual);
    MPI_Group_free(&expected);
}

void step_subset(struct step *s)
{
    int way = below(&s->all, 6), count = 1 + below(&s->all, 2);
    describe(s, "%s",
             (const char *[]){"split", "split", "create", "create_group", "create_from_group",
                              "split_type"}[way]);
    struct parts parts;
    shuffle(&s->all, parts.order, s->members);
    for (int i = 0; i < s->members; i++)
        parts.part_of[i] = one_in(&s->all, 8) ? -1 : below(&s->all, count);
    int part = parts.part_of[s->me];
    MPI_Group group = group_of(s, &parts, part < 0 ? count : part), actual;
    MPI_Comm comm = MPI_COMM_NULL;
    char name[MAX_NAME];
    name_uniquely(s, name);
    if (way < 2)
        comm = split(s, &parts);
    else if (way == 2)
        MPI_Comm_create(s->comm, group, &comm);
    else if (way == 3 && part >= 0)
        MPI_Comm_create_group(s->comm, group, s->tag, &comm);
    else if (way == 4 && part >= 0)
        MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    else if (way == 5)
        MPI_Comm_split_type(s->comm, part < 0 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, -s->me,
                            MPI_INFO_NULL, &comm);
    CHECK_EQ(s, comm == MPI_COMM_NULL, part < 0);
    if (part >= 0 && way != 5) {
        MPI_Comm_group(comm, &actual);
        check_group(s, actual, group);
    } else {
        MPI_Group_free(&group);
    }
    use_and_free(s, comm, false);
}

/* Two parts, of which the first two in the order are the leaders. */
static struct parts pick_halves(struct step *s)
{
    struct parts parts;
    shuffle(&s->all, parts.order, s->members);
    for (int i = 0; i < s->members; i++)
        parts.part_of[parts.order[i]] = i < 2 ? i : below(&s->all, 2);
    return parts;
}

void step_intercomm(struct step *s)
{
    bool from_groups = one_in(&s->all, 3);
    describe(s, "%s", from_groups ? "create_from_groups" : "create");
    struct parts parts = pick_halves(s);
    int side = parts.part_of[s->me];
    MPI_Group local = group_of(s, &parts, side), remote = group_of(s, &parts, !side), actual;
    MPI_Comm comm;
    if (from_groups) {
        char name[MAX_NAME];
        name_uniquely(s, name);
        MPI_Intercomm_create_from_groups(local, 0, remote, 0, name, MPI_INFO_NULL,
                                         MPI_ERRORS_ARE_FATAL, &comm);
    } else {
        MPI_Comm half = split(s, &parts);
        MPI_Intercomm_create(half, 0, s->comm, parts.order[!side], s->tag, &comm);
        MPI_Comm_free(&half);
    }
    MPI_Comm_group(comm, &actual);
    check_group(s, actual, local);
    MPI_Comm_remote_group(comm, &actual);
    check_group(s, actual, remote);
    use_and_free(s, comm, side);
}

/* Merges an intercommunicator, or splits off the first ranks of each of its groups. */
void step_merge(struct step *s)
{
    bool splits = one_in(&s->all, 3), second_leads = one_in(&s->all, 2);
    int rank, kept = 1 + below(&s->all, 3);
    describe(s, "%s", splits ? "split" : "merge");
    MPI_Comm comm;
    if (splits) {
        MPI_Comm_split(s->comm, rank_of(s, s->me) < kept ? 1 : MPI_UNDEFINED, 0, &comm);
        CHECK_EQ(s, comm != MPI_COMM_NULL, rank_of(s, s->me) < kept);
    } else {
        bool is_high = is_second(s) != second_leads;
        MPI_Intercomm_merge(s->comm, is_high, &comm);
        MPI_Comm_rank(comm, &rank);
        CHECK_EQ(s, rank, rank_of(s, s->me) + (is_high ? peer_count(s, s->me) : 0));
    }
    use_and_free(s, comm, is_second(s));
}

void step_port(struct step *s)
{
    describe(s, "accept and connect");
    struct parts parts = pick_halves(s);
    int side = parts.part_of[s->me];
    MPI_Comm half = split(s, &parts), comm;
    char port[MPI_MAX_PORT_NAME] = "";
    if (s->me == parts.order[0])
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, parts.order[0], s->comm);
    (side ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, half, &comm);
    if (s->me == parts.order[0])
        MPI_Close_port(port);
    MPI_Comm_free(&half);
    struct scope scope = scope_of(comm, s->scope, side);
    run_within(s, &scope);
    MPI_Comm_disconnect(&comm);
}

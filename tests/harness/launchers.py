"""Reads what tests/programs/launched.c prints."""


def census_of(hosts, appnums=None):
    """The sorted lines of a job whose ranks are on these hosts."""
    appnums = appnums or [0] * len(hosts)
    return sorted(f"{rank} {len(hosts)} {host} {hosts.count(host)} {appnums[rank]}"
                  for rank, host in enumerate(hosts))


def held_pids(job, count):
    """Wait until that many ranks hold, and return their process ids."""
    pids = []
    for _ in range(count):
        job.read_until("pid ")
        pids.append(int(job.read_line()))
    return pids

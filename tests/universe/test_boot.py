"""Booting over ssh: untidy logins, untidy networks, failures, and the tree."""
import shutil
import signal

import pytest

from harness import BUILD
from harness.daemons import node_ids, probe


def met(lam, *flags, **options):
    """The addresses and ports at which one rank per node found each other."""
    lines = lam.run("mpirun", "N", *flags, probe(), "meet", **options).lines
    return sorted((line.split()[2], int(line.split()[3])) for line in lines)


def addresses(lam, *flags, **options):
    return [address for address, _ in met(lam, *flags, **options)]


def count_links(hosts):
    return [host.space.shell("ss -Htnp state established").count('"lamd"') for host in hosts.hosts]


def test_a_chatty_login_and_a_path_with_spaces_need_no_setup(lam):
    hosts = lam.hosts(2)
    (hosts[1].home / ".bashrc").write_text("printf 'Welcome!'; echo mail >&2; PATH=/nowhere\n")
    prefix = lam.work / "it's $here; too"
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(BUILD / "bin/lamd", prefix / "bin")
    result = lam.boot(hosts.schema(), "-prefix", prefix)
    assert "Welcome" not in result.out + result.err
    assert any(command.startswith(str(prefix)) for command in lam.processes().values())


@pytest.mark.parametrize("line, words", [
    ("node2 prefix=/absent", ["n2 (node2)", "/absent/bin/lamd --boot", "No such file", "prefix="]),
    ("nowhere", ["n2 (nowhere)", "ssh -F", "Could not resolve hostname nowhere"]),
    ("node2 user=nobody", ["n2 (node2)", "-l nobody", "status"]),
    ("10.9.0.2", ["same machine as n"]),
])
def test_a_failed_boot_says_why_and_leaves_nothing(lam, line, words):
    lam.hosts(3)
    message = lam.refuse("lamboot", "-ssi", "boot_fanout", 1,
                         lam.write("hosts", f"node0\nnode1\n{line}\n"))
    assert [word for word in words if word not in message] == []
    lam.until(lambda: not lam.leftovers(), "the clean-up")


def test_a_host_that_never_answers_times_out(lam):
    agent = lam.write("agent", "#!/bin/sh\necho connecting >&2\nexec sleep 999\n", 0o755)
    message = lam.refuse("lamboot", "-ssi", "boot_timeout", 1, lam.write("hosts", "far\n"),
                         env={"LAMRSH": agent})
    assert "(far)" in message and "no answer in 1 s" in message and "connecting" in message


def test_an_interrupted_boot_leaves_nothing(lam):
    hosts = lam.hosts(3)
    (hosts[2].home / ".bashrc").write_text("cat >/dev/null\n")
    boot = lam.start("lamboot", lam.write("hosts", hosts.schema()))
    lam.until(lambda: list(hosts[1].tmp.glob("*/*/socket")), "the second daemon")
    boot.send_signal(signal.SIGKILL)
    lam.until(lambda: not lam.leftovers(), "the clean-up")


def test_nodes_boot_each_other_and_keep_links_only_along_the_tree(lam):
    hosts = lam.hosts(7)
    assert lam.boot(hosts.schema(), "-v", "-ssi", "boot_fanout", 2).err.count("is up") == 7
    assert addresses(lam, on=hosts[6]) == [host.address for host in hosts.hosts]
    assert count_links(hosts) == [2, 3, 3, 1, 1, 1, 1]
    lam.run("lamhalt", on=hosts[4])
    lam.check_halted()


def test_nodes_that_cannot_log_in_to_each_other_still_form_the_tree(lam):
    hosts = lam.hosts(6)
    agent = lam.write("agent", f'#!/bin/sh\n[ $(hostname) = node0 ] && exec {hosts.agent} "$@"\n',
                      0o755)
    lam.boot(hosts.schema(), "-ssi", "boot_fanout", 2, env={"LAMRSH": agent})
    assert addresses(lam, on=hosts[3]) == [host.address for host in hosts.hosts]
    assert count_links(hosts) == [2, 3, 2, 1, 1, 1]


def test_the_booting_host_may_be_anywhere_in_the_file_or_absent(lam):
    lam.hosts("oak.a", "oak.b", "oak.c")
    lam.boot("oak.b cpu=2\noak.a cpu=3\n")
    assert lam.run("lamnodes").lines == ["n0\toak.b:2:", "n1\toak.a:3:origin,this_node"]
    lam.boot("oak.c\n")
    assert lam.run("lamnodes").lines == ["n0\toak.c:1:", "n1\toak.a:1:no_schedule,origin,this_node"]
    assert lam.run("mpirun", "C", "hostname").lines == ["oak.c"]


def add_interface(host, name, address):
    host.space.shell(f"ip link add {name} type bridge; ip address add {address} dev {name}\n"
                     f"ip link set {name} up")


@pytest.mark.parametrize("hint", [True, False], ids=["ssh's hint", "no hint"])
def test_decoy_addresses_are_passed_over(lam, hint):
    hosts = lam.hosts(2)
    for host in hosts.hosts:
        add_interface(host, "docker0", "172.17.0.1/16")
        (host.home / ".bashrc").write_text("" if hint else "unset SSH_CONNECTION\n")
    # The second host sends this one into the cluster's bridge, where nothing answers.
    hosts[0].space.shell("ip address add 192.168.7.1/32 dev lo")
    hosts[1].space.shell("ip route add 192.168.7.0/24 via 10.9.0.200")
    lam.boot(hosts.schema())
    assert addresses(lam) in (["10.9.0.1", "10.9.0.2"], [] if hint else ["fd09::1", "fd09::2"])


def test_ipv6_alone_is_enough(lam):
    hosts = lam.hosts(2)
    for host in hosts.hosts:
        host.space.shell("ip -4 address flush dev eth0")
    lam.boot("fd09::1\nfd09::2\n")
    assert addresses(lam) == ["fd09::1", "fd09::2"]


def listeners(host):
    rows = host.space.shell("ss -Htlnp").splitlines()
    return [row.split()[3] for row in rows if '"lamd"' in row]


def test_listeners_keep_to_the_chosen_subnet_and_ports(lam):
    hosts = lam.hosts(2)
    for index, host in enumerate(hosts.hosts):
        host.space.shell(f"ip address add 10.77.0.{index + 1}/24 dev eth0")
    lam.boot(hosts.schema(), "-ssi", "boot_interfaces", "10.77.0.0/24",
             "-ssi", "boot_ports", "50000-50002")
    for index, host in enumerate(hosts.hosts):
        [listener] = listeners(host)
        assert listener.startswith(f"10.77.0.{index + 1}:5000")
    for address, port in met(lam):
        assert address.startswith("10.77.") and 50000 <= port <= 50002
    assert addresses(lam, "-ssi", "boot_interfaces", "fd09::/64") == ["fd09::1", "fd09::2"]
    message = lam.refuse("mpirun", "n1", "-np", 3, probe(), "meet")
    assert "50000-50002" in message and "needs 3" in message


def test_an_interface_that_does_not_exist_is_named(lam):
    hosts = lam.hosts(2)
    message = lam.refuse("lamboot", "-ssi", "boot_interfaces", "ib0",
                         lam.write("hosts", hosts.schema()))
    assert '"ib0"' in message and "node0" in message


def test_a_universe_of_one_node_opens_no_port_and_needs_no_name(lam):
    hosts = lam.hosts(1)
    hosts[0].space.shell("hostname unknown")
    lam.boot("localhost")
    assert listeners(hosts[0]) == [] and node_ids(lam) == ["n0"]
    assert addresses(lam) == ["127.0.0.1"]

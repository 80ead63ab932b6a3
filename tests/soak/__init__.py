"""The soak's rounds, and the workloads that they run. tests/soak/test_soak.py drives them."""

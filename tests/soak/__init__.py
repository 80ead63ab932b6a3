"""The soak's rounds, and the workloads that they run. tests/test_soak.py drives them."""

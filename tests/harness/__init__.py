"""Runs Lamina's commands as a user would, each test in a sandbox of its own."""
from harness.sandbox import BUILD, ROOT, RPIS, Sandbox, program

__all__ = ["BUILD", "ROOT", "RPIS", "Sandbox", "program"]

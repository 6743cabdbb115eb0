"""Simulated reads and intensities with their truth, for tests, benchmarks and trials."""

from miscall.simulate.reads import Simulation, simulate_reads
from miscall.simulate.settings import ReadSettings

__all__ = ["ReadSettings", "Simulation", "simulate_reads"]

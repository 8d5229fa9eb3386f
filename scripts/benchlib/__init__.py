"""The parts of scripts/bench. To add a benchmark, add a line to cases.py."""

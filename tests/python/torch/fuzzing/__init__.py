"""The parts of random_programs.py."""

"""The reader-assistance study: blinded reading pages go out, and the readers' grades come back."""

from synovia.grading.readers.pages import write_reading_pages
from synovia.grading.readers.readings import add_readings
from synovia.grading.readers.simulation import simulate_readings

__all__ = ["add_readings", "simulate_readings", "write_reading_pages"]

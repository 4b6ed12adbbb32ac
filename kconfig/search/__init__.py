"""Candidate schedules, their estimated cost, and the choice among them."""

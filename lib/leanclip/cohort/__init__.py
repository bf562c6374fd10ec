"""Participants, scans and regions, read from files into a cohort."""

"""Classifiers, their training and the search for their settings."""

"""What only the chapters need. It requires the `book` extra."""

"""The means of showing results: templates, numbers as a reader sees them, and the look of figures."""

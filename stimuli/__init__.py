"""What is shown, as data and pure functions. Nothing here opens a window or writes a file."""

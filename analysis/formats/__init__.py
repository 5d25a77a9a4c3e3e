"""The files that valencelab reads and writes, each declared once."""

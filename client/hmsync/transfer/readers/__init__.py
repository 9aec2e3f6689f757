"""One module a format. Each has `read(source, reading)`, which yields items as it goes."""

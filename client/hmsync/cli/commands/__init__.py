"""One module for each family of commands. Importing it registers them."""

"""One module for each family of commands. Importing it registers them.

Read `memories.py` first, as an example, and `../frame.py` for how a command is declared.
"""

"""The optional language model: `clients` reach one, and `advisor` checks what it says."""

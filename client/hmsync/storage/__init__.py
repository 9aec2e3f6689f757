"""The encrypted database: change sets, and the tables that are a view of them."""

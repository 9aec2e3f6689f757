"""Sleep: read what is new, plan steps without touching anything, then take them in short writes."""

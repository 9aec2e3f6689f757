"""How memories are learned, strengthen, fade, merge and get corrected. Read `service.py` first.

Terms:
    episode      a note or an exchange: something that happened or was said (layer 2)
    statement    a rule, preference, decision, fact or lesson taken from an episode
    unconfirmed  a statement that waits for the user, or to be said again, before agents see it
    standing     the number of sessions in which a statement was made
    stability    the days after which an unused memory's retention falls to 0.9
    archive      the memories whose retention is below 0.6 (layer 4)
    sleep        consolidation: one pass over what is new or has aged
    doubt        a possible correction that sleep left to the user
    grace        the 30 days in which a forgotten memory can be restored
"""

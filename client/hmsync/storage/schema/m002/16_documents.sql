-- The last byte of `facts` holds a document's traits. Its top bit is new: see `Trait.BOTH_SIDES`.
UPDATE documents
SET facts = unhex(
    substr(hex(facts), 1, 96) || printf('%X', substr(hex(facts), 97, 1) + 8) || substr(hex(facts), 98)
)
WHERE row IN (SELECT row FROM memories WHERE kind = 'exchange' AND speaker IS NULL);

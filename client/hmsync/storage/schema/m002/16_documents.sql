-- The sign bits of its vector, which search shortlists with. They are an eighth of the vector's
-- size, so a large store opens without reading `vectors`. See `sign_bits` in storage/vectors.py.
ALTER TABLE documents ADD COLUMN signs BLOB NOT NULL DEFAULT x'';
UPDATE documents SET signs = sign_bits(model, vector) FROM vectors
WHERE vectors.row = documents.row AND model != '';

-- The last byte of `facts` holds a document's traits. Its top bit is new: see `Trait.BOTH_SIDES`.
UPDATE documents
SET facts = unhex(
    substr(hex(facts), 1, 96) || printf('%X', substr(hex(facts), 97, 1) + 8) || substr(hex(facts), 98)
)
WHERE row IN (SELECT row FROM memories WHERE kind = 'exchange' AND speaker IS NULL);

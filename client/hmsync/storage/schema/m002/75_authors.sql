-- The memories that were written by accepting a proposal, each with the person who proposed it.
CREATE VIEW proposed_memories AS
SELECT d.space, d.memory, p.person FROM sync_decisions AS d
CROSS JOIN sync_proposals AS p ON p.space = d.space AND p.id = d.proposal
WHERE d.verdict = 'accepted' AND p.origin NOT NULL;

-- A program of 0.1.0 that was running during the upgrade, such as an agent's MCP server, still has
-- the database open, and would not keep the new tables in step. These triggers never run. They name
-- a function that only newer connections have, so its writes fail, with that name as the reason.
--
-- An insert that has a trigger and may abort gets a savepoint, which slows a download by a quarter.
-- So the call is inside EXISTS, where SQLite compiles none, and our inserts say OR FAIL.
CREATE TRIGGER older_program_writes BEFORE INSERT ON edits WHEN 0 BEGIN
    SELECT EXISTS (SELECT "hmsync was upgraded, so restart this program"());
END;
CREATE TRIGGER older_program_purges BEFORE DELETE ON edits WHEN 0 BEGIN
    SELECT EXISTS (SELECT "hmsync was upgraded, so restart this program"());
END;
CREATE TRIGGER older_program_embeds BEFORE INSERT ON vectors WHEN 0 BEGIN
    SELECT EXISTS (SELECT "hmsync was upgraded, so restart this program"());
END;

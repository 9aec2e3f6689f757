"""Looking back: sessions, the history of a file, and what an agent was shown."""

from hmsync.cli.frame import Section, group

sessions = group(Section.AGENTS, "session", "Look back at agents' sessions.")

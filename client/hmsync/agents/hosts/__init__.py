"""Installs hmsync into agent hosts, removes it again, and checks the result."""

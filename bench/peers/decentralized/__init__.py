"""Decentralized solvers and problems, batched over agents, for any array library."""

"""Peer programs, and the frame that times them beside bilevel."""

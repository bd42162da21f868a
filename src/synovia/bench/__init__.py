"""``synovia bench``: our networks beside their peers, and the waits of a whole study."""

"""The book's explorer: one piece of a page that holds its own data, so it needs no server."""

"""Tables, figures and sentences from a run folder, and the book that shows them."""

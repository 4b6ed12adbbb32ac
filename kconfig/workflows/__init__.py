"""One module for each thing that a user asks for. They return values, and never print."""

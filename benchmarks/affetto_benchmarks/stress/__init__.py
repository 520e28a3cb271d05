"""How a server behaves under overload, odd input and careless callers."""

"""How the teacher finds its manner for each emotion, from actors."""

"""What every side agrees on: tensor names, stage shapes, limits and errors."""

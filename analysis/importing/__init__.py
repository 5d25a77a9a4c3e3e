"""Other programs' tables, made into ours by the user's options, and the advice that leads to those options."""
